import { randomBytes } from "node:crypto";
import type { Claims } from "../../identity/claims.js";
import { OAuthClient } from "../../identity/oauth-client.js";
import type { Keyring } from "../../store/keyring.js";
import type { FlowOptions } from "./options.js";
import { SealedCookies } from "./sealed-cookies.js";

/** A flow that this browser began. */
export interface Begun<Context> {
  context: Context;
  state: string;
  verifier: string;
  nonce?: string;
}

export function randomToken(): string {
  return randomBytes(32).toString("base64url");
}

/**
 * The authorization code flow with PKCE. It ends only in the browser that began it, and each provider has a redirect
 * URI of its own, so one cannot pass its answer off as another's (RFC 9700, 4.4.2.2).
 */
export class CodeFlow<Context> {
  readonly redirectUri: string;
  readonly #options: FlowOptions;
  readonly #client: OAuthClient;
  readonly #cookies: SealedCookies<Begun<Context>>;

  constructor(options: FlowOptions, setting: string, redirectUri: string, keyring: Keyring) {
    this.redirectUri = redirectUri;
    this.#options = options;
    this.#client = new OAuthClient(options, setting);
    this.#cookies = new SealedCookies(keyring, redirectUri);
  }

  /** Where to send the browser, and the cookie that it must bring back. */
  async begin(context: Context, more?: Record<string, string>): Promise<{ url: string; cookie: string }> {
    const { scopes = [], parameters } = this.#options;
    const [state, verifier] = [randomToken(), randomToken()];
    const nonce = scopes.includes("openid") ? randomToken() : undefined;
    const url = await this.#client.authorizationUrl(verifier, {
      ...parameters,
      ...more,
      ...(scopes.length > 0 && { scope: scopes.join(" ") }),
      ...(nonce && { nonce }),
      redirect_uri: this.redirectUri,
      state,
    });
    return { url, cookie: this.#cookies.set(state, { context, state, verifier, nonce }) };
  }

  begunBy(request: Request): Begun<Context> | undefined {
    return this.#cookies.get(request, new URL(request.url).searchParams.get("state") ?? "");
  }

  forget({ state }: Begun<Context>): string {
    return this.#cookies.clear(state);
  }

  /** The ID token comes straight from the token endpoint, whose TLS vouches for it (OpenID Connect Core, 3.1.3.7). */
  finish(request: Request, { state, verifier, nonce }: Begun<Context>): Promise<{ token: string; claims: Claims }> {
    const { resource } = this.#options.parameters ?? {};
    return this.#client.use(async ({ oauth, server, client, authentication, options }) => {
      const answer = oauth.validateAuthResponse(server, client, new URL(request.url), state);
      const response = await oauth.authorizationCodeGrantRequest(
        server,
        client,
        authentication,
        answer,
        this.redirectUri,
        verifier,
        { ...options, additionalParameters: resource ? { resource } : undefined },
      );
      const tokens = await oauth.processAuthorizationCodeResponse(server, client, response, { expectedNonce: nonce });
      return { token: tokens.access_token, claims: oauth.getValidatedIdTokenClaims(tokens) ?? {} };
    });
  }
}
