import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { digestOf } from "../protocol/digest.js";
import type { EntryStore } from "../store/entry-contract.js";

const SWEEP_SIZE = 100;
const MAX_RUNNING = 10_000;

/** Resolves when the job is done. After a rejection it runs again, on any replica. */
export type JobHandler<Job> = (job: Job, signal: AbortSignal) => Promise<void>;

/**
 * Work that must happen outside any turn, even if this process dies. A job's key starts with the time when it is
 * due, and a replica holds a job by moving it to a later key. So a job runs at least once, and must be idempotent.
 */
export class Jobs<Job> {
  readonly #entries: EntryStore;
  readonly #space: string;
  readonly #holdMs: number;
  readonly #handler: JobHandler<Job>;
  readonly #log: Logger;
  readonly #running = new Map<AbortController, Promise<void>>();
  #closed = false;

  constructor(entries: EntryStore, agent: string, holdMs: number, handler: JobHandler<Job>, log: Logger) {
    this.#entries = entries;
    this.#space = `jobs ${digestOf(agent)}`;
    this.#holdMs = holdMs;
    this.#handler = handler;
    this.#log = log;
  }

  async schedule(job: Job, dueAt: number): Promise<void> {
    await this.#entries.put(this.#space, keyAt(dueAt), JSON.stringify(job));
  }

  /** Resolves once the job is stored. It starts here at once. */
  async start(job: Job): Promise<void> {
    const [key, value] = [keyAt(Date.now() + this.#holdMs), JSON.stringify(job)];
    await this.#entries.put(this.#space, key, value);
    this.#run(key, value);
  }

  async sweep(): Promise<void> {
    while (!this.#closed && this.#running.size < MAX_RUNNING) {
      const listed = await this.#entries.list(this.#space, { limit: SWEEP_SIZE });
      const due = listed.filter(({ key }) => Number.parseInt(key, 10) <= Date.now());
      await Promise.all(due.map(async ({ key, value }) => this.#run(await this.#hold(key, value), value)));
      if (due.length < SWEEP_SIZE) return;
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const controller of this.#running.keys()) controller.abort();
    await Promise.all(this.#running.values());
  }

  /** Gives the job's new key. Of replicas that try at once, only the one that deletes the old key gets it. */
  async #hold(key: string, value: string): Promise<string | undefined> {
    const next = keyAt(Date.now() + this.#holdMs);
    await this.#entries.put(this.#space, next, value);
    if (await this.#entries.delete(this.#space, key)) return next;
    await this.#entries.delete(this.#space, next);
    return undefined;
  }

  #run(key: string | undefined, value: string): void {
    if (key === undefined || this.#closed) return;
    const controller = new AbortController();
    const running = this.#work(key, value, controller.signal)
      .catch((error) => controller.signal.aborted || this.#log.warn({ err: error }, "A job failed, and will run again"))
      .then(() => {
        controller.abort();
        this.#running.delete(controller);
      });
    this.#running.set(controller, running);
  }

  async #work(first: string, value: string, signal: AbortSignal): Promise<void> {
    const done = this.#handler(JSON.parse(value), signal).then(() => true);
    let key: string | undefined = first;
    while (key && !(await Promise.race([done, sleep(this.#holdMs / 2, false, { signal, ref: false })]))) {
      key = await this.#hold(key, value);
    }
    if (key) await this.#entries.delete(this.#space, key);
  }
}

function keyAt(time: number): string {
  return `${String(Math.ceil(time)).padStart(15, "0")} ${randomUUID()}`;
}
