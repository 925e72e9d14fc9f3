// Reads a task for an answer. A long log's last fold is remembered, so that a read costs only the events since then.

import { LRUCache } from "lru-cache";
import { countValues, weightOf } from "../net/json.js";
import { taskNotFound } from "../protocol/errors.js";
import { copyTask } from "../protocol/reducer.js";
import type { Task } from "../protocol/types.js";
import type { Owner, StoredEvent, StoredTask, TaskRow, TaskStore } from "../store/contract.js";
import { sizeOfEvents } from "../store/database.js";
import { foldTask } from "./task-log.js";

/** A shorter log is folded faster than it is remembered. */
const LONG_EVENTS = 32;
const KEPT = { maxSize: 32 * 2 ** 20, ttl: 5 * 60_000, ttlAutopurge: true };

/** A task as of the event `seq`. A log only grows, so this stays true whichever replica writes next. */
interface Fold {
  seq: number;
  task: Task;
  bytes: number;
  values: number;
}

type Folds = LRUCache<string, Fold>;

const foldsOfStore = new WeakMap<TaskStore, Folds>();

export class TaskLog {
  readonly row: TaskRow;
  /** The end of the log: at least the events after the `from` that it was read with. */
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
    return (this.#known?.bytes ?? 0) + sizeOfEvents(this.events);
  }

  /** The task as of an event, from `from` on. It shares its messages and parts with other readers: change neither. */
  task(seq = this.row.seq): Task {
    const known = this.#known;
    const events = this.events.slice(0, seq - (known?.seq ?? 0));
    const task = foldTask(events, known && copyTask(known.task));
    if (seq < LONG_EVENTS || events.length === 0) return task;
    const bytes = (known?.bytes ?? 0) + sizeOfEvents(events);
    let values = known?.values ?? 0;
    for (const { json, input = "" } of events) values += countValues(json) + countValues(input);
    this.#folds.set(this.row.id, { seq, task: copyTask(task), bytes, values }, { size: weightOf(bytes, values) });
    return task;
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
  const last = folds.get(id);
  const known = last && last.seq <= from ? last : undefined;
  const stored = await tasks.read(owner, id, known?.seq);
  if (!stored) throw taskNotFound(id);
  if (!known || known.seq <= stored.row.seq) return new TaskLog(stored, known, folds);
  // The database went back to an earlier state.
  folds.delete(id);
  return readLog(tasks, owner, id, from);
}

function newFolds(): Folds {
  return new LRUCache(KEPT);
}
