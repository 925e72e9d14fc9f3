import { generateKeyPair } from "jose";
import { LRUCache } from "lru-cache";
import { OAuthClient, type OAuthClientOptions } from "../../identity/oauth-client.js";
import { resourceOf } from "../../identity/resource.js";
import { TASK_SCOPES } from "../../identity/verifier.js";
import { A2AError, badConfiguration } from "../../protocol/errors.js";
import { type Credential, type Presenter, takesToken } from "./credential.js";
import { type AccessToken, renewalTime, renewedToken } from "./renewed-token.js";

export interface ClientCredentialsOptions extends OAuthClientOptions {
  /** By default `tasks:read` and `tasks:write`, if the card names either. A card cannot ask for more. */
  scopes?: readonly string[];
  /** The resource indicator (RFC 8707). By default, the agent's URL. False sends none. */
  resource?: string | false;
  /** More for the token request, such as Auth0's `audience`. */
  parameters?: Readonly<Record<string, string>>;
  /** Binds tokens to a key that never leaves this process (RFC 9449). */
  dpop?: boolean;
}

/** The OAuth client credentials grant. The URLs in a card play no part: only `issuer` is ever contacted. */
export function clientCredentials(options: ClientCredentialsOptions): Credential {
  const client = new OAuthClient(options, "clientCredentials()");
  if (!client.confidential) {
    throw badConfiguration("clientCredentials() needs a clientSecret, privateKey or certificate.");
  }

  async function obtain(parameters: Record<string, string>): Promise<AccessToken> {
    const dpopKey = options.dpop ? await generateKeyPair("ES256") : undefined;
    const answer = await client.token("client_credentials", parameters, dpopKey);
    if (dpopKey && answer.token_type !== "dpop") {
      throw new A2AError(
        "UNAUTHENTICATED",
        `${options.issuer} did not bind the token. Turn DPoP on there, or off here.`,
      );
    }
    return { value: answer.access_token, renewAt: renewalTime(answer.expires_in), dpopKey };
  }

  const certificate = options.certificate && { cert: options.certificate.cert, key: options.certificate.key };
  // One token for each resource and set of scopes, however often an agent is connected to.
  const presenters = new LRUCache<string, Presenter>({
    max: 1_000,
    memoMethod: (request) => ({ ...renewedToken(() => obtain(JSON.parse(request))), certificate }),
  });

  return {
    satisfies: takesToken,
    presenter({ url, scopes }) {
      const usual = TASK_SCOPES.some((name) => scopes.includes(name)) ? TASK_SCOPES : [];
      const scope = (options.scopes ?? usual).join(" ") || undefined;
      const resource = (options.resource ?? resourceOf(url)) || undefined;
      return presenters.memo(JSON.stringify({ scope, resource, ...options.parameters }));
    },
  };
}
