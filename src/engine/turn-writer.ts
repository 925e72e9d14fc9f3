import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "../protocol/errors.js";
import type { NewEvent, Owner, TaskChange, TaskRow, TaskStore } from "../store/contract.js";
import type { LogEvent, StatusChange } from "./task-log.js";

/** A handler that is this far ahead of the store waits. */
const HIGH_WATER_BYTES = 256 * 1024;
const RETRY_MS = { first: 100, most: 2000 };

export interface WriterListener {
  committed(events: readonly LogEvent[]): void;
  /** The store is away. The writer keeps trying. */
  stalled(error: Error): void;
  /** The last write is committed, or the lease is gone. Nothing more will be written. */
  stopped(released: boolean, error?: unknown): void;
}

/**
 * The one writer of a task during a turn. It gathers what a handler writes and commits it in order, one change at a
 * time, each fenced by the lease's epoch.
 */
export class TurnWriter {
  /** The row as of the last commit. */
  readonly row: TaskRow;
  readonly #tasks: TaskStore;
  readonly #owner: Owner;
  readonly #listener: WriterListener;
  #events: NewEvent[] = [];
  #set: TaskChange["set"];
  #records: Map<string, string | null> | undefined;
  #bytes = 0;
  #revealed = false;
  #releasing = false;
  #clearRecords = false;
  #busy = false;
  #stopped = false;
  /** Resolves when what is gathered now has been committed, or never will be. */
  #gathered: PromiseWithResolvers<void> | undefined;

  constructor(tasks: TaskStore, owner: Owner, row: TaskRow, listener: WriterListener) {
    this.#tasks = tasks;
    this.#owner = owner;
    this.row = row;
    this.#listener = listener;
  }

  /** Whether callers have yet to learn of the task, counting what is not committed. */
  get #hidden(): boolean {
    return this.row.hidden && this.row.seq === 1 && !this.#revealed;
  }

  get stopped(): boolean {
    return this.#stopped;
  }

  get backedUp(): boolean {
    return this.#bytes >= HIGH_WATER_BYTES;
  }

  append(event: NewEvent): void {
    if (this.#hidden) {
      this.#revealed = true;
      this.set({ hidden: false });
    }
    this.#push(event);
  }

  /** Changes an event that has not left for the store. False if it has. */
  amend(event: NewEvent, edit: (json: string) => string): boolean {
    if (this.#events.lastIndexOf(event) === -1) return false;
    event.json = edit(event.json);
    return true;
  }

  set(fields: StatusChange["set"]): void {
    this.#set = this.#set ? { ...this.#set, ...fields } : fields;
    this.#schedule();
  }

  record(name: string, value: string | null): void {
    this.#records ??= new Map();
    this.#records.set(name, value);
    this.#schedule();
  }

  /** Ends the turn with a status, and gives the lease up. With `asReply` a hidden task stays hidden. */
  release({ event, set }: StatusChange, asReply: boolean, clearRecords: boolean): void {
    if (asReply) this.#push(event);
    else this.append(event);
    this.set(set);
    this.#releasing = true;
    this.#clearRecords = clearRecords;
    if (clearRecords) this.#records = undefined;
  }

  /** Waits for the commit of all that was written so far. It also resolves when the writer stops. */
  flushed(): Promise<void> {
    if (this.#stopped) return Promise.resolve();
    if (!this.#gathered) {
      this.#gathered = Promise.withResolvers();
      this.#schedule();
    }
    return this.#gathered.promise;
  }

  stop(released = false, error?: unknown): void {
    if (this.#stopped) return;
    this.#stopped = true;
    this.#events = [];
    this.#listener.stopped(released, error);
    this.#gathered?.resolve();
  }

  #push(event: NewEvent): void {
    this.#events.push(event);
    this.#bytes += event.json.length;
    this.#schedule();
  }

  /** The next tick comes after the handler's pending promises, so a burst of writes and its end share a commit. */
  #schedule(): void {
    if (this.#busy || this.#stopped) return;
    this.#busy = true;
    process.nextTick(TurnWriter.#start, this);
  }

  static #start(writer: TurnWriter): void {
    writer.#flush().catch((error) => writer.stop(false, error));
  }

  async #flush(): Promise<void> {
    const { row } = this;
    const events = this.#events as LogEvent[];
    const lease = this.#releasing ? "release" : undefined;
    const gathered = this.#gathered;
    const change: TaskChange = {
      key: row.key,
      epoch: row.epoch,
      seq: row.seq,
      lease,
      events,
      set: this.#set,
      records: this.#records,
      clearRecords: this.#clearRecords,
    };
    this.#events = [];
    this.#bytes = 0;
    this.#set = this.#records = this.#gathered = undefined;
    try {
      const empty = events.length === 0 && !change.set && !change.records;
      if (!empty && !(await this.#commit(change))) return this.stop();
      for (const event of events) event.seq = ++row.seq;
      Object.assign(row, change.set);
      this.#listener.committed(events);
      if (lease) return this.stop(true);
    } finally {
      gathered?.resolve();
    }
    this.#busy = false;
    if (this.#events.length > 0 || this.#set || this.#records || this.#gathered) this.#schedule();
  }

  /** False when the lease is gone. A failed commit may still have happened, so `seq` keeps a retry from repeating it. */
  async #commit(change: TaskChange): Promise<boolean> {
    for (let failures = 0; !this.#stopped; failures++) {
      try {
        if ((await this.#tasks.change(this.#owner, change)) !== undefined) return true;
        const row = failures > 0 ? await this.#tasks.find(this.#owner, this.row.id) : undefined;
        return row?.epoch === change.epoch && row.seq === this.row.seq + change.events.length;
      } catch (error) {
        if (!hasCode(error, "UNAVAILABLE")) throw error;
        if (failures === 2) this.#listener.stalled(error);
        await sleep(Math.min(RETRY_MS.first * 2 ** failures, RETRY_MS.most), undefined, { ref: false });
      }
    }
    return false;
  }
}
