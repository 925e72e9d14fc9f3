import type { OpenedStream } from "../../client/link.js";
import { TaskView } from "../../client/task-view.js";
import { within } from "../../net/deadline.js";
import { quote } from "../../protocol/card/fault.js";
import { A2AError, type ErrorCode, hasCode } from "../../protocol/errors.js";
import { isPaused, isTerminal, stateName } from "../../protocol/states.js";
import { describeAnswer } from "../answer.js";
import type { Caller } from "../caller.js";
import { failed, notRun, passed, type Verdict } from "../report.js";
import type { Session } from "../session.js";

/** The probe's own bounds, and an agent that is busy. */
const INCONCLUSIVE: ErrorCode[] = ["INVALID_CONFIGURATION", "TOO_LARGE", "TIMEOUT", "RATE_LIMITED", "UNAVAILABLE"];

/** Reads a stream into the client's own view of a task, which refuses what does not belong there. */
class Reading {
  readonly view: TaskView;
  closed = false;
  #pending: ReturnType<OpenedStream["stream"]["next"]>;

  constructor(
    private readonly caller: Caller,
    private readonly opened: OpenedStream,
    taskId?: string,
  ) {
    this.view = new TaskView(taskId, () => {});
    this.#pending = Promise.resolve(opened.first);
  }

  get ended(): boolean {
    const { message, task } = this.view;
    return message !== undefined || (task !== undefined && isTerminal(task.status.state));
  }

  get paused(): boolean {
    return this.view.task !== undefined && isPaused(this.view.task.status.state);
  }

  /** Until the stream closes, `enough` holds or the time is up. */
  async read(waitMs: number, enough: () => boolean): Promise<void> {
    const until = performance.now() + waitMs;
    const late = new A2AError("TIMEOUT", "The wait is over");
    const lenient = this.caller.link.route.dialect.version !== "1.0";
    while (!this.closed && !enough() && performance.now() < until) {
      const events = await within(until - performance.now(), this.#pending, () => late).catch((error: unknown) =>
        error === late ? null : Promise.reject(error),
      );
      if (events === null) return;
      this.closed = events === undefined;
      if (events) this.#pending = this.opened.stream.next();
      // Its failure is met by the next read, if there is one.
      this.#pending.catch(() => {});
      for (const { event } of events ?? []) {
        this.caller.observe(event);
        this.view.apply(lenient ? this.view.asUpdate(event) : event);
      }
    }
  }
}

type Check = (session: Session, owner: Caller, reading: Reading, opened: OpenedStream) => Promise<Verdict>;

/** Each check has a stream of its own. `broken` judges an error in the middle of it. */
function withStream(check: Check, broken: (error: A2AError) => Verdict): (session: Session) => Promise<Verdict> {
  return async (session) => {
    if (!session.target.card.capabilities.streaming) return notRun("The card does not offer streaming");
    if (!session.subject) return session.withoutSubject;
    const owner = await session.owner();
    const answer = await owner.open("SendStreamingMessage", { message: session.message().message });
    if (answer.error)
      return failed(`The card offers streaming, but SendStreamingMessage got ${describeAnswer(answer)}`);
    try {
      return await check(session, owner, new Reading(owner, answer.value), answer.value);
    } catch (error) {
      if (!(error instanceof A2AError) || INCONCLUSIVE.includes(error.code)) throw error;
      session.seen.errors.push({ source: "an error in a stream", text: error.message });
      return broken(error);
    } finally {
      answer.value.stream.close();
    }
  };
}

const isViolation = (error: unknown): boolean =>
  hasCode(error, "STREAM_VIOLATION") || hasCode(error, "INVALID_AGENT_RESPONSE");

export const checkStreamEvents = withStream(
  async ({ target, subject }, owner, reading, { first }) => {
    const opening = first[0]?.event ?? {};
    if (owner.link.route.dialect.version === "1.0" && !("task" in opening || "message" in opening)) {
      return failed("The stream began with an update, not with its task");
    }
    await reading.read(target.limits.waitMs, () => reading.ended || reading.paused);
    const { id } = reading.view;
    if (id === undefined) return notRun("The stream held a message and no task");
    const { error } = await owner.call("GetTask", { id });
    if (hasCode(error, "TASK_NOT_FOUND"))
      return failed(`The stream names the task ${quote(id)}, which GetTask does not know`);
    // A task that has ended cannot be subscribed to.
    const taskId = subject?.task.id as string;
    const { value: subscription } = await owner.open("SubscribeToTask", { id: taskId });
    try {
      const following = subscription && new Reading(owner, subscription, taskId);
      await following?.read(target.limits.waitMs, () => following.view.opening !== undefined);
    } finally {
      subscription?.stream.close();
    }
    return passed(`Each event named its task, in a message's stream${subscription ? " and in a subscription" : ""}`);
  },
  (error) => (isViolation(error) ? failed(error.message) : notRun(`The stream broke off: ${quote(error.message)}`)),
);

export const checkStreamEnd = withStream(
  async ({ target }, owner, reading) => {
    const { waitMs } = target.limits;
    const settled = (): boolean => reading.ended || reading.paused;
    await reading.read(waitMs, settled);
    const { id = "" } = reading.view;
    if (!reading.closed && !settled()) {
      const canceled = await owner.call("CancelTask", { id });
      await reading.read(waitMs, settled);
      if (!reading.closed && !settled()) {
        const { value: task } = await owner.call("GetTask", { id });
        await reading.read(task && isTerminal(task.status.state) ? waitMs : 0, settled);
        if (!task || !isTerminal(task.status.state)) {
          return notRun(`The task did not end in time, and CancelTask got ${describeAnswer(canceled)}`);
        }
      }
    }
    // Whether a stream stays open while its task is paused is left open by 3.1.2, 7.6.1 and 11.7.
    if (reading.paused) return passed("The stream reported that its task had paused");
    if (reading.ended) await reading.read(waitMs, () => false);
    const state = reading.view.task ? stateName(reading.view.task.status.state) : "a message";
    if (!reading.closed) return failed(`The task ended, but its stream stayed open. It last said: ${state}`);
    return reading.ended
      ? passed(`The stream closed after: ${state}`)
      : failed(`The stream closed while its task was ${state}`);
  },
  (error) =>
    isViolation(error)
      ? notRun("The stream's events were refused before its end: see stream-events")
      : failed(`The stream broke off: ${error.code} ${quote(error.message)}`),
);
