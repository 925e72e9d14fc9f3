import { type CompactVerifyGetKey, compactVerify, createLocalJWKSet, type JSONWebKeySet } from "jose";
import { A2AError } from "../protocol/errors.js";
import { RECEIPT_TYPE, type Receipt, type ReceiptClaims } from "../protocol/integrity.js";
import { EventDigest, requestDigest, sha256 } from "../protocol/integrity-digest.js";
import type { GetTaskRequest, SendMessageRequest, StreamResponse } from "../protocol/types.js";

/** A receipt with what it covers. It is plain JSON, and `verifyReceipt` needs nothing else but the agent's keys. */
export interface Evidence {
  receipt: Receipt;
  operation: string;
  request: SendMessageRequest | GetTaskRequest;
  /** As the agent sent them. For a call that is not streamed, its one answer. */
  events: StreamResponse[];
}

export interface VerifiedReceipt extends ReceiptClaims {
  signedAt: Date;
}

export interface SignedDigests {
  digests: ReadonlySet<string>;
  iat: number;
}

export function badReceipt(reason: string, cause?: unknown): A2AError {
  return new A2AError("STREAM_VIOLATION", `The agent's answer failed its integrity check: ${reason}`, { cause });
}

/** Verifies offline, with the agent's key set. Rejects with STREAM_VIOLATION. */
export async function verifyReceipt(evidence: Evidence, keys: JSONWebKeySet): Promise<VerifiedReceipt> {
  const { receipt, operation, request, events } = evidence;
  const signed = await readSignature(receipt.jws, createLocalJWKSet(keys));
  const digest = new EventDigest();
  for (const event of events) digest.add(event);
  const claims = checkClaims(receipt, signed, requestDigest(operation, request), digest);
  return { ...claims, signedAt: new Date(signed.iat * 1000) };
}

export async function readSignature(jws: string, keys: CompactVerifyGetKey): Promise<SignedDigests> {
  try {
    const { payload, protectedHeader } = await compactVerify(jws, keys, { algorithms: ["ES256"] });
    // The same key signs cards and grants.
    if (protectedHeader.typ !== RECEIPT_TYPE) throw badReceipt("what was signed is not a receipt");
    const { digests, iat } = JSON.parse(Buffer.from(payload).toString());
    return { digests: new Set(digests), iat };
  } catch (error) {
    throw error instanceof A2AError ? error : badReceipt("the receipt is not signed with the agent's key", error);
  }
}

export function checkClaims(
  receipt: Receipt,
  { digests }: SignedDigests,
  request: string,
  events: EventDigest,
): ReceiptClaims {
  if (!digests.has(sha256(receipt.claims))) throw badReceipt("the signature does not cover the receipt");
  const claims = claimsOf(receipt);
  if (claims.request !== request) throw badReceipt("the receipt is for another request");
  if (claims.count !== events.count) throw badReceipt(`${claims.count} events were sent and ${events.count} arrived`);
  if (claims.events !== events.value()) throw badReceipt("what arrived is not what the agent sent");
  return claims;
}

function claimsOf({ claims }: Receipt): ReceiptClaims {
  try {
    return { ...JSON.parse(claims) };
  } catch (error) {
    throw badReceipt("the receipt cannot be read", error);
  }
}
