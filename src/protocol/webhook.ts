// The wire format of a push notification, shared by sender and receiver. docs/push.md describes it.

import { hash, type KeyObject, sign } from "node:crypto";

export const MAX_URL_LENGTH = 2048;

/** Declares that every push notification carries a Standard Webhooks signature, and where the keys are. */
export const WEBHOOK_SIGNATURE_EXTENSION = "urn:a2a-legate:webhook-signature:v1";

/** The JavaScript and Python SDKs use the first, and the Go SDK the second. */
export const TOKEN_HEADERS = ["x-a2a-notification-token", "a2a-notification-token"] as const;

export const ID_HEADER = "webhook-id";
export const TIMESTAMP_HEADER = "webhook-timestamp";
export const SIGNATURE_HEADER = "webhook-signature";

/** Marks an Ed25519 signature in Standard Webhooks. */
export const SIGNATURE_PREFIX = "v1a,";

export function signedContent(id: string, timestamp: string, body: Uint8Array): Buffer {
  return Buffer.concat([Buffer.from(`${id}.${timestamp}.`), body]);
}

/** The three headers of Standard Webhooks, for an attempt that is made now. `key` is an Ed25519 key. */
export function signatureHeaders(id: string, body: Uint8Array, key: KeyObject): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = sign(null, signedContent(id, timestamp, body), key).toString("base64");
  return { [ID_HEADER]: id, [TIMESTAMP_HEADER]: timestamp, [SIGNATURE_HEADER]: SIGNATURE_PREFIX + signature };
}

/**
 * How the id of every delivery to a URL begins. Standard Webhooks signs the id but not the URL, and one key signs for
 * all receivers, so this is what keeps one receiver from replaying a delivery to another.
 */
export function audiencePrefix(url: URL): string {
  return `msg_${shortDigest(url.origin + url.pathname + url.search)}_`;
}

/** The id of a webhook's deliveries, up to the event's number. */
export function deliveryIdPrefix(url: URL, taskId: string, configId: string): string {
  return `${audiencePrefix(url)}${shortDigest(JSON.stringify([taskId, configId]))}_`;
}

/** The number of the task's event that a delivery id ends in. */
export function eventNumberOf(id: string): number {
  return Number(id.slice(id.lastIndexOf("_") + 1));
}

function shortDigest(text: string): string {
  return hash("sha256", text, "hex").slice(0, 32);
}
