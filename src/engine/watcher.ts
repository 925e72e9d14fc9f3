import type { Runtime } from "./runtime.js";
import type { Scheduler } from "./scheduler.js";
import { whyLost } from "./turn.js";

/** Notices what other processes did to the tasks that this one runs or follows. Hints make it quick, polling sure. */
export class Watcher {
  readonly #runtime: Runtime;
  readonly #scheduler: Scheduler;
  readonly #unlisten: () => void;
  #timer: NodeJS.Timeout | undefined;
  #hinted = new Set<number>();
  #checking = false;
  #stopped = false;

  constructor(runtime: Runtime, scheduler: Scheduler) {
    this.#runtime = runtime;
    this.#scheduler = scheduler;
    this.#unlisten = runtime.store.coordination.onChange((keys) => void this.#hint(keys));
    this.#schedulePoll();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
    this.#unlisten();
  }

  #schedulePoll(): void {
    if (this.#stopped) return;
    const poll = async (): Promise<void> => {
      const running = this.#scheduler.turns().map(({ row }) => row.key);
      await this.#check(new Set([...running, ...this.#runtime.followers.keys()]));
      this.#schedulePoll();
    };
    this.#timer = setTimeout(poll, this.#runtime.store.coordination.pollMs).unref();
  }

  async #hint(keys: readonly number[]): Promise<void> {
    for (const key of keys) if (this.#scheduler.turnOf(key) || this.#runtime.followers.has(key)) this.#hinted.add(key);
    if (this.#checking) return;
    this.#checking = true;
    while (this.#hinted.size > 0) {
      const hinted = this.#hinted;
      this.#hinted = new Set();
      await this.#check(hinted);
    }
    this.#checking = false;
  }

  async #check(keys: Set<number>): Promise<void> {
    if (keys.size === 0) return;
    try {
      for (const { key, seq, epoch } of await this.#runtime.store.coordination.positions([...keys])) {
        keys.delete(key);
        this.#update(key, seq, epoch);
      }
      for (const deleted of keys) this.#update(deleted, undefined, Number.POSITIVE_INFINITY);
    } catch (error) {
      this.#runtime.log.debug({ err: error }, "Tasks could not be polled");
    }
  }

  #update(key: number, seq: number | undefined, epoch: number): void {
    this.#runtime.followers.reached(key, seq);
    const turn = this.#scheduler.turnOf(key);
    // A turn that is over moves the epoch itself, as it releases the lease.
    if (turn && !turn.over && epoch > turn.row.epoch) void whyLost(turn).then((reason) => turn.lose(reason));
  }
}
