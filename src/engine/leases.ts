import { randomUUID } from "node:crypto";
import { isSettled } from "../protocol/states.js";
import type { Creation, NewTask, OwnedTask, Owner, TaskChange, TaskRow, TaskStore } from "../store/contract.js";

const LEASE_RECORD = "lease";
const MAX_DOUBTS = 10_000;

/** A lease that this process may hold with no turn behind it. */
interface Doubt {
  owner: Owner;
  id: string;
  epoch: number;
  /** Tells our `take` from another replica's that reached the same epoch. */
  token?: string;
}

/**
 * Takes leases. A commit that was reported as failed may still have happened, and no other replica would ever
 * take such a task from a live process. So each failure is remembered until the store can say which it was.
 */
export class Leases {
  readonly #tasks: TaskStore;
  readonly #doubts = new Set<Doubt>();

  constructor(tasks: TaskStore) {
    this.#tasks = tasks;
  }

  create(owner: Owner, task: NewTask): Promise<Creation> {
    return this.#tasks.create(owner, task).catch((error) => {
      this.doubt({ owner, id: task.id, epoch: 1 });
      throw error;
    });
  }

  /** Gives the row under its new lease, or undefined if the task changed since `row` was read. */
  async take(owner: Owner, row: TaskRow, change: Omit<TaskChange, "key" | "epoch">): Promise<TaskRow | undefined> {
    const token = randomUUID();
    const records = new Map(change.records).set(LEASE_RECORD, token);
    const epoch = row.epoch + 1;
    try {
      const seq = await this.#tasks.change(owner, {
        ...change,
        key: row.key,
        epoch: row.epoch,
        lease: "take",
        records,
      });
      return seq === undefined ? undefined : { ...row, ...change.set, seq, epoch };
    } catch (error) {
      this.doubt({ owner, id: row.id, epoch, token });
      throw error;
    }
  }

  /** The first failures of an outage are the doubtful ones, so at the bound it is the later ones that are dropped. */
  doubt(doubt: Doubt): void {
    if (this.#doubts.size < MAX_DOUBTS) this.#doubts.add(doubt);
  }

  /** Hands each task that turns out to be leased here to `recover`, which says whether it dealt with it. */
  async resolveDoubts(recover: (task: OwnedTask) => Promise<boolean>): Promise<void> {
    for (const doubt of [...this.#doubts]) {
      const { owner, id, epoch, token } = doubt;
      const row = await this.#tasks.find(owner, id);
      const held = row?.epoch === epoch && !isSettled(row.state);
      const ours = held && (!token || (await this.#tasks.records(owner, row.key)).get(LEASE_RECORD) === token);
      if (!ours || (await recover({ owner, row }))) this.#doubts.delete(doubt);
    }
  }
}
