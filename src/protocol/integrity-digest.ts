// What the stream-integrity extension hashes. A binding may reorder keys, drop default values and respell
// timestamps and base64, so each object is first put in a positional form that none of that changes.

import { createHash, type Hash, hash } from "node:crypto";
import { canonicalJson } from "./digest.js";
import type {
  Artifact,
  GetTaskRequest,
  Message,
  Metadata,
  Part,
  SendMessageRequest,
  StreamResponse,
  TaskStatus,
} from "./types.js";

export function sha256(text: string): string {
  return hash("sha256", text, "base64url");
}

export function requestDigest(operation: string, request: SendMessageRequest | GetTaskRequest): string {
  if (!("message" in request)) return sha256(JSON.stringify([operation, request.id, request.historyLength ?? -1]));
  const { acceptedOutputModes = [], taskPushNotificationConfig, historyLength = -1 } = request.configuration ?? {};
  const configuration = [acceptedOutputModes, taskPushNotificationConfig?.url ?? "", historyLength];
  return sha256(JSON.stringify([operation, messageForm(request.message), configuration, struct(request.metadata)]));
}

/** Hashing a few large pieces costs much less than hashing many small ones. */
const PIECE_LENGTH = 16_384;

/** The SHA-256 of the events so far, a line each. */
export class EventDigest {
  count = 0;
  #hash: Hash | undefined;
  #lines = "";

  /** `event` is without the extension's own metadata. */
  add(event: StreamResponse): void {
    this.count++;
    this.#lines += `${JSON.stringify(eventForm(event))}\n`;
    if (this.#lines.length < PIECE_LENGTH) return;
    this.#hash ??= createHash("sha256");
    this.#hash.update(this.#lines);
    this.#lines = "";
  }

  value(): string {
    return this.#hash ? this.#hash.copy().update(this.#lines).digest("base64url") : sha256(this.#lines);
  }
}

function eventForm(event: StreamResponse): unknown[] {
  if ("artifactUpdate" in event) {
    const { taskId, contextId = "", artifact, append = false, lastChunk = false, metadata } = event.artifactUpdate;
    return ["artifactUpdate", taskId, contextId, artifactForm(artifact), append, lastChunk, struct(metadata)];
  }
  if ("statusUpdate" in event) {
    const { taskId, contextId = "", status, metadata } = event.statusUpdate;
    return ["statusUpdate", taskId, contextId, statusForm(status), struct(metadata)];
  }
  if ("message" in event) return ["message", messageForm(event.message)];
  const { id, contextId = "", status, artifacts = [], history = [], metadata } = event.task;
  const lists = [artifacts.map(artifactForm), history.map(messageForm)];
  return ["task", id, contextId, statusForm(status), ...lists, struct(metadata)];
}

function statusForm({ state, message, timestamp }: TaskStatus): unknown[] {
  return [state, message ? messageForm(message) : [], timestamp ? Date.parse(timestamp) : 0];
}

function messageForm(message: Message): unknown[] {
  const { messageId, contextId = "", taskId = "", role, parts, metadata, extensions = [] } = message;
  const { referenceTaskIds = [] } = message;
  return [messageId, contextId, taskId, role, parts.map(partForm), struct(metadata), extensions, referenceTaskIds];
}

function artifactForm({ artifactId, name = "", description = "", parts, metadata, extensions }: Artifact): unknown[] {
  return [artifactId, name, description, parts.map(partForm), struct(metadata), extensions ?? []];
}

function partForm(part: Part): string[] {
  const { filename = "", mediaType = "" } = part;
  const metadata = struct(part.metadata);
  if ("text" in part) return ["text", part.text, filename, mediaType, metadata];
  if ("url" in part) return ["url", part.url, filename, mediaType, metadata];
  if ("data" in part) return ["data", canonicalJson(part.data), filename, mediaType, metadata];
  return ["raw", hash("sha256", Buffer.from(part.raw, "base64"), "base64url"), filename, mediaType, metadata];
}

function struct(metadata: Metadata | undefined): string {
  return metadata ? canonicalJson(metadata) : "{}";
}
