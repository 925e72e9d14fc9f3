/** docs/push.md explains each of these. */
export const DEFAULT_PUSH_LIMITS = {
  configsPerTask: 10,
  /** How many of one owner's webhooks may have events waiting before it can register no more. */
  backlogPerOwner: 50_000,
  timeoutMs: 15_000,
  /** Failures in a row after which a webhook is given up: about a day, with the default waits. */
  attempts: 200,
  firstRetryMs: 500,
  maxRetryMs: 10 * 60_000,
  /** Webhooks that this process serves at once. */
  concurrency: 4_096,
  /** A dead replica's deliveries are taken over this long after its last sign of life. */
  claimMs: 6_000,
};

export type PushLimits = Readonly<typeof DEFAULT_PUSH_LIMITS>;

/** Doubles with each failure, and is cut by up to half at random so that webhooks that failed together spread out. */
export function retryDelay(failures: number, limits: PushLimits, retryAfterMs = 0): number {
  const backOff = Math.min(limits.firstRetryMs * 2 ** (failures - 1), limits.maxRetryMs);
  return Math.ceil(Math.max(backOff * (1 - Math.random() / 2), Math.min(retryAfterMs, limits.maxRetryMs)));
}
