// The stream-integrity extension as it appears on the wire. docs/stream-integrity.md specifies it.

import { isSettled } from "./states.js";
import type { Metadata, StreamResponse, TaskState } from "./types.js";

export const INTEGRITY_EXTENSION = "urn:a2a-legate:integrity:v1";

/** Keys in an event's metadata. */
export const SEQUENCE_KEY = `${INTEGRITY_EXTENSION}/seq`;
export const RECEIPT_KEY = `${INTEGRITY_EXTENSION}/receipt`;

/** A fresh value from the caller. It keeps an old answer to the same request from being played back. */
export const NONCE_HEADER = "a2a-receipt-nonce";

export const RECEIPT_TYPE = "a2a-receipt+jwt";

/** The operations whose answers have receipts. */
export const RECEIPTED: ReadonlySet<string> = new Set([
  "SendMessage",
  "SendStreamingMessage",
  "GetTask",
  "CancelTask",
  "SubscribeToTask",
]);

/** Plain JSON, fit to be stored and verified later. */
export interface Receipt {
  /** `ReceiptClaims`, as the JSON text that was hashed. */
  claims: string;
  /** A compact JWS, whose payload lists in `digests` the SHA-256 of these claims and of others made with them. */
  jws: string;
}

export interface ReceiptClaims {
  /** The name in the agent's card. */
  agent: string;
  caller: { issuer: string; subject: string; tenant?: string; client?: string };
  /** The request's digest. */
  request: string;
  nonce?: string;
  /** Both are absent from the receipt for a direct reply. */
  task?: string;
  state?: TaskState;
  /** How many events the answer has had, and their digest. */
  count: number;
  events: string;
  /** The signer is a gateway. It vouches for what it relayed, not for the work. */
  relayed?: true;
}

export function bodyOf(event: StreamResponse): { metadata?: Metadata } {
  if ("artifactUpdate" in event) return event.artifactUpdate;
  if ("statusUpdate" in event) return event.statusUpdate;
  return "task" in event ? event.task : event.message;
}

/** The task and state that an event reports, if it reports any. */
export function standingOf(event: StreamResponse): Pick<ReceiptClaims, "task" | "state"> {
  if ("statusUpdate" in event) return { task: event.statusUpdate.taskId, state: event.statusUpdate.status.state };
  return "task" in event ? { task: event.task.id, state: event.task.status.state } : {};
}

/**
 * Whether the event at `position`, from 1, has a receipt. The first has one so that the task's id is tied to the
 * request: after a cut, that id is all that the caller has to go by.
 */
export function hasReceipt(event: StreamResponse, position: number): boolean {
  if (position === 1) return true;
  if ("artifactUpdate" in event) return false;
  const { state } = standingOf(event);
  return state === undefined || isSettled(state);
}

/** Takes the extension's keys out of an event's own metadata, which it replaces and does not change. */
export function unmark(body: { metadata?: Metadata }): void {
  if (!body.metadata) return;
  let kept: [string, unknown][] | undefined;
  for (const key in body.metadata) {
    if (key === SEQUENCE_KEY || key === RECEIPT_KEY) continue;
    kept ??= [];
    kept.push([key, body.metadata[key]]);
  }
  body.metadata = kept && Object.fromEntries(kept);
}
