import { setTimeout as delay } from "node:timers/promises";
import { A2AError } from "../protocol/errors.js";
import type { OperationName } from "../protocol/operations.js";
import { wasNeverSent } from "./transports/transport.js";

/** A failure of the way to the agent, not the agent's verdict on the request. */
export function isTransient(error: unknown): error is A2AError {
  if (!(error instanceof A2AError)) return false;
  const { code } = error;
  return code === "CONNECTION_FAILED" || code === "UNAVAILABLE" || code === "RATE_LIMITED" || code === "TIMEOUT";
}

/**
 * Whether trying again cannot make anything happen twice. A 503 or 429 may come from a proxy or from a failed
 * step, so it is no proof that the message did nothing.
 */
export function isSafeToRetry(operation: OperationName, error: A2AError, deduplicates: boolean): boolean {
  if (wasNeverSent(error)) return true;
  if (operation === "SendMessage" || operation === "SendStreamingMessage") return deduplicates;
  return operation !== "CreateTaskPushNotificationConfig";
}

/** Exponential, with jitter, and never sooner than the agent asked. */
export function retryDelayMs(failures: number, error: A2AError): number {
  return Math.max(100 * 2 ** Math.min(failures, 6) * (0.5 + Math.random() / 2), (error.retryAfterSeconds ?? 0) * 1000);
}

/** Aborting rejects with the signal's reason. */
export async function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  await delay(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}
