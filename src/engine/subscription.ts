import type { TaskState } from "../protocol/types.js";
import type { Owner } from "../store/contract.js";
import type { EventBatch, EventStream, StreamEvent } from "./event-stream.js";
import type { Follower, Followers } from "./followers.js";
import { type LogEvent, replyOf, stateOf } from "./task-log.js";

export interface SubscriptionStart {
  owner: Owner;
  key: number;
  id: string;
  /** The task as of the event `seq`. */
  snapshot: Required<StreamEvent>;
  /** The task may yet be a plain reply, so the snapshot waits for the next event. */
  hidden: boolean;
  /** No event can have been committed since the snapshot. */
  current: boolean;
  endsAt: (state: TaskState) => boolean;
}

/**
 * Follows one task's log by sequence number. Events of this process are handed over in memory. After a gap, an
 * overflow or a write by another process they are read from the store, so a reader never misses or repeats one.
 */
export class Subscription implements EventStream, Follower {
  readonly key: number;
  /** The number of the last event that was queued. */
  seq: number;
  readonly #followers: Followers;
  readonly #owner: Owner;
  readonly #id: string;
  readonly #endsAt: (state: TaskState) => boolean;
  readonly #hidden: boolean;
  #snapshot: StreamEvent | undefined;
  #queue: LogEvent[] = [];
  #queuedBytes = 0;
  /** The store may hold events after `seq`. */
  #behind: boolean;
  #wake: (() => void) | undefined;
  #closed = false;
  #reason: Error | undefined;

  constructor(followers: Followers, start: SubscriptionStart) {
    this.key = start.key;
    this.seq = start.snapshot.seq;
    this.#followers = followers;
    this.#owner = start.owner;
    this.#id = start.id;
    this.#endsAt = start.endsAt;
    this.#hidden = start.hidden;
    this.#snapshot = start.snapshot;
    this.#behind = !start.current;
    followers.add(this);
  }

  offer(events: readonly LogEvent[]): void {
    for (const event of events) {
      if (event.seq <= this.seq) continue;
      if (event.seq > this.seq + 1 || this.#queuedBytes >= this.#followers.bufferBytes) {
        this.#behind = true;
        break;
      }
      this.#queue.push(event);
      this.#queuedBytes += event.json.length;
      this.seq = event.seq;
    }
    this.#wake?.();
  }

  catchUp(): void {
    this.#behind = true;
    this.#wake?.();
  }

  async next(): Promise<EventBatch | undefined> {
    try {
      while (!this.#closed) {
        if (this.#snapshot && (!this.#hidden || this.#queue.length > 0)) return await this.#open(this.#snapshot);
        if (this.#queue.length > 0) return this.#take([]);
        await (this.#behind ? this.#read() : new Promise<void>((resolve) => (this.#wake = resolve)));
      }
    } catch (error) {
      this.close(error as Error);
    }
    if (this.#reason) throw this.#reason;
    return undefined;
  }

  close(reason?: Error): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#reason = reason;
    this.#queue = [];
    this.#followers.remove(this);
    this.#wake?.();
  }

  async #open(snapshot: StreamEvent): Promise<EventBatch> {
    this.#snapshot = undefined;
    const first = this.#queue[0];
    const mayBeReply = this.#hidden && first && stateOf(first) === "TASK_STATE_COMPLETED";
    if (mayBeReply && (await this.#followers.tasks.find(this.#owner, this.#id))?.hidden) {
      this.close();
      return {
        events: [{ json: JSON.stringify({ message: replyOf(JSON.parse(first.json).statusUpdate) }) }],
        final: true,
      };
    }
    return this.#take([snapshot]);
  }

  #take(events: StreamEvent[]): EventBatch {
    const queue = this.#queue;
    this.#queue = [];
    this.#queuedBytes = 0;
    for (const event of queue) {
      events.push(event);
      const state = stateOf(event);
      if (state && this.#endsAt(state)) {
        this.close();
        return { events, final: true };
      }
    }
    return { events, final: false };
  }

  async #read(): Promise<void> {
    this.#behind = false;
    const { tasks, bufferBytes } = this.#followers;
    const events = await tasks.events(this.#owner, this.key, this.seq, bufferBytes);
    this.offer(events);
    if (events.length > 0) this.#behind = true;
  }
}

/** A stream that has only one thing to say. */
export function singleEvent(event: StreamEvent): EventStream {
  let batch: EventBatch | undefined = { events: [event], final: true };
  const close = (): void => {
    batch = undefined;
  };
  return { next: () => Promise.resolve(batch).finally(close), close };
}
