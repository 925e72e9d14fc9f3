import { isDeepStrictEqual } from "node:util";
import { A2AError } from "../protocol/errors.js";
import { copyTask, TaskReducer } from "../protocol/reducer.js";
import { canTransition, isTerminal, stateName } from "../protocol/states.js";
import type { Artifact, Message, Part, StreamResponse, Task, TaskUpdate } from "../protocol/types.js";
import { partsAfter } from "./text-runs.js";

export type Listener = (event: StreamResponse) => void;

/**
 * What a run knows of its task. Whatever the source (a stream, a later subscription, a poll), it gives its listener one
 * task or message and then only updates, with nothing repeated.
 */
export class TaskView {
  /** A direct reply. A run has this or a task. */
  message: Message | undefined;
  readonly #tell: Listener;
  #reducer: TaskReducer | undefined;
  #id: string | undefined;

  /** `taskId` is given when the caller named the task. */
  constructor(taskId: string | undefined, listener: Listener) {
    this.#tell = listener;
    this.#id = taskId;
  }

  get id(): string | undefined {
    return this.#id;
  }

  get task(): Task | undefined {
    return this.#reducer?.task;
  }

  /** The first event for a reader who joins now. */
  get opening(): StreamResponse | undefined {
    if (this.message) return { message: this.message };
    return this.task && { task: copyTask(this.task) };
  }

  /** Checks an event, and tells the listener what is new in it. Throws STREAM_VIOLATION. */
  apply(event: StreamResponse): void {
    if (this.message) this.refuse("an event followed a direct reply");
    if ("task" in event) this.#applySnapshot(event.task);
    else if ("message" in event) this.#applyReply(event.message);
    else this.#applyUpdate(event);
  }

  /** The first artifact that was seen and that `snapshot` does not have. */
  missingFrom(snapshot: Task): Artifact | undefined {
    const ids = new Set(snapshot.artifacts?.map(({ artifactId }) => artifactId));
    return this.task?.artifacts?.find(({ artifactId }) => !ids.has(artifactId));
  }

  /** Whether `snapshot` holds everything that was seen, unchanged. */
  isContinuedBy(snapshot: Task): boolean {
    return this.#against(snapshot).every(([seen, current]) => partsAfter(seen, current));
  }

  /** Whether `snapshot` stops short of what was seen, as that of a store which lags behind its stream does. */
  isAheadOf(snapshot: Task): boolean {
    return this.#against(snapshot).some(([seen, current]) => partsAfter(current, seen)?.length);
  }

  /** The older dialects allow a message in the middle of a task. It is read as a note on the task's status. */
  asUpdate(event: StreamResponse): StreamResponse {
    const { task } = this;
    if (!task || !("message" in event)) return event;
    const { message } = event;
    const status = { ...task.status, message };
    return { statusUpdate: { taskId: message.taskId ?? task.id, contextId: task.contextId, status } };
  }

  refuse(reason: string): never {
    const subject = this.#id ? ` for task ${this.#id}` : "";
    throw new A2AError("STREAM_VIOLATION", `Invalid event${subject}: ${reason}`, { task: this.task });
  }

  /** The parts of each artifact that was seen, with its parts in `snapshot`. */
  #against(snapshot: Task): [Part[], Part[]][] {
    const current = new Map(snapshot.artifacts?.map(({ artifactId, parts }) => [artifactId, parts]));
    return (this.task?.artifacts ?? []).map(({ artifactId, parts }) => [parts, current.get(artifactId) ?? []]);
  }

  #applyReply(message: Message): void {
    if (this.#reducer) this.refuse("a direct reply came in the middle of a task");
    if (message.taskId && this.#id) this.#claim(message.taskId);
    this.message = message;
    this.#tell({ message });
  }

  #applyUpdate(update: TaskUpdate): void {
    if (!this.#reducer) {
      // The older dialects may start with an update.
      const { taskId, contextId } = "statusUpdate" in update ? update.statusUpdate : update.artifactUpdate;
      this.#applySnapshot({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } });
    }
    const reducer = this.#reducer as TaskReducer;
    const { state } = reducer.task.status;
    if ("statusUpdate" in update && isTerminal(state) && update.statusUpdate.status.state === state) {
      this.#claim(update.statusUpdate.taskId);
      return;
    }
    reducer.apply(update);
    this.#tell(update);
  }

  #applySnapshot(snapshot: Task): void {
    this.#claim(snapshot.id);
    const known = this.task;
    const task = copyTask(snapshot);
    this.#reducer = new TaskReducer(known ? this.#merge(known, task) : task);
    if (!known) this.#tell({ task: snapshot });
  }

  #merge(known: Task, task: Task): Task {
    const { id: taskId, contextId } = task;
    const [from, to] = [known.status.state, task.status.state];
    if (isTerminal(from) && to !== from) this.refuse(`a task cannot go from ${stateName(from)} to ${stateName(to)}`);
    // A store may lag behind the stream, so a snapshot that looks older keeps the known status.
    if (!canTransition(from, to)) task.status = known.status;
    const artifacts = new Map(known.artifacts?.map((artifact) => [artifact.artifactId, artifact]));
    for (const artifact of task.artifacts ?? []) {
      const seen = artifacts.get(artifact.artifactId);
      const added = seen && partsAfter(seen.parts, artifact.parts);
      artifacts.set(artifact.artifactId, artifact);
      if (added?.length === 0) continue;
      if (isTerminal(from)) this.refuse("an artifact changed after the task ended");
      const chunk = { ...artifact, parts: added ?? [...artifact.parts] };
      this.#tell({ artifactUpdate: { taskId, contextId, artifact: chunk, append: added !== undefined } });
    }
    if (artifacts.size > 0) task.artifacts = [...artifacts.values()];
    const { status } = task;
    if (status.state !== from || !isDeepStrictEqual(status.message?.parts, known.status.message?.parts)) {
      this.#tell({ statusUpdate: { taskId, contextId, status } });
    }
    return task;
  }

  #claim(taskId: string): void {
    this.#id ??= taskId;
    if (taskId !== this.#id) this.refuse("an event names another task");
  }
}
