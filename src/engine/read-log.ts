// Reads a task for an answer. A long log is remembered, folded, as of the end of its last turn, so that a read costs
// only the events since then.

import { LRUCache } from "lru-cache";
import { countValues, weightOf } from "../net/json.js";
import { taskNotFound } from "../protocol/errors.js";
import { copyTask } from "../protocol/reducer.js";
import type { Task } from "../protocol/types.js";
import type { Owner, StoredEvent, StoredTask, TaskRow, TaskStore } from "../store/contract.js";
import { sizeOfEvents } from "../store/database.js";
import { foldTask, settles } from "./task-log.js";

/** A shorter log is folded faster than it is remembered. */
const LONG_EVENTS = 32;
const KEPT = { maxSize: 32 * 2 ** 20, ttl: 5 * 60_000, ttlAutopurge: true };

/** A task as of the status `last`. Nothing changes it once it is made. */
interface Fold {
  last: StoredEvent;
  task: Task;
  bytes: number;
  values: number;
}

type Folds = LRUCache<string, Fold>;

const foldsOfStore = new WeakMap<TaskStore, Folds>();

export class TaskLog {
  readonly row: TaskRow;
  /** The end of the log: at least the events from the `from` that it was read with. */
  readonly events: readonly StoredEvent[];
  readonly #known: Fold | undefined;
  readonly #folds: Folds;

  constructor({ row, events }: StoredTask, known: Fold | undefined, folds: Folds) {
    this.row = row;
    this.events = events;
    this.#known = known;
    this.#folds = folds;
  }

  /** Of the whole log. */
  get bytes(): number {
    return (this.#known?.bytes ?? 0) + sizeOfEvents(this.#between(this.#known, this.row.seq));
  }

  /** The task as of an event, from `from` on. It shares its messages and parts with other readers: change neither. */
  task(seq = this.row.seq): Task {
    const end = seq < LONG_EVENTS ? undefined : this.#between(this.#known, seq).findLast(settles);
    return this.#fold(end ? this.#remember(end) : this.#known, seq);
  }

  #between(fold: Fold | undefined, seq: number): readonly StoredEvent[] {
    const after = fold?.last.seq ?? 0;
    return this.events.filter((event) => event.seq > after && event.seq <= seq);
  }

  #fold(from: Fold | undefined, seq: number): Task {
    return foldTask(this.#between(from, seq), from && copyTask(from.task));
  }

  #remember(last: StoredEvent): Fold {
    const known = this.#known;
    const events = this.#between(known, last.seq);
    const bytes = (known?.bytes ?? 0) + sizeOfEvents(events);
    let values = known?.values ?? 0;
    // Streamed text only lengthens a string.
    for (const { kind, json, input = "" } of events) if (kind !== "text") values += countValues(json + input);
    const fold = { last, task: this.#fold(known, last.seq), bytes, values };
    this.#folds.set(this.row.id, fold, { size: weightOf(bytes, values) });
    return fold;
  }
}

/**
 * Throws TASK_NOT_FOUND. `from` is the earliest event as of which the task will be wanted. The store is always asked
 * for the row, so it alone decides whose task this is and whether it still exists.
 */
export async function readLog(
  tasks: TaskStore,
  owner: Owner,
  id: string,
  from = Number.POSITIVE_INFINITY,
): Promise<TaskLog> {
  const folds = foldsOfStore.getOrInsertComputed(tasks, newFolds);
  const kept = folds.get(id);
  const known = kept && kept.last.seq <= from ? kept : undefined;
  const stored = await tasks.read(owner, id, known && known.last.seq - 1);
  if (!stored) throw taskNotFound(id);
  // A status has its time, so a log that was written anew after a failover or a restore has another in that place.
  if (!known || known.last.json === stored.events[0]?.json) return new TaskLog(stored, known, folds);
  folds.delete(id);
  return readLog(tasks, owner, id, from);
}

function newFolds(): Folds {
  return new LRUCache(KEPT);
}
