import { randomUUID, randomUUIDv7 } from "node:crypto";

/** One of 4,096 ranges of the index, which is about one page for each million tasks. */
const SHARED_DIGITS = 3;
const SHARED_MS = 100;

let start = "";
let period = Number.NaN;

/**
 * A version 4 UUID. Those of one moment share their first digits, so a commit adds them to one page of the index and
 * not to a page each. The other 110 bits are each id's own. The shared ones are drawn by the clock, not by a count,
 * so they tell nothing of the load.
 */
export function newTaskId(now: number): string {
  const id = randomUUID();
  if (period !== Math.floor(now / SHARED_MS)) {
    period = Math.floor(now / SHARED_MS);
    start = randomUUID().slice(0, SHARED_DIGITS);
  }
  return flat(start + id.slice(SHARED_DIGITS));
}

/** Contexts are scoped to their owner, so their ids may be ordered by time, which keeps their index fast. */
export function newContextId(): string {
  return flat(randomUUIDv7());
}

/** Node joins a UUID from pieces, and one such string keeps a whole event off the fast path of `JSON.stringify`. */
function flat(uuid: string): string {
  return uuid.toLowerCase();
}
