import { badConfiguration } from "../../protocol/errors.js";
import { type BindingOptions, tokenVerifier } from "../access-token.js";
import { authOf } from "../auth.js";
import type { ClaimRules } from "../claims.js";
import type { Auth } from "../contract.js";
import { declareIssuer } from "../declare-issuer.js";
import { issuerKeys } from "../issuer-keys.js";
import { issuerUrl } from "../issuer-metadata.js";
import { ACCESS_TOKEN_TYPES, ALGORITHMS, checkAudience } from "../jwt-check.js";
import { signedTokenCheck } from "../signed-token.js";
import { issuerName, type SchemeOptions } from "../verifier.js";

export interface JwtOptions extends SchemeOptions, BindingOptions {
  /** Exactly as in the tokens' `iss`. */
  issuer: string;
  /** A token's `aud` must hold one of these. */
  audience: string | readonly string[];
  /** For an issuer with no discovery document. */
  jwksUri?: string;
  /** Narrows the default, which is every asymmetric algorithm. */
  algorithms?: readonly string[];
  /** Demands `typ: at+jwt` (RFC 9068). Set it if your issuer sends that. */
  strictType?: boolean;
  claims?: ClaimRules;
}

/** OAuth 2 or OpenID Connect access tokens that are JWTs. */
export function jwt(options: JwtOptions): Auth {
  const { issuer, audience, jwksUri, algorithms } = options;
  issuerUrl(issuer, "jwt(): issuer");
  if (jwksUri !== undefined) issuerUrl(jwksUri, "jwt(): jwksUri");
  checkAudience(audience, "jwt()");
  if (algorithms && (algorithms.length === 0 || !algorithms.every((name) => ALGORITHMS.includes(name)))) {
    throw badConfiguration(`jwt(): algorithms must be some of ${ALGORITHMS.join(", ")}.`);
  }
  const name = issuerName(options.stableName, issuer);
  return authOf({
    name: options.name ?? "oauth",
    open(context) {
      const check = signedTokenCheck({
        issuer,
        audience,
        algorithms,
        types: options.strictType ? ["at+jwt"] : ACCESS_TOKEN_TYPES,
        keys: issuerKeys(issuer, jwksUri, context.log),
        claims: options.claims ?? {},
        issuerName: name,
        scheme: context.name,
      });
      return {
        ...tokenVerifier(check, options, context.store.entries),
        ...declareIssuer(issuer, context.url, jwksUri === undefined),
        issuers: new Map([[name, issuer]]),
      };
    },
  });
}
