import { createPublicKey, type KeyObject, verify } from "node:crypto";
import { decodeJwt, decodeProtectedHeader, type JSONWebKeySet, type JWK } from "jose";
import { A2AError } from "../protocol/errors.js";
import { RECEIPT_TYPE, type Receipt, type ReceiptClaims } from "../protocol/integrity.js";
import { EventDigest, requestDigest, sha256 } from "../protocol/integrity-digest.js";
import type { GetTaskRequest, SendMessageRequest, StreamResponse } from "../protocol/types.js";

/** A receipt with what it covers. It is plain JSON, and `verifyReceipt` needs nothing else but the agent's keys. */
export interface Evidence {
  receipt: Receipt;
  operation: string;
  request: SendMessageRequest | GetTaskRequest;
  /**
   * As the agent sent them; for a call that is not streamed, its one answer. A string stands for the chunk before
   * it, with this text.
   */
  events: (StreamResponse | string)[];
}

export interface VerifiedReceipt extends ReceiptClaims {
  signedAt: Date;
}

export interface SignedDigests {
  digests: readonly string[];
  iat: number;
}

export function badReceipt(reason: string, cause?: unknown): A2AError {
  return new A2AError("STREAM_VIOLATION", `The agent's answer failed its integrity check: ${reason}`, { cause });
}

/** Verifies offline, with the agent's key set. Rejects with STREAM_VIOLATION. */
export async function verifyReceipt(evidence: Evidence, keys: JSONWebKeySet): Promise<VerifiedReceipt> {
  const { receipt, operation, request, events } = evidence;
  const signed = readSignature(receipt.jws, importKeys(keys.keys)) ?? notSigned();
  const digest = new EventDigest();
  for (const event of events) {
    if (typeof event === "string") digest.addLine(JSON.stringify(event));
    else digest.add(event);
  }
  const claims = checkClaims(receipt, signed, requestDigest(operation, request), digest);
  return { ...claims, signedAt: new Date(signed.iat * 1000) };
}

/** A key that was pinned as PEM has no `kid`, and is tried for every signature. */
export type ReceiptKeys = readonly { kid: string | undefined; key: KeyObject }[];

/** The keys that can sign a receipt. A set holds keys for other uses too. */
export function importKeys(keys: readonly JWK[]): ReceiptKeys {
  const imported: ReceiptKeys[number][] = [];
  for (const key of keys) {
    if (key.kty !== "EC" || key.crv !== "P-256" || key.use === "enc") continue;
    try {
      imported.push({ kid: key.kid, key: createPublicKey({ key: { ...key }, format: "jwk" }) });
    } catch (cause) {
      throw new A2AError("UNTRUSTED_PEER", "One of the agent's keys is not a valid P-256 public key", { cause });
    }
  }
  return imported;
}

/**
 * Undefined if the signature names none of `keys`. This calls node:crypto and not jose, whose way through WebCrypto
 * and the thread pool costs several times the verification itself.
 */
export function readSignature(jws: string, keys: ReceiptKeys): SignedDigests | undefined {
  try {
    const { alg, kid, typ } = decodeProtectedHeader(jws);
    // The same key signs cards and grants.
    if (alg !== "ES256" || typ !== RECEIPT_TYPE) throw badReceipt("what was signed is not a receipt");
    const named = keys.filter((key) => key.kid === undefined || key.kid === kid);
    if (named.length === 0) return undefined;
    const end = jws.lastIndexOf(".");
    const signature = Buffer.from(jws.slice(end + 1), "base64url");
    const signed = Buffer.from(jws.slice(0, end));
    if (!named.some(({ key }) => verify("sha256", signed, { key, dsaEncoding: "ieee-p1363" }, signature))) notSigned();
    const { digests, iat } = decodeJwt<SignedDigests>(jws);
    return { digests: [...digests], iat };
  } catch (error) {
    throw error instanceof A2AError ? error : badReceipt("the receipt's signature cannot be read", error);
  }
}

export function notSigned(): never {
  throw badReceipt("the receipt is not signed with the agent's key");
}

export function checkClaims(
  receipt: Receipt,
  { digests }: SignedDigests,
  request: string,
  events: EventDigest,
): ReceiptClaims {
  if (!digests.includes(sha256(receipt.claims))) throw badReceipt("the signature does not cover the receipt");
  const claims = claimsOf(receipt);
  if (claims.request !== request) throw badReceipt("the receipt is for another request");
  if (claims.count !== events.count) throw badReceipt(`${claims.count} events were sent and ${events.count} arrived`);
  if (claims.events !== events.value()) throw badReceipt("what arrived is not what the agent sent");
  return claims;
}

function claimsOf({ claims }: Receipt): ReceiptClaims {
  try {
    return JSON.parse(claims) ?? {};
  } catch (error) {
    throw badReceipt("the receipt cannot be read", error);
  }
}
