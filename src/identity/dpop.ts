import { hash } from "node:crypto";
import { calculateJwkThumbprint, EmbeddedJWK, type JWK, jwtVerify } from "jose";
import type { EntryStore } from "../store/entry-contract.js";
import type { Presented } from "./contract.js";
import { ALGORITHMS, CLOCK_TOLERANCE_MS } from "./jwt-check.js";
import { cannotCheck } from "./refreshed.js";
import { Refusal } from "./verifier.js";

const PROOF_LIFE_MS = 60_000;

/** Replicas and the database may not agree on the time, so a used proof is remembered well past its life. */
const REMEMBER_MS = 5 * PROOF_LIFE_MS;

const invalid = (what: string): Refusal => new Refusal("dpop_invalid", `The DPoP proof ${what}`);

/** RFC 9449, 4.3. Gives nothing if the request proves the key whose thumbprint is `jkt`. */
export async function checkProof(
  request: Presented,
  token: string,
  jkt: unknown,
  entries: EntryStore,
): Promise<Refusal | undefined> {
  const proof = request.header("dpop");
  if (!proof) return invalid("is missing");
  const verified = await jwtVerify(proof, EmbeddedJWK, {
    typ: "dpop+jwt",
    algorithms: [...ALGORITHMS],
    maxTokenAge: PROOF_LIFE_MS / 1000,
    clockTolerance: CLOCK_TOLERANCE_MS / 1000,
  }).catch(() => undefined);
  if (!verified) return invalid("is malformed, badly signed or not from the last minute");
  const { jti, htm, htu, ath } = verified.payload;
  if (typeof jti !== "string" || jti === "") return invalid("has no jti");
  if (htm !== request.method || !sameResource(htu, request.url)) return invalid("is for another method or URL");
  if (ath !== hash("sha256", token, "base64url")) return invalid("is for another token");
  if (jkt !== (await calculateJwkThumbprint(verified.protectedHeader.jwk as JWK))) {
    return invalid("is not signed by the key that the token is bound to");
  }
  const id = hash("sha256", `${jkt}.${jti}`, "base64url");
  const first = await entries
    .swap("dpop-proofs", id, undefined, "used", { expiresAt: Date.now() + REMEMBER_MS })
    .catch((error: unknown) => Promise.reject(cannotCheck(error)));
  return first ? undefined : new Refusal("dpop_replayed", "The DPoP proof has been used before");
}

function sameResource(htu: unknown, url: string): boolean {
  if (htu === url) return true;
  if (typeof htu !== "string" || !URL.canParse(htu)) return false;
  const [claimed, called] = [new URL(htu), new URL(url)];
  return claimed.origin === called.origin && claimed.pathname === called.pathname;
}
