import { isPaused } from "../protocol/states.js";
import type { NewEvent, OwnedTask, StoredEvent, TaskRow } from "../store/contract.js";
import { artifactEvent } from "./artifact-writer.js";
import { endTask } from "./end-task.js";
import type { Leases } from "./leases.js";
import type { Runtime } from "./runtime.js";
import type { Scheduler, Slot } from "./scheduler.js";
import { stateOf } from "./task-log.js";
import { Turn } from "./turn.js";
import { storedInput } from "./turn-input.js";

const SWEEP_SIZE = 500;

/** Keeps this process's leases alive, and resumes or fails the tasks of processes that died. */
export class Recovery {
  readonly #runtime: Runtime;
  readonly #scheduler: Scheduler;
  readonly #leases: Leases;
  #timer: NodeJS.Timeout | undefined;
  #sweep: Promise<void> | undefined;
  /** After an outage every lease looks expired, so the other replicas first get time to renew theirs. */
  #quietUntil = 0;

  constructor(runtime: Runtime, scheduler: Scheduler, leases: Leases) {
    this.#runtime = runtime;
    this.#scheduler = scheduler;
    this.#leases = leases;
  }

  async start(): Promise<void> {
    const { store, limits } = this.#runtime;
    await store.coordination.renew(limits.leaseMs);
    this.#timer = setInterval(() => void this.#tick(), limits.leaseMs / 5).unref();
    this.#startSweep();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.#sweep;
  }

  async #tick(): Promise<void> {
    const { store, limits, log } = this.#runtime;
    try {
      await store.coordination.renew(limits.leaseMs);
      if (Date.now() >= this.#quietUntil) this.#startSweep();
    } catch (error) {
      this.#quietUntil = Date.now() + limits.leaseMs / 2;
      log.warn({ err: error }, "Leases could not be renewed");
    }
  }

  #startSweep(): void {
    if (this.#scheduler.draining) return;
    this.#sweep ??= this.#recoverAll()
      .catch((error) => this.#runtime.log.warn({ err: error }, "Interrupted tasks could not be recovered yet"))
      .finally(() => {
        this.#sweep = undefined;
      });
  }

  async #recoverAll(): Promise<void> {
    const { store, agent } = this.#runtime;
    await this.#leases.resolveDoubts((task) => this.#recover(task));
    for (let more = true; more && !this.#scheduler.draining;) {
      const tasks = await store.coordination.abandoned(agent, SWEEP_SIZE);
      const recovered = await Promise.all(tasks.map((task) => this.#recover(task)));
      more = tasks.length === SWEEP_SIZE && recovered.includes(true);
    }
    await this.#runtime.jobs.sweep();
  }

  /** False if there is no room for the task now. */
  async #recover(task: OwnedTask): Promise<boolean> {
    const { owner, row } = task;
    const { store, skills, limits, log } = this.#runtime;
    const skill = skills.get(row.skill);
    if (!skill)
      return this.#fail(task, `The task was interrupted, and the agent no longer has the skill "${row.skill}".`);
    const records = await store.tasks.records(owner, row.key);
    const input = storedInput(records);
    if (!input || (row.attempt > 0 && !skill.resumable)) {
      return this.#fail(task, "The task was interrupted when its server stopped, and this skill cannot be resumed.");
    }
    if (row.attempt >= limits.attempts) {
      return this.#fail(task, `The task was interrupted ${row.attempt} times, and was not started again.`);
    }
    const startsOver = row.attempt > 0 && !skill.relays;
    const events = startsOver ? blankUnfinished(row, (await store.tasks.read(owner, row.id))?.events ?? []) : [];
    let slot: Slot;
    try {
      slot = this.#scheduler.reserve(owner);
    } catch {
      return false;
    }
    let taken: TaskRow | undefined;
    try {
      taken = await this.#leases.take(owner, row, { events });
    } finally {
      if (!taken) slot.release();
    }
    if (!taken) return true;
    log.info({ taskId: row.id, attempt: row.attempt + 1 }, "Resuming an interrupted task");
    this.#runtime.followers.reached(row.key, taken.seq);
    const start = { owner, row: taken, skill, input, records, slot, counted: false };
    this.#scheduler.enter(slot, new Turn(this.#runtime, start));
    return true;
  }

  async #fail({ owner, row }: OwnedTask, text: string): Promise<true> {
    if (await endTask(this.#runtime, owner, row, "TASK_STATE_FAILED", { parts: [{ text }] })) {
      this.#runtime.log.warn({ taskId: row.id }, text);
    }
    return true;
  }
}

/** Empties each artifact that the interrupted run left half-written, which also tells its readers to start over. */
function blankUnfinished(row: TaskRow, log: StoredEvent[]): NewEvent[] {
  const unfinished = new Map<string, string | undefined>();
  for (const event of log) {
    const state = stateOf(event);
    if (state && isPaused(state)) unfinished.clear();
    if (event.kind !== "artifact" && event.kind !== "text") continue;
    const { artifact, append, lastChunk } = JSON.parse(event.json).artifactUpdate;
    if (lastChunk) unfinished.delete(artifact.artifactId);
    else if (!append) unfinished.set(artifact.artifactId, artifact.name);
  }
  return [...unfinished].map(([artifactId, name]) =>
    artifactEvent(row, { artifact: { artifactId, name, parts: [{ text: "" }] } }),
  );
}
