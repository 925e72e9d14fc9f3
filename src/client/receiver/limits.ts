/** docs/push.md explains each of these. */
export const DEFAULT_RECEIVER_LIMITS = {
  /** Twice what a server takes, since a notification can hold the message and its answer. */
  bodyBytes: 32 * 1024 * 1024,
  nesting: 128,
  /** For a body to arrive. */
  bodyMs: 30_000,
  /** How far a signature's time may be from this clock, either way. */
  toleranceMs: 5 * 60_000,
  /** For each inbox. */
  requestsPerSecond: 5_000,
  /** Requests that one inbox holds at once. */
  openRequests: 16,
  /** How long a notification that outruns the task's id waits for it. The official SDK hangs up at 5 s. */
  bindMs: 4_000,
  /** How long a token is still known after its rotation, or after its task's end. */
  lingerMs: 10 * 60_000,
};

export type ReceiverLimits = Readonly<typeof DEFAULT_RECEIVER_LIMITS>;
