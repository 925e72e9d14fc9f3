import { createPrivateKey, type KeyObject } from "node:crypto";
import { importJWK, type JWK } from "jose";
import type * as OAuth from "oauth4webapi";
import type { Dispatcher } from "undici";
import { httpRequest, newDispatcher } from "../net/http.js";
import { A2AError, badConfiguration } from "../protocol/errors.js";
import { discoverIssuer, endpointOf, issuerUrl } from "./issuer-metadata.js";
import { algorithmFor } from "./jwt-check.js";

/** How we identify ourselves to an issuer. With no secret, key or certificate, the client is a public one. */
export interface OAuthClientOptions {
  /** Credentials go to the endpoints that this issuer publishes, and nowhere else. */
  issuer: string;
  /** For an issuer with no discovery document: what that would say (RFC 8414), such as `token_endpoint`. */
  metadata?: Partial<OAuth.AuthorizationServer>;
  clientId: string;
  clientSecret?: string;
  /** For `private_key_jwt` (RFC 7523). The assertion's `aud` is the issuer unless `audience` says otherwise. */
  privateKey?: { key: string | KeyObject; kid?: string; audience?: string };
  /** PEM text, for mutual TLS and certificate-bound tokens (RFC 8705). `ca` is what vouches for the issuer's end. */
  certificate?: { cert: string; key: string; ca?: string };
}

/** The arguments that oauth4webapi's functions take. */
export interface OAuthSession {
  oauth: typeof OAuth;
  server: OAuth.AuthorizationServer;
  client: OAuth.Client;
  authentication: OAuth.ClientAuth;
  options: OAuth.HttpRequestOptions<"POST", URLSearchParams>;
}

/** A client of one issuer. It makes no call, and loads no library, until it is first used. */
export class OAuthClient {
  readonly #settings: OAuthClientOptions;
  readonly #key: KeyObject | undefined;
  #session: Promise<OAuthSession> | undefined;

  /** `owner` names the function that was configured, for messages. */
  constructor(settings: OAuthClientOptions, owner: string) {
    issuerUrl(settings.issuer, `${owner}: issuer`);
    if (!settings.clientId) throw badConfiguration(`${owner} needs a clientId.`);
    this.#settings = settings;
    const key = settings.privateKey?.key;
    try {
      this.#key = typeof key === "string" ? createPrivateKey(key) : key;
    } catch (error) {
      throw badConfiguration(`${owner}: privateKey.key must be a private key in PEM, not a path.`, error);
    }
  }

  get confidential(): boolean {
    const { clientSecret, privateKey, certificate } = this.#settings;
    return Boolean(clientSecret || privateKey || certificate);
  }

  /** Any grant. The issuer's refusal is UNAUTHENTICATED, with its `error` in the metadata. */
  token(
    grantType: string,
    parameters: Record<string, string> | string[][],
    dpopKey?: OAuth.CryptoKeyPair,
  ): Promise<OAuth.TokenEndpointResponse> {
    return this.use(async ({ oauth, server, client, authentication, options }) => {
      const withProof = { ...options, DPoP: dpopKey && oauth.DPoP(client, dpopKey) };
      const attempt = async (): Promise<OAuth.TokenEndpointResponse> =>
        oauth.processGenericTokenEndpointResponse(
          server,
          client,
          await oauth.genericTokenEndpointRequest(server, client, authentication, grantType, parameters, withProof),
        );
      return attempt().catch((error: unknown) => (oauth.isDPoPNonceError(error) ? attempt() : Promise.reject(error)));
    });
  }

  /** Where a browser begins the authorization code flow, with PKCE. */
  authorizationUrl(verifier: string, parameters: Record<string, string>): Promise<string> {
    return this.use(async ({ oauth, server, client }) => {
      const url = endpointOf(server, "authorization_endpoint");
      const query = {
        ...parameters,
        client_id: client.client_id,
        response_type: "code",
        code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
        code_challenge_method: "S256",
      };
      for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
      return url.href;
    });
  }

  introspect(token: string): Promise<OAuth.IntrospectionResponse> {
    return this.use(async ({ oauth, server, client, authentication, options }) => {
      const hinted = { ...options, additionalParameters: { token_type_hint: "access_token" } };
      const response = await oauth.introspectionRequest(server, client, authentication, token, hinted);
      return oauth.processIntrospectionResponse(server, client, response);
    });
  }

  /** The library's errors hold the issuer's answer, tokens included, so none is kept as a cause. */
  async use<T>(exchange: (session: OAuthSession) => Promise<T>): Promise<T> {
    this.#session ??= this.#open().catch((error: unknown) => {
      this.#session = undefined;
      throw error;
    });
    try {
      return await exchange(await this.#session);
    } catch (thrown) {
      if (thrown instanceof A2AError) throw thrown;
      const { issuer } = this.#settings;
      const { message, status, ...answer } = thrown as OAuth.ResponseBodyError;
      // An issuer refuses a client that used the Authorization header with a challenge, not with a body.
      const error = answer.error ?? (status === 401 ? "invalid_client" : undefined);
      if (!error) throw new A2AError("UNAVAILABLE", `The issuer ${issuer} gave no usable answer: ${message}`);
      const said = JSON.stringify([error, answer.error_description].filter(Boolean).join(": ").slice(0, 300));
      throw new A2AError("UNAUTHENTICATED", `The issuer ${issuer} refused: ${said}`, { metadata: { error } });
    }
  }

  async #open(): Promise<OAuthSession> {
    const { issuer, metadata, clientId, certificate } = this.#settings;
    const described = metadata ? { ...metadata, issuer } : discoverIssuer(issuer);
    const [oauth, server] = await Promise.all([import("oauth4webapi"), described]);
    const dispatcher = certificate && (await newDispatcher(certificate));
    return {
      oauth,
      server,
      client: { client_id: clientId, use_mtls_endpoint_aliases: certificate !== undefined },
      authentication: await this.#authentication(oauth, server),
      options: {
        // `endpointOf` has the rule for plain HTTP.
        [oauth.allowInsecureRequests]: true,
        [oauth.customFetch]: (url, request) =>
          post(endpointOf({ issuer, endpoint: url }, "endpoint"), request, dispatcher),
      },
    };
  }

  async #authentication(oauth: typeof OAuth, server: OAuth.AuthorizationServer): Promise<OAuth.ClientAuth> {
    const { clientSecret, privateKey } = this.#settings;
    if (this.#key) {
      const jwk = this.#key.export({ format: "jwk" }) as JWK;
      const key = (await importJWK(jwk, algorithmFor(jwk))) as OAuth.CryptoKey;
      const retarget: OAuth.ModifyAssertionFunction = (_header, payload) => {
        payload.aud = privateKey?.audience ?? payload.aud;
      };
      return oauth.PrivateKeyJwt({ key, kid: privateKey?.kid }, { [oauth.modifyAssertion]: retarget });
    }
    if (!clientSecret) return oauth.None();
    const takesBasic = server.token_endpoint_auth_methods_supported?.includes("client_secret_basic") ?? true;
    return (takesBasic ? oauth.ClientSecretBasic : oauth.ClientSecretPost)(clientSecret.trim());
  }
}

async function post(
  url: URL,
  request: OAuth.CustomFetchOptions<"POST", URLSearchParams>,
  dispatcher: Dispatcher | undefined,
): Promise<Response> {
  const options = { method: "POST", headers: request.headers, body: String(request.body), dispatcher };
  const { status, headers, body } = await httpRequest(url, options);
  const pairs = Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]);
  return new Response(body.length > 0 ? body : null, { status, headers: pairs });
}
