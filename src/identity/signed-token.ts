import type { TokenCheck } from "./access-token.js";
import { type ClaimNames, callerFrom, ID_TOKEN, isIdToken } from "./claims.js";
import { CLOCK_TOLERANCE_MS, checkJwt, type JwtRules, type KeySet, unverifiedClaims } from "./jwt-check.js";
import type { Refreshed } from "./refreshed.js";
import { Refusal } from "./verifier.js";

export const NOT_A_JWT = new Refusal("malformed", "The token is not a JWT", true);
export const WRONG_ISSUER = new Refusal(
  "wrong_issuer",
  "The token's iss is not an issuer that this agent trusts",
  true,
);

export interface SignedTokens extends JwtRules {
  issuer: string;
  keys: Refreshed<KeySet>;
  claims: ClaimNames;
  /** For `Caller.issuer`. */
  issuerName: string;
  /** The scheme's name in the card. */
  scheme: string;
}

/** Access tokens that are JWTs from one issuer. */
export function signedTokenCheck(settings: SignedTokens): TokenCheck {
  return {
    foreign(token) {
      const claims = unverifiedClaims(token);
      if (!claims) return NOT_A_JWT;
      return claims.iss === settings.issuer ? undefined : WRONG_ISSUER;
    },
    async verify(token) {
      const checked = await checkJwt(token, settings.keys, settings);
      if (checked instanceof Refusal) return checked;
      const { claims, keys } = checked;
      if (isIdToken(claims)) return ID_TOKEN;
      const expiresAt = claims.exp * 1000 + CLOCK_TOLERANCE_MS;
      const known = { issuer: settings.issuerName, schemes: [settings.scheme], expiresAt };
      const caller = callerFrom(claims, settings.claims, known);
      if (caller instanceof Refusal) return caller;
      return { caller, holds: () => Date.now() < expiresAt && settings.keys.peek() === keys };
    },
  };
}
