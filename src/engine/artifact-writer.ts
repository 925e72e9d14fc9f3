import { describeViolations } from "../protocol/errors.js";
import { type Content, toParts } from "../protocol/parts.js";
import { protoList, quickParse, toViolations } from "../protocol/proto-json.js";
import { partSchema } from "../protocol/schemas.js";
import type { Artifact, Metadata, Part, TaskArtifactUpdateEvent } from "../protocol/types.js";
import type { NewEvent } from "../store/contract.js";
import type { TaskIds } from "./task-log.js";

export interface ArtifactOptions {
  /** Of the text that `write` streams. */
  mediaType?: string;
  description?: string;
  metadata?: Metadata;
}

/** One artifact, written in chunks. Each promise waits only while the handler is far ahead of the store. */
export interface ArtifactWriter {
  /** Streams text. Text written in a row reads back as one part. */
  write(text: string): Promise<void>;
  /** Appends parts, which keep their boundaries. */
  add(content: Content): Promise<void>;
  /** Says that no more chunks follow. The end of the turn does the same. */
  end(): void;
}

export type ArtifactUpdate = Omit<TaskArtifactUpdateEvent, "taskId" | "contextId">;

export interface ChunkSink {
  /** Once the turn is over, `write` rejects. */
  readonly over: boolean;
  write(event: NewEvent): Promise<void>;
  /** Changes an event that has not left for the store. False if it has. */
  amend(event: NewEvent, edit: (json: string) => string): boolean;
}

const partsSchema = protoList(partSchema, 1);

/** A handler's mistake must fail its own task, and never reach the log as an event that nobody can read. */
export function checkedParts(content: Content): Part[] {
  if (typeof content === "string") return [{ text: content }];
  const parsed = quickParse(partsSchema, toParts(content));
  if (parsed.success) return parsed.data;
  throw new TypeError(`Invalid content: ${describeViolations(toViolations(parsed.error.issues, "parts"))}`);
}

export function artifactEvent(task: TaskIds, update: ArtifactUpdate, kind: "artifact" | "text" = "artifact"): NewEvent {
  const { artifact, append, lastChunk, metadata } = update;
  const artifactUpdate = { taskId: task.id, contextId: task.contextId, artifact, append, lastChunk, metadata };
  return { kind, json: JSON.stringify({ artifactUpdate }) };
}

export class ChunkedArtifact implements ArtifactWriter {
  readonly #sink: ChunkSink;
  readonly #task: TaskIds;
  readonly #head: Omit<Artifact, "parts">;
  readonly #mediaType: string | undefined;
  #last: NewEvent | undefined;
  #inText = false;
  #ended = false;

  constructor(sink: ChunkSink, task: TaskIds, artifactId: string, name: string, options: ArtifactOptions) {
    this.#sink = sink;
    this.#task = task;
    this.#head = { artifactId, name, description: options.description, metadata: options.metadata };
    this.#mediaType = options.mediaType;
  }

  write(text: string): Promise<void> {
    if (typeof text !== "string") throw new TypeError("write() takes a string. Use add() for data and files.");
    return this.#append([{ text, mediaType: this.#mediaType }], true);
  }

  add(content: Content): Promise<void> {
    return this.#append(checkedParts(content), false);
  }

  end(): void {
    if (this.#ended) return;
    // A chunk needs a part. Only streamed text can take an empty one without changing the artifact.
    if (this.#last && !this.#sink.amend(this.#last, markLast) && this.#inText) {
      void this.write("");
      this.#sink.amend(this.#last, markLast);
    }
    this.#ended = true;
  }

  #append(parts: Part[], isText: boolean): Promise<void> {
    if (this.#ended && !this.#sink.over)
      throw new Error(`The artifact "${this.#head.name}" has ended, and takes no more chunks`);
    const update = this.#last
      ? { artifact: { artifactId: this.#head.artifactId, parts }, append: true }
      : { artifact: { ...this.#head, parts } };
    this.#last = artifactEvent(this.#task, update, isText && this.#inText ? "text" : "artifact");
    this.#inText = isText;
    return this.#sink.write(this.#last);
  }
}

function markLast(json: string): string {
  return `${json.slice(0, -2)},"lastChunk":true}}`;
}
