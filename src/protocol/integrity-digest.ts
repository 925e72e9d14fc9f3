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
  TaskArtifactUpdateEvent,
  TaskStatus,
  TextPart,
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

/**
 * The SHA-256 of the events so far, a line each. Most of a long stream is plain chunks that differ only in their text,
 * so the line of such a repeat is that text alone.
 */
export class EventDigest {
  count = 0;
  /** The last event, if it was a plain chunk. */
  chunk: PlainChunk | undefined;
  #hash: Hash | undefined;
  #lines = "";

  /** `event` is without the extension's own metadata. Gives its text if it is a repeat. */
  add(event: StreamResponse): string | undefined {
    const last = this.chunk;
    const chunk = "artifactUpdate" in event && isPlain(event.artifactUpdate) ? event.artifactUpdate : undefined;
    const text = last && chunk && differsOnlyInText(last, chunk) ? chunk.artifact.parts[0].text : undefined;
    this.chunk = chunk;
    this.addLine(JSON.stringify(text ?? eventForm(event)));
    return text;
  }

  /** For a caller that knows the next event to be a repeat, `line` is its text as JSON. */
  addLine(line: string): void {
    this.count++;
    this.#lines += `${line}\n`;
    if (this.#lines.length < PIECE_LENGTH) return;
    this.#hash ??= createHash("sha256");
    this.#hash.update(this.#lines);
    this.#lines = "";
  }

  value(): string {
    return this.#hash ? this.#hash.copy().update(this.#lines).digest("base64url") : sha256(this.#lines);
  }
}

type PlainChunk = TaskArtifactUpdateEvent & { artifact: { parts: [TextPart] } };

/** One text part, with no name, description, file name, extension or metadata anywhere. */
function isPlain(update: TaskArtifactUpdateEvent): update is PlainChunk {
  const { name, description, parts, metadata, extensions } = update.artifact;
  const part = parts[0];
  if (parts.length !== 1 || !part || !("text" in part) || part.filename) return false;
  if (name || description || extensions?.length) return false;
  return struct(update.metadata) === EMPTY && struct(metadata) === EMPTY && struct(part.metadata) === EMPTY;
}

function differsOnlyInText(a: PlainChunk, b: PlainChunk): boolean {
  return (
    a.taskId === b.taskId &&
    (a.contextId ?? "") === (b.contextId ?? "") &&
    a.artifact.artifactId === b.artifact.artifactId &&
    !a.append === !b.append &&
    !a.lastChunk === !b.lastChunk &&
    (a.artifact.parts[0].mediaType ?? "") === (b.artifact.parts[0].mediaType ?? "")
  );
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

const EMPTY = "{}";

function struct(metadata: Metadata | undefined): string {
  return metadata ? canonicalJson(metadata) : EMPTY;
}
