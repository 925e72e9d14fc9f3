import { A2AError } from "../protocol/errors.js";
import type { Content } from "../protocol/parts.js";
import { isPaused } from "../protocol/states.js";
import type { Artifact, SendMessageRequest, StreamResponse, Task } from "../protocol/types.js";
import { alertIfViolation, checkContracts } from "./completion.js";
import { Follower, type SendMode } from "./follower.js";
import type { Link } from "./link.js";
import type { FollowOptions, SendOptions } from "./options.js";
import { notCompleted, RunResult } from "./run-result.js";
import { sendRequest } from "./send-request.js";
import { type TextOptions, TextReader } from "./text-reader.js";

/**
 * One turn of a task, from a message or a subscription to the task's end or pause. How it is first used decides how
 * the message is sent: awaited, it is one blocking call; read, it is a stream; left alone, it is just started.
 */
export class Run implements Promise<RunResult> {
  static #fresh: Run[] = [];

  readonly [Symbol.toStringTag] = "Run";
  readonly #link: Link;
  readonly #options: FollowOptions;
  readonly #request: SendMessageRequest | undefined;
  readonly #earlier: readonly Artifact[] | undefined;
  readonly #follower: Follower;
  #mode: SendMode | undefined;
  #stepping: Promise<void> | undefined;
  #failure: { error: unknown } | undefined;
  #settling: Promise<RunResult> | undefined;
  /** Each reader's unread events. */
  #readers: Set<StreamResponse[]> | undefined;

  /** `start` is a message or a task's id. `earlier` are the artifacts that an earlier run gave. */
  constructor(link: Link, start: SendMessageRequest | string, options: FollowOptions, earlier?: readonly Artifact[]) {
    this.#link = link;
    this.#options = options;
    this.#earlier = earlier;
    this.#follower = new Follower(link, start, options, (event) => {
      if (this.#readers) for (const unread of this.#readers) unread.push(event);
    });
    this.#request = this.#follower.unsent;
    if (this.#request && Run.#fresh.push(this) === 1) setImmediate(Run.#startUnused);
  }

  static #startUnused(): void {
    for (const run of Run.#fresh.splice(0)) if (run.#follower.unsent && !run.#failure) void run.#step("immediate");
  }

  /** Undefined until the agent has answered. */
  get taskId(): string | undefined {
    return this.#follower.view.id;
  }

  /** The task as far as it is known. Its artifacts are complete only once `result` has resolved. */
  get task(): Task | undefined {
    return this.#follower.view.task;
  }

  /** Rejects with an A2AError unless the task verifiably completed, or the agent replied with a message. */
  async result(): Promise<RunResult> {
    const outcome = await this.settled();
    if (outcome.task && outcome.state !== "TASK_STATE_COMPLETED") throw notCompleted(outcome.task);
    return outcome;
  }

  /** As `result`, but a task that paused, failed, or was rejected or canceled is an outcome too. */
  settled(): Promise<RunResult> {
    this.#settling ??= this.#settle();
    return this.#settling;
  }

  /** Resolves once the agent has the task, without waiting for the work. */
  async started(): Promise<RunResult> {
    const { view } = this.#follower;
    while (!view.task && !view.message && this.#isRunning()) await this.#step("immediate");
    return this.#follower.done ? this.settled() : this.#outcome();
  }

  /** The checked events: a task or a message, then updates, none of them lost or repeated across cuts. */
  events(): AsyncGenerator<StreamResponse, void> {
    this.#mode ??= "stream";
    return this.#read((event) => event);
  }

  /** The text as it comes. It ends quietly only if the task completed or paused. */
  text(options?: TextOptions): AsyncGenerator<string, void> {
    this.#mode ??= "stream";
    const reader = new TextReader(options, this.#earlier);
    const end = async (): Promise<unknown> => isPaused((await this.settled()).state) || this.result();
    return this.#read((event) => reader.read(event) || undefined, end);
  }

  /** Sends the next message to the task, with this run's options. */
  answer(content: Content, options?: SendOptions): Run {
    const { task } = this;
    if (!task) throw new A2AError("INVALID_REQUEST", "There is no task to answer yet. Await run.settled() first");
    const { signal, timeoutMs, headers, extensions, trace, until, expect, skill } = this.#options;
    const kept = { signal, timeoutMs, headers, extensions, trace, until, expect, skill };
    const next = { ...kept, ...options, taskId: task.id, contextId: task.contextId || undefined };
    return new Run(this.#link, sendRequest(content, next), next, task.artifacts);
  }

  /** Gives the task as the agent left it. Undefined if there is none: nothing was sent yet, or it replied. */
  async cancel(): Promise<Task | undefined> {
    if (this.#follower.unsent) {
      this.#failure = { error: new A2AError("TASK_CANCELED", "The run was canceled before its message was sent") };
      if (!this.taskId) return undefined;
    }
    const { headers, extensions, trace } = this.#options;
    const options = { headers, extensions, trace };
    const id = this.taskId ?? (await this.#findTask(options));
    if (id === undefined) return undefined;
    return (await this.#link.unary("CancelTask", { id }, options, this.#link.parts.limits.requestMs)).result;
  }

  // biome-ignore lint/suspicious/noThenProperty: awaiting a run is how its result is asked for.
  then<Done = RunResult, Failed = never>(
    done?: ((outcome: RunResult) => Done | PromiseLike<Done>) | null,
    failed?: ((error: unknown) => Failed | PromiseLike<Failed>) | null,
  ): Promise<Done | Failed> {
    return this.result().then(done, failed);
  }

  catch<Failed = never>(
    failed?: ((error: unknown) => Failed | PromiseLike<Failed>) | null,
  ): Promise<RunResult | Failed> {
    return this.result().catch(failed);
  }

  finally(after?: (() => void) | null): Promise<RunResult> {
    return this.result().finally(after);
  }

  async #findTask(options: FollowOptions): Promise<string | undefined> {
    if (this.#mode !== "blocking" || !this.#request || this.#follower.done) return (await this.started()).taskId;
    if (!this.#link.deduplicates) {
      const message = "A blocking call learns its task's id only at the end. To cancel, await run.started() first";
      throw new A2AError("UNSUPPORTED_OPERATION", message);
    }
    // The same message gives the same task.
    return (await new Run(this.#link, this.#request, options).started()).taskId;
  }

  async #settle(): Promise<RunResult> {
    while (this.#isRunning()) await this.#step("blocking");
    const outcome = this.#outcome();
    const checking =
      outcome.state === "TASK_STATE_COMPLETED" && checkContracts(this.#link.parts, outcome, this.#options);
    if (checking) await checking;
    return outcome;
  }

  async *#read<Item>(
    pick: (event: StreamResponse) => Item | undefined,
    end?: () => unknown,
  ): AsyncGenerator<Item, void> {
    const { opening } = this.#follower.view;
    const unread = opening && !this.#failure ? [opening] : [];
    this.#readers ??= new Set();
    this.#readers.add(unread);
    try {
      while (unread.length > 0 || this.#isRunning()) {
        if (unread.length === 0) await this.#step("stream");
        for (const event of unread.splice(0)) {
          const item = pick(event);
          if (item !== undefined) yield item;
        }
      }
      await end?.();
    } finally {
      this.#readers.delete(unread);
      if (this.#readers.size === 0 && !this.#settling) this.#follower.release();
    }
  }

  /** Throws what ended the run, if it failed. */
  #isRunning(): boolean {
    if (this.#failure) throw this.#failure.error;
    return this.#stepping !== undefined || !this.#follower.done;
  }

  /** Never rejects. Whoever needs news next shares the step that is under way. */
  #step(mode: SendMode): Promise<void> {
    this.#mode ??= mode;
    this.#stepping ??= this.#follower.step(this.#mode).then(
      () => {
        this.#stepping = undefined;
      },
      (error) => {
        this.#stepping = undefined;
        this.#failure = { error };
        this.#follower.release();
        if (error instanceof A2AError && this.task && !error.task) Object.assign(error, { task: this.task });
        alertIfViolation(this.#link.parts, error, this.taskId);
      },
    );
    return this.#stepping;
  }

  #outcome(): RunResult {
    const { view, evidence } = this.#follower;
    return new RunResult(view.task, view.message, evidence, { guard: this.#link.parts.options.guard });
  }
}
