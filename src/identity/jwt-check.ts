import { createLocalJWKSet, decodeJwt, errors, type JWTPayload, type JWTVerifyResult, jwtVerify } from "jose";
import { badConfiguration } from "../protocol/errors.js";
import type { Refreshed } from "./refreshed.js";
import { Refusal } from "./verifier.js";

/** Asymmetric only: with `none` or HMAC, knowing the public key would be enough to sign. */
export const ALGORITHMS: readonly string[] = [
  ...["ES", "PS", "RS"].flatMap((family) => [`${family}256`, `${family}384`, `${family}512`]),
  "EdDSA",
  "Ed25519",
];

const CURVES: Record<string, string> = { "P-256": "ES256", "P-384": "ES384", "P-521": "ES512", Ed25519: "Ed25519" };

/** The algorithm to sign with. A key with no curve is RSA. */
export function algorithmFor({ crv = "" }: { crv?: string }): string {
  return CURVES[crv] ?? "RS256";
}

export const CLOCK_TOLERANCE_MS = 5_000;

export type KeySet = ReturnType<typeof createLocalJWKSet>;

export function parseKeySet(text: string): KeySet {
  return createLocalJWKSet(JSON.parse(text));
}

/** A token's claims, unverified: good only for choosing who is to verify it. */
export function unverifiedClaims(token: string): JWTPayload | undefined {
  try {
    return decodeJwt(token);
  } catch {
    return undefined;
  }
}

/** A `typ` header as RFC 7515, 4.1.9 compares it. No header counts as "jwt". */
export function typeOf({ typ = "jwt" }: { typ?: unknown }): string {
  return String(typ)
    .toLowerCase()
    .replace(/^application\//, "");
}

/** Any other type, such as a grant's, is never an access token. */
export const ACCESS_TOKEN_TYPES: readonly string[] = ["at+jwt", "jwt"];

export interface JwtRules {
  issuer?: string;
  audience: string | readonly string[];
  algorithms?: readonly string[];
  /** The values of `typeOf` that are accepted. */
  types: readonly string[];
}

export function checkAudience(audience: JwtRules["audience"], scheme: string): void {
  const all = [audience].flat();
  if (all.length > 0 && all.every((one) => typeof one === "string" && one !== "")) return;
  throw badConfiguration(`${scheme} needs an audience: the aud of the tokens that are meant for this agent.`);
}

export interface CheckedJwt {
  claims: JWTPayload;
  /** With the clock tolerance added. */
  expiresAt: number;
  /** True until the token runs out or the issuer's keys change. */
  holds(): boolean;
}

export const EXPIRED = new Refusal("expired", "The token has expired");

/** Checks the signature, type, issuer, audience and times. Throws UNAVAILABLE if the keys cannot be had. */
export async function checkJwt(
  token: string,
  source: Refreshed<KeySet>,
  rules: JwtRules,
): Promise<CheckedJwt | Refusal> {
  let keys = await source.get();
  let result = await verify(token, keys, rules);
  if (result instanceof Refusal && result.reason === "unknown_key") {
    keys = await source.reload();
    result = await verify(token, keys, rules);
  }
  if (result instanceof Refusal) return result;
  if (!rules.types.includes(typeOf(result.protectedHeader))) {
    return new Refusal("wrong_type", `The token's typ header must be ${rules.types.join(" or ")}`);
  }
  const expiresAt = (result.payload.exp as number) * 1000 + CLOCK_TOLERANCE_MS;
  return { claims: result.payload, expiresAt, holds: () => Date.now() < expiresAt && source.peek() === keys };
}

async function verify(token: string, keys: KeySet, rules: JwtRules): Promise<JWTVerifyResult | Refusal> {
  const options = {
    issuer: rules.issuer,
    audience: [rules.audience].flat(),
    algorithms: [...(rules.algorithms ?? ALGORITHMS)],
    requiredClaims: ["exp"],
    clockTolerance: CLOCK_TOLERANCE_MS / 1000,
  };
  try {
    return await jwtVerify(token, keys, options);
  } catch (error) {
    if (!(error instanceof errors.JWKSMultipleMatchingKeys)) return refusalFor(error);
    // A token with no `kid`, from an issuer in the middle of a rotation.
    for await (const key of error) {
      const result = await jwtVerify(token, key, options).catch(refusalFor);
      if (result !== BAD_SIGNATURE) return result;
    }
    return BAD_SIGNATURE;
  }
}

export const NOT_YET_VALID = new Refusal("not_yet_valid", "The token is not valid yet");
const BAD_SIGNATURE = new Refusal("bad_signature", "The token's signature is not valid");
export const WRONG_AUDIENCE = new Refusal("wrong_audience", "The token is meant for another audience");

function refusalFor(error: unknown): Refusal {
  if (error instanceof errors.JWTExpired) return EXPIRED;
  if (error instanceof errors.JWSSignatureVerificationFailed) return BAD_SIGNATURE;
  if (error instanceof errors.JWKSNoMatchingKey) {
    return new Refusal("unknown_key", "The token is signed with a key that its issuer does not publish");
  }
  if (error instanceof errors.JOSEAlgNotAllowed) {
    return new Refusal("bad_algorithm", "The token's algorithm is not allowed");
  }
  if (!(error instanceof errors.JWTClaimValidationFailed)) return new Refusal("malformed", "The token is malformed");
  if (error.reason !== "check_failed") return badClaim(error.claim);
  if (error.claim === "aud") return WRONG_AUDIENCE;
  return error.claim === "nbf" ? NOT_YET_VALID : badClaim(error.claim);
}

export function badClaim(claim: string): Refusal {
  return new Refusal("bad_claim", `The token's ${claim} claim is missing or not valid`);
}
