export const DEFAULT_DEDUPLICATE_MS = 60 * 60_000;

const MIB = 1024 * 1024;

/** docs/configuration.md explains each of these. */
export const DEFAULT_LIMITS = {
  requestBytes: 16 * MIB,
  nesting: 100,
  /** In one request. A value of two bytes takes thirty times that in memory. */
  values: 1_000_000,
  /** Of V8's heap limit, counted in bytes as they were sent. Copies take up to ten times as much. */
  heldHeapPercent: 6,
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
  /** How long a request for an approval or a credential can be answered. */
  authorizationMs: 60 * 60_000,
  shutdownMs: 20_000,
  requestsPerSecondPerCaller: 50_000,
  streamsPerCaller: 10_000,
  turnsPerCaller: 10_000,
  failedAuthenticationsPerMinute: 600,
};

export type Limits = Readonly<typeof DEFAULT_LIMITS>;
