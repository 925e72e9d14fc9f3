import { randomUUID } from "node:crypto";
import { traceTurn } from "../audit/tracing.js";
import { whileHolding } from "../delegation/passthrough.js";
import { A2AError, hasCode } from "../protocol/errors.js";
import { isTerminal } from "../protocol/states.js";
import type { NewEvent, Owner, TaskRow } from "../store/contract.js";
import type { ChunkSink } from "./artifact-writer.js";
import { cancelOpenChildren } from "./authority/child-records.js";
import { failure, Outcome } from "./outcome.js";
import type { Runnable, Runtime } from "./runtime.js";
import type { Slot } from "./scheduler.js";
import { type LogEvent, type StatusContent, statusChange } from "./task-log.js";
import { INPUT_RECORD, type TurnInput } from "./turn-input.js";
import { TurnWriter, type WriterListener } from "./turn-writer.js";

export interface TurnStart {
  owner: Owner;
  /** As committed with the lease. */
  row: TaskRow;
  skill: Runnable;
  input: TurnInput;
  records: Map<string, string>;
  slot: Slot;
  /** The row's `attempt` already counts this run of the handler. */
  counted: boolean;
  /** The header that the message came with, so that the client can refuse to send it on. */
  authorization?: string;
}

/** Someone who waits for the turn. `events` is the whole log after its first event, if this turn wrote it. */
export interface TurnWaiter {
  resolve(events: LogEvent[] | undefined): void;
  reject(error: Error): void;
}

const RESOLVED = Promise.resolve();
const CHILD_REJECTED = new Outcome("TASK_STATE_REJECTED", {
  parts: [{ text: "Another agent's task, which this one needs, was rejected or declined." }],
});
const ENDED = new Error("The turn has ended");

/** One run of a handler under one lease. The first ending wins: its own, a cancel, the deadline or a lost lease. */
export class Turn implements ChunkSink, WriterListener {
  readonly runtime: Runtime;
  readonly owner: Owner;
  readonly row: TaskRow;
  readonly skill: Runnable;
  readonly input: TurnInput;
  /** The task's records, with this turn's changes. */
  readonly records: Map<string, string>;
  readonly #slot: Slot;
  readonly #writer: TurnWriter;
  readonly #counted: boolean;
  readonly #authorization: string | undefined;
  #started = false;
  #reason: Error | undefined;
  #controller: AbortController | undefined;
  #deadline: NodeJS.Timeout | undefined;
  #waiter: TurnWaiter | undefined;
  #written: LogEvent[] | undefined;
  #onStopped: (() => void) | undefined;

  constructor(runtime: Runtime, start: TurnStart) {
    this.runtime = runtime;
    this.owner = start.owner;
    this.row = start.row;
    this.skill = start.skill;
    this.input = start.input;
    this.records = start.records;
    this.#slot = start.slot;
    this.#counted = start.counted;
    this.#authorization = start.authorization;
    this.#writer = new TurnWriter(runtime.store.tasks, start.owner, start.row, this);
  }

  get over(): boolean {
    return this.#reason !== undefined;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#reason) this.#controller.abort(this.#reason);
    return this.#controller.signal;
  }

  notify(waiter: TurnWaiter): void {
    if (this.#writer.stopped) waiter.resolve(undefined);
    this.#waiter = waiter;
    if (this.row.seq === 1) this.#written = [];
  }

  /** Calls `listener` once the turn has left this process. */
  whenStopped(listener: () => void): void {
    if (this.#writer.stopped) listener();
    else this.#onStopped = listener;
  }

  async run(): Promise<void> {
    try {
      if (!this.#counted) await this.#countAttempt();
      if (this.over) return;
      this.#started = true;
      this.#deadline = setTimeout(Turn.#expire, this.skill.turnMs ?? this.runtime.limits.turnMs, this);
      const handle = (): Promise<Outcome> => whileHolding(this.#authorization, () => this.skill.run(this));
      this.finish(await traceTurn(this.input.trace, this.row, handle));
    } catch (error) {
      if (this.over) return;
      if (hasCode(error, "TASK_REJECTED")) return this.finish(CHILD_REJECTED);
      const errorId = randomUUID();
      this.runtime.log.error({ err: error, errorId, taskId: this.row.id, skill: this.skill.id }, "The handler failed");
      this.finish(failure(`The agent failed. Its log has the details under the error id ${errorId}.`));
    }
  }

  write(event: NewEvent): Promise<void> {
    if (this.over || this.#writer.stopped) return quiet(Promise.reject(this.#reason ?? ENDED));
    this.#writer.append(event);
    return this.#writer.backedUp ? this.#writer.flushed() : RESOLVED;
  }

  amend(event: NewEvent, edit: (json: string) => string): boolean {
    return this.#writer.amend(event, edit);
  }

  progress(content: StatusContent): Promise<void> {
    const { event, set } = statusChange(this.row, "TASK_STATE_WORKING", content);
    if (!this.over) this.#writer.set(set);
    return this.write(event);
  }

  /** Sets a record with the next commit. Null deletes it. */
  record(name: string, value: string | null): void {
    if (this.over || (value === null && !this.records.has(name))) return;
    if (value === null) this.records.delete(name);
    else this.records.set(name, value);
    this.#writer.record(name, value);
  }

  save(name: string, value: string | null): Promise<void> {
    this.record(name, value);
    return this.commit();
  }

  /** Resolves once all that was written is committed, and this turn still holds the lease. */
  async commit(): Promise<void> {
    await this.#writer.flushed();
    if (this.over || this.#writer.stopped) throw this.#reason ?? ENDED;
  }

  /** After the turn is over: resolves when its last write is committed, or never will be. */
  stoppedWriting(): Promise<void> {
    return this.#writer.flushed();
  }

  finish({ state, content, kind, record }: Outcome, reason = ENDED): void {
    if (this.over) return;
    const status = statusChange(this.row, state, content);
    // Only a task that is still on its first lease can be known to have no records.
    const clearRecords = isTerminal(state) && (this.records.size > 0 || this.row.epoch > 1);
    if (clearRecords) {
      cancelOpenChildren(this.runtime, this.owner, this.row, this.records)?.catch((err) =>
        this.runtime.log.warn({ err, taskId: this.row.id }, "Child tasks could not be canceled"),
      );
    }
    if (record) this.record(...record);
    this.record(INPUT_RECORD, kind === "suspend" ? JSON.stringify(this.input) : null);
    this.#writer.release(status, kind === "reply", clearRecords);
    this.#abort(reason);
  }

  /** Fails the task whatever the handler does next. */
  fail(text: string): never {
    this.finish(failure(text));
    throw this.#reason;
  }

  /** The task is no longer this turn's to write. */
  lose(reason: Error): void {
    this.#abort(reason);
    this.#writer.stop();
  }

  /** The server is stopping. A turn that can run again is left to the next process. */
  interrupt(): void {
    const reason = new A2AError("UNAVAILABLE", "The server is shutting down");
    if (this.over) return;
    if (this.skill.resumable || !this.#started) this.lose(reason);
    else this.finish(failure("The server stopped before the task finished, and this skill cannot be resumed."), reason);
  }

  committed(events: readonly LogEvent[]): void {
    if (this.#written) for (const event of events) this.#written.push(event);
    this.runtime.followers.publish(this.row.key, events);
  }

  stalled(error: Error): void {
    this.#waiter?.reject(error);
    this.#waiter = this.#written = undefined;
  }

  stopped(released: boolean, error?: unknown): void {
    if (error) this.runtime.log.error({ err: error, taskId: this.row.id }, "A turn could not be stored");
    if (released) this.runtime.observer.taskSettled(this.runtime.agent, this.row.state);
    this.#slot.release(error !== undefined);
    this.#onStopped?.();
    this.#waiter?.resolve(released ? this.#written : undefined);
    if (!this.over) void whyLost(this).then((reason) => this.#abort(reason));
  }

  /** A handler starts only after the store has counted the attempt. */
  async #countAttempt(): Promise<void> {
    if (this.row.state === "TASK_STATE_SUBMITTED") void this.progress({});
    this.#writer.set({ attempt: this.row.attempt + 1 });
    await this.#writer.flushed();
    if (this.#writer.stopped) this.#abort(ENDED);
  }

  #abort(reason: Error): void {
    if (this.over) return;
    this.#reason = reason;
    clearTimeout(this.#deadline);
    this.#controller?.abort(reason);
  }

  static #expire(turn: Turn): void {
    const text = `The turn passed its deadline of ${turn.skill.turnMs ?? turn.runtime.limits.turnMs} ms.`;
    turn.finish(failure(text), new A2AError("TIMEOUT", text));
  }
}

export function canceledError(): A2AError {
  return new A2AError("TASK_CANCELED", "The task was canceled");
}

/** Another writer moved the task's epoch on: it canceled the task, or took it over. */
export async function whyLost({ runtime, owner, row }: Turn): Promise<A2AError> {
  const now = await runtime.store.tasks.find(owner, row.id).catch(() => undefined);
  if (now?.state === "TASK_STATE_CANCELED") return canceledError();
  return new A2AError("UNAVAILABLE", "This process lost its lease on the task");
}

/** A handler that ignores this promise must not take the process down with an unhandled rejection. */
export function quiet<Value>(promise: Promise<Value>): Promise<Value> {
  promise.catch(() => {});
  return promise;
}
