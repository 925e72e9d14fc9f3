import { badConfiguration } from "../protocol/errors.js";
import type { ProbeLimits } from "./options.js";

/** Undoing one thing takes at most this many requests. */
const UNDO_REQUESTS = 2;
/** One request can start a task and register a webhook. */
const MOST_STARTED = 2;

/** Resolves to what is left over, in words, if anything is. */
type Undo = () => Promise<string | undefined>;

/** Counts requests and time, and holds back enough requests to undo whatever the probe has started. */
export class Budget {
  used = 0;
  readonly #deadline: number;
  #owed: Undo[] = [];
  #undoing = false;

  constructor(
    private readonly limits: ProbeLimits,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.#deadline = performance.now() + limits.totalMs;
  }

  /** Before each request. Throws INVALID_CONFIGURATION, which the client never retries, if it may not be made. */
  spend(): void {
    if (!this.#undoing) {
      const { requests, totalMs } = this.limits;
      if (this.signal?.aborted) throw badConfiguration("The probe was stopped");
      if (performance.now() >= this.#deadline) {
        throw badConfiguration(`The probe used its ${totalMs} ms. Raise limits.totalMs (--max-time)`);
      }
      if (this.used + (this.#owed.length + MOST_STARTED) * UNDO_REQUESTS >= requests) {
        throw badConfiguration(`The probe used its ${requests} requests. Raise limits.requests (--max-requests)`);
      }
    }
    this.used++;
  }

  owe(undo: Undo): void {
    this.#owed.push(undo);
  }

  /** Runs past the bounds of time and the signal. Undefined if nothing was owed. */
  async undo(): Promise<string[] | undefined> {
    const owed = this.#owed;
    if (owed.length === 0) return undefined;
    this.#owed = [];
    this.#undoing = true;
    try {
      return (await Promise.all(owed.map((undo) => undo()))).filter((left) => left !== undefined);
    } finally {
      this.#undoing = false;
    }
  }
}
