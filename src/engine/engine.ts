import { A2AError, taskNotFound } from "../protocol/errors.js";
import { isTerminal, stateName } from "../protocol/states.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { Owner } from "../store/contract.js";
import { type Job, runJob } from "./authority/background.js";
import type { StoredSubject } from "./authority/child-records.js";
import { endTask } from "./end-task.js";
import { Followers } from "./followers.js";
import { Intake } from "./intake.js";
import { Jobs } from "./jobs.js";
import { Leases } from "./leases.js";
import { Recovery } from "./recovery.js";
import type { EngineOptions, Runtime } from "./runtime.js";
import { Scheduler } from "./scheduler.js";
import { canceledError } from "./turn.js";
import { Watcher } from "./watcher.js";

/** How long an interrupted turn's last write may take. */
const LAST_WRITE_MS = 2000;

/** Runs one agent's tasks. It is the same for one process and for many: the store does all coordination. */
export class Engine {
  readonly runtime: Runtime;
  readonly intake: Intake;
  readonly #scheduler: Scheduler;
  readonly #recovery: Recovery;
  readonly #watcher: Watcher;

  constructor(options: EngineOptions) {
    const { agent, store, limits, log } = options;
    const leases = new Leases(store.tasks);
    const jobs = new Jobs<Job>(store.entries, agent, limits.leaseMs, (job, signal) => runJob(this, job, signal), log);
    this.runtime = { ...options, jobs, followers: new Followers(store.tasks, limits.streamBufferBytes) };
    this.#scheduler = new Scheduler(limits, ({ owner, row }) => leases.doubt({ owner, id: row.id, epoch: row.epoch }));
    this.intake = new Intake(this.runtime, this.#scheduler, leases);
    this.#recovery = new Recovery(this.runtime, this.#scheduler, leases);
    this.#watcher = new Watcher(this.runtime, this.#scheduler);
  }

  start(): Promise<void> {
    return this.#recovery.start();
  }

  /** True if this call ended the task, and so committed `audit`. False if it was canceled before. */
  async cancel(
    owner: Owner,
    id: string,
    audit: AuditRecord,
    enderFor: (skill: string) => StoredSubject,
  ): Promise<boolean> {
    for (;;) {
      const row = await this.runtime.store.tasks.find(owner, id);
      if (!row) throw taskNotFound(id);
      audit.session_id = row.contextId;
      if (row.state === "TASK_STATE_CANCELED") return false;
      if (isTerminal(row.state)) {
        const message = `The task is already ${stateName(row.state)}`;
        throw new A2AError("TASK_NOT_CANCELABLE", message, { metadata: { taskId: id, state: row.state } });
      }
      if (await endTask(this.runtime, owner, row, "TASK_STATE_CANCELED", undefined, audit, enderFor(row.skill))) {
        this.#scheduler.turnOf(row.key)?.lose(canceledError());
        return true;
      }
    }
  }

  /** Lets running turns finish for up to `graceMs`, interrupts the rest, then cuts the streams that are left. */
  async close(graceMs: number): Promise<void> {
    const scheduler = this.#scheduler;
    await scheduler.drain(graceMs);
    for (const turn of scheduler.turns()) turn.interrupt();
    await scheduler.drain(LAST_WRITE_MS);
    const reason = new A2AError("UNAVAILABLE", "The server is shutting down", { retryAfterSeconds: 1 });
    for (const turn of scheduler.turns()) turn.lose(reason);
    this.#watcher.stop();
    await this.#recovery.stop();
    await this.runtime.jobs.close();
    // Readers first take the events that were just committed.
    await new Promise(setImmediate);
    this.runtime.followers.close(reason);
  }
}
