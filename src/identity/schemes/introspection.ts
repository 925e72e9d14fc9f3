import { decodeProtectedHeader } from "jose";
import { badConfiguration } from "../../protocol/errors.js";
import { type BindingOptions, type TokenCheck, tokenVerifier } from "../access-token.js";
import { authOf } from "../auth.js";
import { type ClaimRules, type Claims, callerFrom } from "../claims.js";
import type { Auth } from "../contract.js";
import { declareIssuer } from "../declare-issuer.js";
import {
  ACCESS_TOKEN_TYPES,
  CLOCK_TOLERANCE_MS,
  checkAudience,
  EXPIRED,
  NOT_YET_VALID,
  typeOf,
  unverifiedClaims,
  WRONG_AUDIENCE,
} from "../jwt-check.js";
import { Lanes } from "../lanes.js";
import { OAuthClient, type OAuthClientOptions } from "../oauth-client.js";
import { cannotCheck } from "../refreshed.js";
import { WRONG_ISSUER } from "../signed-token.js";
import { sourceOf } from "../source.js";
import { issuerName, Refusal, type SchemeContext, type SchemeOptions } from "../verifier.js";

export interface IntrospectionOptions extends SchemeOptions, BindingOptions, OAuthClientOptions {
  /** The answer's `aud` must hold one of these. */
  audience: string | readonly string[];
  claims?: ClaimRules;
}

/** A revoked token works for at most this long. */
const ANSWER_LIFE_MS = 30_000;
const CALLS_PER_SOURCE = 16;

const INACTIVE = new Refusal("inactive", "The token has expired, was revoked or is unknown to the issuer");
const NOT_FOR_ACCESS = new Refusal("wrong_type", "The token is not an access token");

/** Opaque access tokens, checked by asking their issuer (RFC 7662). */
export function introspection(options: IntrospectionOptions): Auth {
  const { issuer } = options;
  checkAudience(options.audience, "introspection()");
  const client = new OAuthClient(options, "introspection()");
  if (!client.confidential) throw badConfiguration("introspection() needs a clientSecret, privateKey or certificate.");
  const name = issuerName(options.stableName, issuer);
  return authOf({
    name: options.name ?? "oauth",
    open: (context) => ({
      ...tokenVerifier(askingCheck(client, options, name, context), options, context.store.entries),
      ...declareIssuer(issuer, context.url, true),
      issuers: new Map([[name, issuer]]),
      receivesOpaqueTokens: true,
    }),
  });
}

function askingCheck(
  client: OAuthClient,
  options: IntrospectionOptions,
  issuer: string,
  { name, log }: SchemeContext,
): TokenCheck {
  const lanes = new Lanes(CALLS_PER_SOURCE);
  const ask = (token: string): Promise<Claims> =>
    client.introspect(token).catch((err: unknown) => {
      log.error({ err }, `Cannot introspect a token at ${options.issuer}`);
      throw cannotCheck(err);
    });
  // A token that a client got for itself has no subject at some issuers.
  const rules = { subject: ["sub", "client_id"], ...options.claims };
  return {
    foreign(token) {
      // Another issuer's token is never shown to this one.
      const claims = unverifiedClaims(token);
      return claims && claims.iss !== options.issuer ? WRONG_ISSUER : undefined;
    },
    async verify(token, request) {
      if (!mayGiveAccess(token)) return NOT_FOR_ACCESS;
      const until = performance.now() + ANSWER_LIFE_MS;
      const answer = await lanes.run(sourceOf(request.remoteAddress), () => ask(token));
      const expiresAt = typeof answer.exp === "number" ? answer.exp * 1000 + CLOCK_TOLERANCE_MS : undefined;
      const live = (): boolean => Date.now() < (expiresAt ?? Infinity);
      const refusal = faultIn(answer, options) ?? (live() ? undefined : EXPIRED);
      const caller =
        refusal ?? callerFrom({ ...answer, iss: options.issuer }, rules, { issuer, schemes: [name], expiresAt });
      return caller instanceof Refusal ? caller : { caller, holds: () => performance.now() < until && live() };
    },
  };
}

/** An issuer may call any JWT that it signed active, a grant included. */
function mayGiveAccess(token: string): boolean {
  try {
    return ACCESS_TOKEN_TYPES.includes(typeOf(decodeProtectedHeader(token)));
  } catch {
    return true;
  }
}

function faultIn(answer: Claims, { issuer, audience }: IntrospectionOptions): Refusal | undefined {
  if (answer.active !== true) return INACTIVE;
  if ((answer.iss ?? issuer) !== issuer) return WRONG_ISSUER;
  if (/refresh|^id/i.test(String(answer.token_type ?? answer.token_use ?? ""))) return NOT_FOR_ACCESS;
  if (![audience].flat().some((one) => [answer.aud].flat().includes(one))) return WRONG_AUDIENCE;
  return Number(answer.nbf) * 1000 > Date.now() + CLOCK_TOLERANCE_MS ? NOT_YET_VALID : undefined;
}
