import type { Logger } from "pino";
import { A2AError } from "../protocol/errors.js";

export interface Freshness {
  /** A value is never used once it is this old, unless the source is failing. From half of it, it is read ahead. */
  maxAgeMs: number;
  /** While the source is failing, the last value is used up to this age. */
  outageMs: number;
  /** The source is read no more often than this, whatever callers ask for. */
  cooldownMs: number;
}

/** For what is cheap to read: a file, or a row of the store. */
export const LOCAL: Freshness = { maxAgeMs: 5_000, outageMs: 60_000, cooldownMs: 1_000 };

export interface Source<T> {
  /** For messages, as in "the keys of https://idp.example.com". */
  what: string;
  read(): Promise<string>;
  parse(text: string): T;
}

/**
 * A value from outside, of bounded age. It is read when it is used, so there is no timer to stop. The object stays
 * the same until the text changes: whatever was verified against it holds for as long as `peek` returns it.
 */
export class Refreshed<T> {
  #last: { text: string; value: T; readAt: number } | undefined;
  #triedAt = -Infinity;
  #failure: unknown;
  #reading: Promise<void> | undefined;

  constructor(
    private readonly source: Source<T>,
    private readonly freshness: Freshness,
    private readonly log?: Logger,
  ) {}

  /** The value, if it can be used without waiting. */
  peek(): T | undefined {
    if (!this.#last) return undefined;
    const { maxAgeMs, outageMs } = this.freshness;
    const age = performance.now() - this.#last.readAt;
    if (age >= maxAgeMs / 2) void this.#read();
    return age < (this.#failure ? outageMs : maxAgeMs) ? this.#last.value : undefined;
  }

  /** Throws UNAVAILABLE when there is no value that is fresh enough. */
  async get(): Promise<T> {
    // A read that was already under way may give a value that is too old, so there is room for a second.
    for (let reads = 0; reads < 2 && this.peek() === undefined; reads++) await this.#read();
    return this.peek() ?? this.#unavailable();
  }

  /** Reads now, as far as the cool-down allows, and throws UNAVAILABLE unless the source answers. */
  async reload(): Promise<T> {
    await this.#read();
    return this.#failure ? this.#unavailable() : this.get();
  }

  #read(): Promise<void> | undefined {
    const now = performance.now();
    if (this.#reading || now - this.#triedAt < this.freshness.cooldownMs) return this.#reading;
    this.#triedAt = now;
    this.#reading = this.source
      .read()
      .then((text) => {
        const value = text === this.#last?.text ? this.#last.value : this.source.parse(text);
        this.#last = { text, value, readAt: now };
        this.#failure = undefined;
      })
      .catch((error: unknown) => {
        this.#failure = error;
        this.log?.error({ err: error }, `Cannot read ${this.source.what}`);
      })
      .finally(() => {
        this.#reading = undefined;
      });
    return this.#reading;
  }

  #unavailable(): never {
    throw cannotCheck(this.#failure);
  }
}

/** The cause is for the log. The caller learns only that it should try again. */
export function cannotCheck(cause: unknown): A2AError {
  return new A2AError("UNAVAILABLE", "Credentials cannot be checked just now. Try again shortly.", {
    retryAfterSeconds: 5,
    cause,
  });
}
