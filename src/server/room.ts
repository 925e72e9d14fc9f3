// The limits on one request do not bound what many hold together. A room does.

import { getHeapStatistics } from "node:v8";
import { weightOf } from "../net/json.js";
import { A2AError } from "../protocol/errors.js";
import type { Limits } from "./limits.js";

/** Anything smaller is bounded by the limits on turns and streams, and is served however full the room is. */
const SMALL_BYTES = 8 * 1024;

/** Space that one request has taken. */
export interface Hold {
  bytes: number;
  /** The request, and the turn that it started. */
  users: number;
  readonly caller: string;
}

/** Counts the bytes of large things while they are in memory. One caller gets at most half. */
export class Room {
  readonly #capacity: number;
  readonly #byCaller = new Map<string, number>();
  #used = 0;

  constructor({ heldHeapPercent }: Pick<Limits, "heldHeapPercent">) {
    this.#capacity = (getHeapStatistics().heap_size_limit * heldHeapPercent) / 100;
  }

  /** Throws RATE_LIMITED or UNAVAILABLE. Whatever its size, one thing alone is let in. */
  take(caller: string, bytes: number, earlier?: Hold): Hold | undefined {
    const had = earlier?.bytes ?? 0;
    if (bytes < SMALL_BYTES || bytes <= had) return earlier;
    const own = (this.#byCaller.get(caller) ?? 0) - had;
    const all = this.#used - had;
    if (own > 0 && own + bytes > this.#capacity / 2) throw full("RATE_LIMITED", "Your other large requests");
    if (all > 0 && all + bytes > this.#capacity) throw full("UNAVAILABLE", "Other large requests");
    this.#byCaller.set(caller, own + bytes);
    this.#used = all + bytes;
    return Object.assign(earlier ?? { users: 1, caller }, { bytes });
  }

  release(hold: Hold): void {
    if (--hold.users > 0) return;
    const left = (this.#byCaller.get(hold.caller) as number) - hold.bytes;
    if (left > 0) this.#byCaller.set(hold.caller, left);
    else this.#byCaller.delete(hold.caller);
    this.#used -= hold.bytes;
  }
}

/** A turn holds its message for as long as it runs. Reads have a room of their own, so that it cannot shut them out. */
export interface Rooms {
  readonly requests: Room;
  readonly reads: Room;
}

/** What a body will take once it is parsed. Throws TOO_LARGE past `limits.values`. */
export function weigh(bytes: number, values: number, limits: Pick<Limits, "values">): number {
  if (values <= limits.values) return weightOf(bytes, values);
  const message = `The request has more than the limit of ${limits.values} values. Send large data as a file part.`;
  throw new A2AError("TOO_LARGE", message, { metadata: { limit: "values" } });
}

function full(code: "RATE_LIMITED" | "UNAVAILABLE", holders: string): A2AError {
  const message = `${holders} hold the memory that this one needs (limits.heldHeapPercent)`;
  return new A2AError(code, message, { retryAfterSeconds: 1 });
}
