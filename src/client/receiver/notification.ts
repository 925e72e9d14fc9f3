import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { parseJson } from "../../net/json.js";
import type { Dialect } from "../../protocol/dialects/dialect.js";
import { fieldsOf } from "../../protocol/dialects/fields.js";
import { preview } from "../../protocol/dialects/preview.js";
import { v1 } from "../../protocol/dialects/v1.js";
import { v03 } from "../../protocol/dialects/v03.js";
import { invalidParams } from "../../protocol/errors.js";
import { toViolations } from "../../protocol/proto-json.js";
import { streamResponseSchema } from "../../protocol/schemas.js";
import type { StreamResponse, TaskStatus } from "../../protocol/types.js";

/** Reads a body of any dialect into the shape of 1.0. */
export function readNotification(body: Uint8Array, nesting: number): StreamResponse {
  const json = parseJson(body, nesting);
  const parsed = streamResponseSchema.safeParse(dialectOf(json).decodeResult("SendStreamingMessage", json));
  if (parsed.success) return parsed.data;
  throw invalidParams(...toViolations(parsed.error.issues));
}

/** Nothing in a notification names its version. 1.0 wraps its event in one field, and the preview has no contexts. */
function dialectOf(json: unknown): Dialect {
  const { kind, contextId, id } = fieldsOf(json);
  if (kind !== undefined || contextId !== undefined) return v03;
  return id === undefined ? v1 : preview;
}

export function taskIdOf(event: StreamResponse): string | undefined {
  if ("task" in event) return event.task.id;
  if ("message" in event) return event.message.taskId;
  return "statusUpdate" in event ? event.statusUpdate.taskId : event.artifactUpdate.taskId;
}

export function statusOf(event: StreamResponse): TaskStatus | undefined {
  if ("task" in event) return event.task.status;
  return "statusUpdate" in event ? event.statusUpdate.status : undefined;
}

export interface Notification {
  event: StreamResponse;
  body: Uint8Array;
  /** The event's number, when a signature vouches for it. */
  seq: number | undefined;
}

/**
 * What an inbox has handled. Signed notifications come in order, so one number is enough. Unsigned ones have no id,
 * and count as repeats only where equal bytes cannot be news: dropping a real event would be the worse fault.
 */
export class Handled {
  #seq = 0;
  #last: string | undefined;
  #dated: LRUCache<string, true> | undefined;

  /** Runs `handle` unless the notification is a repeat. If it throws, the notification may come again. */
  async once({ event, body, seq }: Notification, handle: () => unknown): Promise<void> {
    if (seq !== undefined) {
      if (seq <= this.#seq) return;
      await handle();
      this.#seq = seq;
      return;
    }
    const digest = hash("sha256", body, "base64");
    const isChunk = "artifactUpdate" in event && event.artifactUpdate.append;
    if (!isChunk && (digest === this.#last || this.#dated?.has(digest))) return;
    await handle();
    this.#last = digest;
    if (statusOf(event)?.timestamp) {
      this.#dated ??= new LRUCache({ max: 64 });
      this.#dated.set(digest, true);
    }
  }
}
