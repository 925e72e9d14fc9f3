// A request for another owner's task takes the same steps here as one for a missing task. Whose task it was is looked
// up later, by the clock, so neither the answer nor its timing tells the two apart.

import type { AlertSink } from "../audit/alert.js";
import { describeOwner } from "../audit/owner-name.js";
import type { Caller } from "../identity/contract.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { Owner, Store } from "../store/contract.js";
import type { Hop } from "./hop.js";
import { identityOf, subjectOf, type Thresholds, Windows } from "./observer-rates.js";

const WINDOW_MS = 10 * 60_000;
/** Lookups that may wait. One caller has a share, so its flood cannot hide another's read. */
const QUEUED = { callers: 1000, each: 100 };

interface Asker {
  caller: Caller;
  audit: AuditRecord;
}

interface Miss extends Asker {
  owner: Owner;
}

/** Raises the alerts about callers that ask for what is not theirs. */
export class ProbeDetector {
  readonly #probes = new Windows(WINDOW_MS, () => ({ tasks: new Set<string>(), tenants: new Set<string>() }));
  /** By identity, then by task id. */
  #misses = new Map<string, Map<string, Miss>>();

  constructor(
    private readonly store: Store,
    private readonly thresholds: Thresholds,
    private readonly alert: AlertSink,
  ) {}

  /** For a request that was refused. */
  see({ caller, owner, error, audit, unknownTenant }: Hop): void {
    if (!caller) return;
    if (unknownTenant) this.#probed({ caller, audit }, "tenants", unknownTenant);
    const taskId = error?.metadata?.taskId ?? audit.task_id;
    if (error?.code !== "TASK_NOT_FOUND" || !owner || taskId === undefined) return;
    this.#probed({ caller, audit }, "tasks", taskId);
    const identity = identityOf(caller);
    const misses = this.#misses.get(identity) ?? new Map<string, Miss>();
    if (this.#misses.size < QUEUED.callers) this.#misses.set(identity, misses);
    if (misses.size < QUEUED.each) misses.set(taskId, { caller, owner, audit });
  }

  async classify(): Promise<void> {
    const queued = this.#misses;
    if (queued.size === 0) return;
    this.#misses = new Map();
    for (const misses of queued.values()) {
      for (const [taskId, miss] of misses) {
        const task = await this.store.overview.locate(taskId);
        if (task && task.owner.id !== miss.owner.id) this.#foreign(taskId, task.owner, miss);
      }
      // SQLite answers without yielding, and requests must not wait for the whole queue.
      await new Promise(setImmediate);
    }
  }

  #foreign(taskId: string, owner: Owner, { caller, audit, owner: asking }: Miss): void {
    const { method, callee: agent } = audit;
    const { issuer, tenant, name } = describeOwner(owner);
    // Where credentials name no tenant, each subject is one, whichever client it uses.
    const alike = issuer === caller.issuer && tenant === caller.tenant;
    if (alike && (tenant !== undefined || name === describeOwner(asking).name)) return;
    this.#probed({ caller, audit }, "tenants", tenant ?? name);
    const whose = tenant === undefined ? name : `${name} of ${tenant}`;
    this.alert({
      type: "cross_tenant_read",
      subject: subjectOf(caller),
      message: `${subjectOf(caller)} sent ${method} for a task that belongs to ${whose}, and was told it does not exist.`,
      action: "Task ids cannot be guessed. Find out how this one leaked, and revoke the caller if it was no mistake.",
      details: { agent, method, task_id: taskId, caller: audit.caller, owner: name },
    });
  }

  #probed({ caller, audit }: Asker, kind: "tasks" | "tenants", id: string): void {
    const seen = this.#probes.of(identityOf(caller))[kind];
    const threshold = kind === "tasks" ? this.thresholds.probedTasks : this.thresholds.probedTenants;
    if (seen.size >= threshold || seen.add(id.slice(0, 128)).size < threshold) return;
    this.alert({
      type: "task_probing",
      subject: subjectOf(caller),
      variant: kind,
      message: `${subjectOf(caller)} asked for ${threshold} different ${kind} that are not its own within ten minutes.`,
      action: "Read this caller's audit records. Revoke its credential, unless it is a client that holds stale ids.",
      details: { caller: audit.caller, issuer: caller.issuer, [kind]: [...seen].slice(0, 20) },
    });
  }
}
