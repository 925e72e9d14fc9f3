import type { AuditRecord } from "../store/audit-contract.js";

const WINDOW_MS = 60_000;
/** This many alike refusals in a window get a record each. */
const SINGLY = 20;
const MAX_KINDS = 200;
const OTHER_CALLERS = "(others)";

interface Kind {
  /** Stands for the refusals that got no record of their own. */
  readonly summary: AuditRecord & { count: number };
  singly: number;
  endsAt: number;
}

/** Sums up refusals that cost their sender nothing, so that a flood adds one record a minute for each kind. */
export class Floods {
  readonly #kinds = new Map<string, Kind>();

  /** False if the record is to be stored by itself. */
  absorb(record: AuditRecord): boolean {
    const { ts, direction, callee, method, outcome, auth_scheme } = record;
    const rest = JSON.stringify([callee, method, outcome, auth_scheme]);
    let { caller, issuer, tenant } = record;
    let key = JSON.stringify([caller, issuer, tenant]) + rest;
    if (this.#kinds.size >= MAX_KINDS && !this.#kinds.has(key)) {
      [key, caller, issuer, tenant] = [rest, OTHER_CALLERS, undefined, undefined];
    }
    let kind = this.#kinds.get(key);
    if (!kind) {
      const summary = { ts, direction, caller, callee, method, outcome, auth_scheme, issuer, tenant, count: 0 };
      kind = { summary, singly: SINGLY, endsAt: Date.now() + WINDOW_MS };
      this.#kinds.set(key, kind);
    }
    if (kind.singly-- > 0) return false;
    kind.summary.count++;
    kind.summary.ts = ts;
    return true;
  }

  /** The summaries of the windows that end by `time`. A flood that goes on gets no more single records. */
  take(time: number): AuditRecord[] {
    const summaries: AuditRecord[] = [];
    for (const [key, kind] of this.#kinds) {
      if (kind.endsAt > time) continue;
      if (kind.summary.count === 0) this.#kinds.delete(key);
      else summaries.push({ ...kind.summary });
      kind.summary.count = 0;
      kind.endsAt = time + WINDOW_MS;
    }
    return summaries;
  }
}
