import { A2AError } from "../protocol/errors.js";

const MIB = 1024 * 1024;

/** docs/calling.md explains each of these. */
export const DEFAULT_CLIENT_LIMITS = {
  /** One answer, or one event of a stream. */
  responseBytes: 64 * MIB,
  /** All the events of one stream. */
  streamBytes: 256 * MIB,
  /** A little above what a server takes, since an answer wraps what was sent. */
  nesting: 128,
  /** For an answer that does not wait for the agent's work. */
  requestMs: 30_000,
  /** For a run, from its message to its end. */
  runMs: 60 * 60_000,
  /** A stream that is silent for this long, heartbeats included, counts as cut. */
  streamIdleMs: 60_000,
  /** How often a request that is safe to repeat is tried. */
  attempts: 4,
  /** The longest wait before another attempt. A longer Retry-After is left to the caller. */
  retryWaitMs: 30_000,
  /** How long a run keeps trying to reach an agent that has its task. */
  reconnectMs: 30_000,
  /** The longest pause between two polls. */
  pollMs: 2_000,
  /** How long the checks of a card hold. The next request after that has the card read and checked again. */
  cardMs: 5 * 60_000,
};

export type ClientLimits = Readonly<typeof DEFAULT_CLIENT_LIMITS>;

export function tooLarge(limit: "responseBytes" | "streamBytes", limits: ClientLimits): A2AError {
  return new A2AError("TOO_LARGE", `The agent sent more than the ${limits[limit]} bytes that limits.${limit} allows`);
}
