import { badConfiguration } from "../protocol/errors.js";

const MIB = 1024 * 1024;

/** docs/configuration.md explains each of these. */
export const DEFAULT_LIMITS = {
  requestBytes: 16 * MIB,
  nesting: 100,
  /** For a request's headers to arrive, and for each later piece of its body. */
  senderIdleMs: 10_000,
  /** For a whole request to arrive. */
  requestMs: 120_000,
  heartbeatMs: 15_000,
  /** A subscriber that takes no bytes for this long is dropped. */
  stalledStreamMs: 15_000,
  /** Events held in memory for one subscriber. One that falls further behind reads from the store. */
  streamBufferBytes: MIB,
  turnMs: 60 * 60_000,
  concurrentTurns: 10_000,
  queuedTurns: 10_000,
  /** How often a resumable turn may be started. */
  attempts: 3,
  stateBytes: MIB,
  referencedTasks: 100,
  /** A dead replica's tasks are taken over this long after its last sign of life. */
  leaseMs: 10_000,
  shutdownMs: 20_000,
  requestsPerSecondPerCaller: 50_000,
  streamsPerCaller: 10_000,
  turnsPerCaller: 10_000,
};

export type Limits = Readonly<typeof DEFAULT_LIMITS>;

/** The longest delay that a timer can hold. */
const MAX_MS = 2 ** 31 - 1;

export function resolveLimits(given: Partial<Limits> = {}): Limits {
  const limits = { ...DEFAULT_LIMITS };
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(limits, name)) {
      throw badConfiguration(`limits.${name} is not a limit. The limits are: ${Object.keys(limits).join(", ")}.`);
    }
    if (value === undefined) continue;
    const max = name.endsWith("Ms") ? MAX_MS : Number.MAX_SAFE_INTEGER;
    if (!Number.isInteger(value) || value < 1 || value > max) {
      throw badConfiguration(`limits.${name} must be a whole number from 1 to ${max}, not ${value}.`);
    }
    limits[name as keyof Limits] = value;
  }
  return limits;
}
