import { createHmac } from "node:crypto";
import type { Logger } from "pino";
import { sourceOf } from "../identity/source.js";
import { TokenBuckets } from "../identity/token-buckets.js";
import { A2AError } from "../protocol/errors.js";
import type { Limits } from "./limits.js";

/** What one caller may use of one process. The engine's scheduler counts running tasks. */
export class CallerLimits {
  readonly #requests: TokenBuckets;
  readonly #streams = new Map<string, number>();

  constructor(private readonly limits: Pick<Limits, "requestsPerSecondPerCaller" | "streamsPerCaller">) {
    this.#requests = new TokenBuckets(limits.requestsPerSecondPerCaller, 1000);
  }

  /** Throws RATE_LIMITED. */
  countRequest(owner: string): void {
    const retryAfterSeconds = this.#requests.take(owner);
    if (retryAfterSeconds === 0) return;
    const limit = `${this.limits.requestsPerSecondPerCaller} a second (limits.requestsPerSecondPerCaller)`;
    throw new A2AError("RATE_LIMITED", `You are sending more requests than ${limit}`, { retryAfterSeconds });
  }

  /** Throws RATE_LIMITED. The result gives the place back, and can be called more than once. */
  openStream(owner: string): () => void {
    const open = this.#streams.get(owner) ?? 0;
    if (open >= this.limits.streamsPerCaller) {
      const message = `You have ${open} streams open, which is the limit (limits.streamsPerCaller)`;
      throw new A2AError("RATE_LIMITED", message, { retryAfterSeconds: 1 });
    }
    this.#streams.set(owner, open + 1);
    let closed = false;
    return () => {
      if (closed) return;
      closed = true;
      const left = (this.#streams.get(owner) ?? 1) - 1;
      if (left > 0) this.#streams.set(owner, left);
      else this.#streams.delete(owner);
    };
  }
}

/** An honest client meets these on its way to a good credential, and needs the 401 to go on. */
const HONEST = new Set(["missing", "expired"]);

/**
 * Logs and throttles failed authentication. It sees a request only once that has failed, so nothing that others do
 * from the same address can shut out a valid credential.
 */
export class FailureThrottle {
  readonly #failures: TokenBuckets;

  constructor(
    limits: Pick<Limits, "failedAuthenticationsPerMinute">,
    private readonly log: Logger,
    /** Keys the hash that stands for an address in the log. */
    private readonly sourceKey: Uint8Array,
  ) {
    this.#failures = new TokenBuckets(limits.failedAuthenticationsPerMinute, 60_000);
  }

  /** Takes an UNAUTHENTICATED error, and gives the one to answer with. */
  failed(error: A2AError, remoteAddress: string | undefined): A2AError {
    const { scheme, reason = "" } = error.metadata ?? {};
    const source = sourceOf(remoteAddress);
    const retryAfterSeconds = this.#failures.take(source);
    if (retryAfterSeconds === 0) {
      const hashed = createHmac("sha256", this.sourceKey).update(source).digest("hex").slice(0, 16);
      this.log[HONEST.has(reason) ? "info" : "warn"]({ scheme, reason, source: hashed }, "Authentication failed");
      return error;
    }
    if (HONEST.has(reason)) return error;
    const message = `Too many failed authentications (limits.failedAuthenticationsPerMinute). ${error.message}`;
    return new A2AError("RATE_LIMITED", message, { retryAfterSeconds, metadata: error.metadata });
  }
}
