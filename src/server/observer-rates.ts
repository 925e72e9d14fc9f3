import { LRUCache } from "lru-cache";
import type { AlertSink } from "../audit/alert.js";
import type { Caller } from "../identity/contract.js";
import type { Hop } from "./hop.js";

/** docs/monitoring.md explains each of these. */
export const DEFAULT_THRESHOLDS = {
  authFailuresPerMinute: 20,
  authFailurePercent: 5,
  extendedCardsPerMinute: 20,
  probedTasks: 20,
  probedTenants: 3,
};

export type Thresholds = Readonly<typeof DEFAULT_THRESHOLDS>;

const MINUTE_MS = 60_000;

/** The throttle turns a failure into RATE_LIMITED before there is a caller. */
export function failedAuthentication({ error, caller }: Hop): boolean {
  return error?.code === "UNAUTHENTICATED" || (error?.code === "RATE_LIMITED" && !caller);
}

/** State for each key that lasts `ms` from its first use, so that a burst is never split by the clock. */
export class Windows<State extends object> {
  readonly #states: LRUCache<string, State>;

  constructor(
    ms: number,
    private readonly fresh: () => State,
  ) {
    this.#states = new LRUCache({ max: 10_000, ttl: ms, ttlResolution: 0 });
  }

  of(key: string): State {
    let state = this.#states.get(key);
    if (!state) {
      state = this.fresh();
      this.#states.set(key, state);
    }
    return state;
  }
}

/** Raises the two alerts that are about how often something happens. Each is raised once in a window. */
export class RateDetector {
  readonly #failures = new Windows(MINUTE_MS, () => ({
    requestsBefore: this.#requests - 1,
    count: 0,
    reasons: {} as Record<string, number>,
    raised: false,
  }));
  readonly #cards = new Windows(MINUTE_MS, () => ({ count: 0 }));
  #requests = 0;

  constructor(
    private readonly thresholds: Thresholds,
    private readonly alert: AlertSink,
  ) {}

  see(hop: Hop): void {
    this.#requests++;
    if (hop.error && failedAuthentication(hop)) this.#failure(hop);
    else if (hop.audit.method === "GetExtendedAgentCard") this.#extendedCard(hop);
  }

  #failure({ audit: { callee }, error }: Hop): void {
    const window = this.#failures.of(callee);
    const reason = error?.metadata?.reason ?? "unknown";
    window.reasons[reason] = (window.reasons[reason] ?? 0) + 1;
    const failures = ++window.count;
    const requests = this.#requests - window.requestsBefore;
    const { authFailuresPerMinute, authFailurePercent } = this.thresholds;
    if (window.raised || failures < authFailuresPerMinute || failures * 100 < requests * authFailurePercent) return;
    window.raised = true;
    this.alert({
      type: "auth_failure_rate",
      subject: callee,
      message: `${failures} of ${requests} requests failed authentication at ${callee} within a minute.`,
      action:
        "Read the reasons. Expired tokens or a wrong audience point to a client or an issuer that changed; " +
        'bad signatures and unknown keys point to guessing. The log\'s "Authentication failed" lines tell sources apart.',
      details: { reasons: { ...window.reasons } },
    });
  }

  #extendedCard({ audit, caller }: Hop): void {
    if (!caller) return;
    const count = ++this.#cards.of(identityOf(caller)).count;
    if (count !== this.thresholds.extendedCardsPerMinute) return;
    this.alert({
      type: "extended_card_volume",
      subject: subjectOf(caller),
      message: `${caller.name} asked for the extended card of ${audit.callee} ${count} times within a minute.`,
      action: "A client needs the card once a session. Have this one cache it, or revoke it if it is mapping skills.",
      details: { caller: audit.caller, issuer: caller.issuer },
    });
  }
}

/** Without the client, so that one person cannot stay under a threshold by using several. */
export function identityOf({ issuer, tenant, subject }: Caller): string {
  return JSON.stringify([issuer, tenant, subject]);
}

export function subjectOf({ name, tenant }: Caller): string {
  return tenant === undefined ? name : `${name} of ${tenant}`;
}
