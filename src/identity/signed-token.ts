import type { TokenCheck } from "./access-token.js";
import { type ClaimRules, callerFrom } from "./claims.js";
import { checkJwt, type JwtRules, type KeySet, unverifiedClaims } from "./jwt-check.js";
import type { Refreshed } from "./refreshed.js";
import { Refusal } from "./verifier.js";

const NOT_A_JWT = new Refusal("malformed", "The token is not a JWT", true);
export const WRONG_ISSUER = new Refusal(
  "wrong_issuer",
  "The token's iss is not an issuer that this agent trusts",
  true,
);

export interface SignedTokens extends JwtRules {
  issuer: string;
  keys: Refreshed<KeySet>;
  claims: ClaimRules;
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
      const { claims, expiresAt, holds } = checked;
      const known = { issuer: settings.issuerName, schemes: [settings.scheme], expiresAt };
      const caller = callerFrom(claims, settings.claims, known);
      return caller instanceof Refusal ? caller : { caller, holds };
    },
  };
}
