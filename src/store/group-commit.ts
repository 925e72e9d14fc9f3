import { hasCode } from "../protocol/errors.js";
import { storeUnavailable } from "./database.js";

const MAX_QUEUED_WRITES = 20_000;
const MAX_QUEUED_SIZE = 256 * 2 ** 20;
const MAX_BATCH_WRITES = 256;
const MAX_BATCH_SIZE = 16 * 2 ** 20;

interface Queued<Write, Result> {
  write: Write;
  size: number;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/** All or nothing: gives one result for each write, or throws. */
type CommitBatch<Write, Result> = (writes: Write[]) => Result[] | Promise<Result[]>;

interface Options<Write> {
  /** Two writes with a subject in common never share a commit, and keep their order. */
  subjectsOf?: (write: Write) => unknown[];
  /** For how many turns of the event loop a commit may wait, while each of them brings more writes. */
  gatherTurns?: number;
}

/** Gathers the writes of one turn of the event loop, and those made during a commit, into the next commit. */
export class GroupCommit<Write, Result> {
  readonly #commitBatch: CommitBatch<Write, Result>;
  readonly #options: Options<Write>;
  #queue: Queued<Write, Result>[] = [];
  #size = 0;
  #running: Promise<void> | undefined;
  #closed = false;

  constructor(commitBatch: CommitBatch<Write, Result>, options: Options<Write> = {}) {
    this.#commitBatch = commitBatch;
    this.#options = options;
  }

  add(write: Write, size: number): Promise<Result> {
    if (this.#closed) return Promise.reject(storeUnavailable(new Error("The store is closed")));
    if (this.#queue.length >= MAX_QUEUED_WRITES || this.#size >= MAX_QUEUED_SIZE) {
      return Promise.reject(storeUnavailable(new Error("Too many writes are waiting for the database")));
    }
    this.#running ??= this.#run();
    this.#size += size;
    return new Promise((resolve, reject) => this.#queue.push({ write, size, resolve, reject }));
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#running;
  }

  async #run(): Promise<void> {
    do {
      await this.#gather();
      await this.#commit(this.#take());
    } while (this.#queue.length > 0);
    this.#running = undefined;
  }

  async #gather(): Promise<void> {
    const { gatherTurns = 1 } = this.#options;
    // A lone write waits for no others.
    for (let turn = 0, seen = 1; turn < gatherTurns; turn++) {
      await new Promise(setImmediate);
      if (this.#queue.length <= seen || this.#queue.length >= MAX_BATCH_WRITES) return;
      seen = this.#queue.length;
    }
  }

  #take(): Queued<Write, Result>[] {
    const batch: Queued<Write, Result>[] = [];
    const seen = new Set<unknown>();
    let size = 0;
    this.#queue = this.#queue.filter((queued) => {
      if (batch.length >= MAX_BATCH_WRITES || size >= MAX_BATCH_SIZE) return true;
      const subjects = this.#options.subjectsOf?.(queued.write);
      if (subjects) {
        const known = seen.size;
        for (const subject of subjects) seen.add(subject);
        if (seen.size < known + subjects.length) return true;
      }
      batch.push(queued);
      size += queued.size;
      return false;
    });
    this.#size -= size;
    return batch;
  }

  async #commit(batch: Queued<Write, Result>[]): Promise<void> {
    try {
      await this.#commitOrSplit(batch);
    } catch (error) {
      // Those behind would each wait out the same outage, and could commit on top of a write that was lost.
      for (const { reject } of [...batch, ...this.#queue.splice(0)]) reject(error);
      this.#size = 0;
    }
  }

  async #commitOrSplit(batch: Queued<Write, Result>[]): Promise<void> {
    try {
      const results = await this.#commitBatch(batch.map(({ write }) => write));
      for (let i = 0; i < batch.length; i++) batch[i]?.resolve(results[i] as Result);
    } catch (error) {
      if (hasCode(error, "UNAVAILABLE")) throw error;
      if (batch.length <= 1) return batch[0]?.reject(error);
      // One write is at fault. Halving finds it, and the others commit.
      await this.#commitOrSplit(batch.slice(0, batch.length >> 1));
      await this.#commitOrSplit(batch.slice(batch.length >> 1));
    }
  }
}
