import { hasCode } from "../protocol/errors.js";
import { storeUnavailable } from "./database.js";

const MAX_QUEUED_WRITES = 20_000;
const MAX_QUEUED_SIZE = 256 * 2 ** 20;
const MAX_BATCH_WRITES = 1000;
const MAX_BATCH_SIZE = 16 * 2 ** 20;

interface Queued<Write, Result> {
  write: Write;
  size: number;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/** All or nothing: gives one result for each write, or throws. */
type CommitBatch<Write, Result> = (writes: Write[]) => Result[] | Promise<Result[]>;

/** Gathers the writes of one turn of the event loop, and those made during a commit, into the next commit. */
export class GroupCommit<Write, Result> {
  readonly #commitBatch: CommitBatch<Write, Result>;
  readonly #queue: Queued<Write, Result>[] = [];
  #size = 0;
  #running: Promise<void> | undefined;
  #closed = false;

  constructor(commitBatch: CommitBatch<Write, Result>) {
    this.#commitBatch = commitBatch;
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
      await new Promise(setImmediate);
      await this.#commit(this.#take(MAX_BATCH_WRITES, MAX_BATCH_SIZE));
    } while (this.#queue.length > 0);
    this.#running = undefined;
  }

  #take(maxWrites: number, maxSize: number): Queued<Write, Result>[] {
    let count = 0;
    let size = 0;
    for (const queued of this.#queue) {
      size += queued.size;
      if (++count >= maxWrites || size >= maxSize) break;
    }
    this.#size -= size;
    return this.#queue.splice(0, count);
  }

  async #commit(batch: Queued<Write, Result>[]): Promise<void> {
    if (batch.length === 0) return;
    try {
      const results = await this.#commitBatch(batch.map(({ write }) => write));
      for (let i = 0; i < batch.length; i++) batch[i]?.resolve(results[i] as Result);
    } catch (error) {
      if (hasCode(error, "UNAVAILABLE")) {
        // Those behind would each wait out the same outage, and could commit on top of a write that was lost.
        for (const { reject } of [...batch, ...this.#take(Infinity, Infinity)]) reject(error);
      } else if (batch.length === 1) {
        batch[0]?.reject(error);
      } else {
        // One write is at fault. Halving finds it, and the others commit.
        await this.#commit(batch.slice(0, batch.length >> 1));
        await this.#commit(batch.slice(batch.length >> 1));
      }
    }
  }
}
