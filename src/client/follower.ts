import { A2AError, hasCode } from "../protocol/errors.js";
import { isSettled, isTerminal } from "../protocol/states.js";
import type { SendMessageRequest, TaskState } from "../protocol/types.js";
import type { CheckedEvent, CheckedStream } from "./checked-stream.js";
import type { Link } from "./link.js";
import type { FollowOptions } from "./options.js";
import { Pacer } from "./pacer.js";
import type { Evidence } from "./receipt.js";
import { isTransient } from "./retry.js";
import { type Listener, TaskView } from "./task-view.js";

/** How a message is sent. An agent that cannot stream is sent it "immediate", and polled. */
export type SendMode = "blocking" | "stream" | "immediate";

/** How long a stream may stay open after its task has ended, while we watch for events that must not come. */
const LINGER_MS = 1000;

/**
 * Follows one task to its end, a step at a time: by its message's stream, then by subscriptions, then by polls.
 * The end of a stream proves nothing. Only a state that the agent reported ends the run.
 */
export class Follower {
  readonly view: TaskView;
  done = false;
  evidence: Evidence | undefined;
  /** The message, until it is sent. */
  unsent: SendMessageRequest | undefined;
  readonly #link: Link;
  readonly #options: FollowOptions;
  readonly #pacer: Pacer;
  #stream: CheckedStream | undefined;
  #lastEventId: string | undefined;
  #canSubscribe: boolean;
  #pollNext = false;
  /** The open stream may have missed events, so its end is checked with a poll. */
  #mayHaveGaps = false;

  constructor(link: Link, start: SendMessageRequest | string, options: FollowOptions, listener: Listener) {
    this.#link = link;
    this.#options = options;
    this.#pacer = new Pacer(link.parts.limits, options);
    this.#canSubscribe = link.parts.card.capabilities.streaming === true;
    this.unsent = typeof start === "string" ? undefined : start;
    this.view = new TaskView(typeof start === "string" ? start : start.message.taskId, listener);
  }

  /** One step at a time. What is new, if anything, goes to the view's listener. */
  step(mode: SendMode): Promise<void> {
    if (this.unsent) return this.#send(this.unsent, mode);
    return this.#stream ? this.#read(this.#stream) : this.#reconnect();
  }

  /** Hangs up. The task goes on, and a later step finds it again. */
  release(): void {
    this.#stream?.close();
    this.#stream = undefined;
  }

  async #send(request: SendMessageRequest, mode: SendMode): Promise<void> {
    this.unsent = undefined;
    const timeoutMs = Math.min(this.#pacer.timeLeft(), this.#options.startMs ?? Number.POSITIVE_INFINITY);
    const continues = request.message.taskId !== undefined;
    // Some agents first show a continued task as it was, with the question that this message answers.
    const mayBeStale = continues && !this.#link.deduplicates;
    // Where a send cannot ask for an answer at once, the start of a stream stands in for one.
    const peeks = mode === "immediate" && this.#link.route.dialect.alwaysBlocks;
    if ((mode === "stream" || peeks) && this.#canSubscribe) {
      const { stream, first } = await this.#link.stream("SendStreamingMessage", request, this.#options, timeoutMs);
      this.#stream = stream;
      this.#mayHaveGaps = continues && !opensWithAnswer(first);
      await this.#take(first, mayBeStale);
      return peeks ? this.release() : undefined;
    }
    const configuration = { ...request.configuration, returnImmediately: true };
    const params = mode === "blocking" ? request : { ...request, configuration };
    const { result, evidence } = await this.#link.unary("SendMessage", params, this.#options, timeoutMs);
    return this.#accept([{ event: result, evidence }], mayBeStale && mode !== "blocking");
  }

  async #read(stream: CheckedStream): Promise<void> {
    const timer = setTimeout(() => stream.close(), this.#pacer.timeLeft());
    let events: CheckedEvent[] | undefined;
    try {
      events = await stream.next();
    } catch (error) {
      if (!isTransient(error) && !hasCode(error, "UNAUTHENTICATED")) throw error;
    } finally {
      clearTimeout(timer);
    }
    if (!events) return this.release();
    this.#pollNext = false;
    this.#pacer.progressed();
    return this.#take(events, false);
  }

  async #reconnect(): Promise<void> {
    await this.#pacer.wait();
    try {
      await (this.#canSubscribe && !this.#pollNext ? this.#subscribe() : this.#poll());
      this.#pacer.reached();
    } catch (error) {
      const lost = hasCode(error, "TASK_NOT_FOUND") && this.view.task !== undefined;
      if (!lost && !isTransient(error)) throw error;
      if (!lost && this.#pacer.mayGoOn(error)) return;
      throw this.view.task ? this.#cut(error.message, error) : error;
    }
  }

  async #subscribe(): Promise<void> {
    const link = this.#link;
    const since = link.resumes ? this.#lastEventId : undefined;
    const headers = { ...this.#options.headers, ...(since && { "last-event-id": since }) };
    // If this subscription brings nothing after its snapshot, a poll comes next.
    this.#pollNext = true;
    const opened = await link
      .stream("SubscribeToTask", { id: this.view.id as string }, { ...this.#options, headers }, this.#pacer.requestMs())
      .catch((error) => {
        if (!(error instanceof A2AError) || error.code === "STREAM_VIOLATION") throw error;
        if (isTransient(error) && error.code !== "TIMEOUT") throw error;
        // The task has ended, the agent has no subscriptions, or a proxy holds them back. A poll tells the truth.
        this.#canSubscribe = false;
      });
    const opening = opened?.first[0];
    if (!opened || !opening || !("task" in opening.event)) {
      // Without a snapshot, nothing tells which events were missed.
      if (opened) this.#canSubscribe = false;
      opened?.stream.close();
      return this.#poll();
    }
    this.#stream = opened.stream;
    this.#mayHaveGaps = !link.resumes;
    const { task } = opening.event;
    // A snapshot as of our last event holds all that came before, and a signed one has every artifact.
    const changed = since && opening.id === since && !this.view.isContinuedBy(task);
    if (changed || (opening.evidence && this.view.missingFrom(task))) {
      this.view.refuse("the events that arrived before the cut are not those that the agent sent");
    }
    return this.#take(opened.first, false);
  }

  async #poll(): Promise<void> {
    const request = { id: this.view.id as string };
    const { result: task, evidence } = await this.#link.unary(
      "GetTask",
      request,
      this.#options,
      this.#pacer.requestMs(),
    );
    this.#pollNext = false;
    this.#mayHaveGaps = false;
    const ended = this.#endsAt(task.status.state);
    if (!ended && this.view.isAheadOf(task)) return;
    const missing = this.view.missingFrom(task);
    if (missing && ended) {
      throw this.#cut(`the agent did not keep the artifact ${missing.artifactId}, so it may be incomplete`);
    }
    return this.#accept([{ event: { task }, evidence }], false);
  }

  async #take(events: CheckedEvent[], mayBeStale: boolean): Promise<void> {
    this.#accept(events, mayBeStale);
    const stream = this.#stream;
    const state = this.view.task?.status.state;
    if (this.done && stream && (!state || isTerminal(state))) {
      const timer = setTimeout(() => stream.close(), LINGER_MS);
      const rest = (): Promise<CheckedEvent[] | undefined> =>
        stream.next().catch((error) => (hasCode(error, "STREAM_VIOLATION") ? Promise.reject(error) : undefined));
      try {
        for (let more = await rest(); more; more = await rest()) for (const { event } of more) this.view.apply(event);
      } finally {
        clearTimeout(timer);
      }
    }
    if (this.done) this.release();
  }

  #accept(events: readonly CheckedEvent[], mayBeStale: boolean): void {
    const { view } = this;
    for (const checked of events) {
      const { event, id, evidence } = checked;
      const update = "statusUpdate" in event ? event.statusUpdate : undefined;
      if (this.#mayHaveGaps && update && update.taskId === view.id && this.#endsAt(update.status.state)) {
        this.#pollNext = true;
        this.#pacer.progressed();
        this.release();
        break;
      }
      view.apply(this.#link.route.dialect.version === "1.0" ? event : view.asUpdate(event));
      this.#lastEventId = id;
      if ("artifactUpdate" in event) continue;
      const state = view.task?.status.state;
      if (state === "TASK_STATE_UNSPECIFIED" && !this.#stream) {
        throw new A2AError("INVALID_AGENT_RESPONSE", "The agent says that the task's state is unknown");
      }
      const stale = mayBeStale && checked === events[0] && "task" in event && state && !isTerminal(state);
      this.done = !state || (this.#endsAt(state) && !stale);
      this.evidence = evidence;
      if (this.done && state && !isTerminal(state)) break;
    }
  }

  #endsAt(state: TaskState): boolean {
    return this.#options.until === "terminal" ? isTerminal(state) : isSettled(state);
  }

  #cut(reason: string, cause?: unknown): A2AError {
    return new A2AError("STREAM_CUT", `Lost track of task ${this.view.id} before it ended: ${reason}`, { cause });
  }
}

function opensWithAnswer([first]: readonly CheckedEvent[]): boolean {
  return first !== undefined && ("task" in first.event || "message" in first.event);
}
