import { A2AError } from "../protocol/errors.js";
import type { TaskStore } from "../store/contract.js";
import type { LogEvent } from "./task-log.js";

export interface Follower {
  readonly key: number;
  readonly seq: number;
  offer(events: readonly LogEvent[]): void;
  /** The store has events that were not offered. */
  catchUp(): void;
  close(reason?: Error): void;
}

/** Who in this process follows which task. */
export class Followers {
  readonly tasks: TaskStore;
  readonly bufferBytes: number;
  readonly #byTask = new Map<number, Set<Follower>>();
  #closed: Error | undefined;

  constructor(tasks: TaskStore, bufferBytes: number) {
    this.tasks = tasks;
    this.bufferBytes = bufferBytes;
  }

  add(follower: Follower): void {
    if (this.#closed) throw this.#closed;
    const followers = this.#byTask.get(follower.key);
    if (followers) followers.add(follower);
    else this.#byTask.set(follower.key, new Set([follower]));
  }

  remove(follower: Follower): void {
    const followers = this.#byTask.get(follower.key);
    if (followers?.delete(follower) && followers.size === 0) this.#byTask.delete(follower.key);
  }

  has(key: number): boolean {
    return this.#byTask.has(key);
  }

  keys(): Iterable<number> {
    return this.#byTask.keys();
  }

  /** Only committed events are published. */
  publish(key: number, events: readonly LogEvent[]): void {
    const followers = this.#byTask.get(key);
    if (followers) for (const follower of followers) follower.offer(events);
  }

  /** Where the store says that a task's log ends. Undefined means that the task was deleted. */
  reached(key: number, seq: number | undefined): void {
    for (const follower of this.#byTask.get(key) ?? []) {
      if (seq === undefined) follower.close(new A2AError("TASK_NOT_FOUND", "Task not found"));
      else if (seq > follower.seq) follower.catchUp();
    }
  }

  close(reason: Error): void {
    this.#closed = reason;
    for (const followers of this.#byTask.values()) for (const follower of followers) follower.close(reason);
  }
}
