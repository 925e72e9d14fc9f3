import { A2AError } from "../protocol/errors.js";
import { MAX_MS } from "../protocol/limits.js";
import type { ClientLimits } from "./limits.js";
import type { CallOptions } from "./options.js";
import { pause } from "./retry.js";

const FIRST_WAIT_MS = 25;

/** A run's clock: its deadline, the growing waits between polls, and how long the agent has been out of reach. */
export class Pacer {
  readonly #limits: ClientLimits;
  readonly #signal: AbortSignal | undefined;
  readonly #timeoutMs: number;
  readonly #deadline: number;
  #waitMs = 0;
  #failingSince: number | undefined;

  constructor(limits: ClientLimits, { signal, timeoutMs = limits.runMs }: CallOptions) {
    this.#limits = limits;
    this.#signal = signal;
    this.#timeoutMs = timeoutMs;
    this.#deadline = Date.now() + timeoutMs;
  }

  /** Throws TIMEOUT when there is none. */
  timeLeft(): number {
    const left = this.#deadline - Date.now();
    if (left > 0) return Math.min(left, MAX_MS);
    const message = `The task did not end within ${this.#timeoutMs} ms, and may still be running`;
    throw new A2AError("TIMEOUT", `${message}. Subscribe to it, cancel it, or raise timeoutMs`);
  }

  requestMs(): number {
    return Math.min(this.timeLeft(), this.#limits.requestMs);
  }

  /** Before a subscription or a poll. */
  async wait(): Promise<void> {
    if (this.#waitMs > 0) await pause(Math.min(this.#waitMs, this.timeLeft()), this.#signal);
    this.#waitMs = Math.min(Math.max(this.#waitMs * 1.5, FIRST_WAIT_MS), this.#limits.pollMs);
  }

  /** A stream brought news, so a cut is followed up at once. */
  progressed(): void {
    this.#waitMs = 0;
  }

  reached(): void {
    this.#failingSince = undefined;
  }

  /** After a request failed on its way: whether there is time to try again. Throws TIMEOUT past the deadline. */
  mayGoOn({ retryAfterSeconds = 0 }: A2AError): boolean {
    this.timeLeft();
    this.#failingSince ??= Date.now();
    this.#waitMs = Math.max(this.#waitMs, retryAfterSeconds * 1000);
    return Date.now() + this.#waitMs < this.#failingSince + this.#limits.reconnectMs;
  }
}
