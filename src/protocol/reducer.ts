import { A2AError } from "./errors.js";
import { canTransition, isSettled, isTerminal, stateName } from "./states.js";
import type { Artifact, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent, TaskUpdate } from "./types.js";

/**
 * Folds a task's events into the task, in time linear in the events. It takes over the task that it is given,
 * and never changes an event.
 */
export class TaskReducer {
  readonly task: Task;
  /** Each artifact's position in the task, by id. */
  #positions: Map<string, number> | undefined;

  constructor(task: Task) {
    this.task = task;
  }

  /**
   * Throws STREAM_VIOLATION, and changes nothing, for another task's event or an illegal transition.
   * With `continuesText`, an appended text part extends the artifact's last text part.
   */
  apply(update: TaskUpdate, continuesText = false): void {
    const { taskId } = "statusUpdate" in update ? update.statusUpdate : update.artifactUpdate;
    if (taskId !== this.task.id) this.#refuse("an event names another task");
    if ("statusUpdate" in update) this.#applyStatus(update.statusUpdate);
    else this.#applyArtifact(update.artifactUpdate, continuesText);
  }

  addMessage(message: Message): void {
    this.task.history ??= [];
    this.task.history.push(message);
  }

  #applyStatus({ status, metadata }: TaskStatusUpdateEvent): void {
    const from = this.task.status.state;
    if (!canTransition(from, status.state)) {
      this.#refuse(`a task cannot go from ${stateName(from)} to ${stateName(status.state)}`);
    }
    this.task.status = status;
    // Questions and last words are part of the conversation. Progress notes are not.
    if (status.message && isSettled(status.state)) this.addMessage(status.message);
    if (metadata) this.task.metadata = { ...this.task.metadata, ...metadata };
  }

  #applyArtifact({ artifact, append }: TaskArtifactUpdateEvent, continuesText: boolean): void {
    if (isTerminal(this.task.status.state)) this.#refuse("an artifact arrived after the task ended");
    this.task.artifacts ??= [];
    const { artifacts } = this.task;
    this.#positions ??= new Map(artifacts.map(({ artifactId }, position) => [artifactId, position]));
    const position = this.#positions.get(artifact.artifactId) ?? artifacts.length;
    const existing = artifacts[position];
    if (append && existing) {
      extend(existing, artifact, continuesText);
    } else {
      artifacts[position] = { ...artifact, parts: [...artifact.parts] };
      this.#positions.set(artifact.artifactId, position);
    }
  }

  #refuse(reason: string): never {
    throw new A2AError("STREAM_VIOLATION", `Invalid event for task ${this.task.id}: ${reason}`, { task: this.task });
  }
}

function extend(artifact: Artifact, chunk: Artifact, continuesText: boolean): void {
  const { parts } = artifact;
  for (const part of chunk.parts) {
    const last = parts.at(-1);
    if (continuesText && last && "text" in last && "text" in part) {
      parts[parts.length - 1] = { ...last, text: last.text + part.text };
    } else {
      parts.push(part);
    }
  }
  if (chunk.name) artifact.name = chunk.name;
  if (chunk.description) artifact.description = chunk.description;
  if (chunk.extensions) artifact.extensions = chunk.extensions;
  if (chunk.metadata) artifact.metadata = { ...artifact.metadata, ...chunk.metadata };
}

/** Deep enough that the reducer's changes leave the original alone. */
export function copyTask(task: Task): Task {
  const copy = { ...task };
  if (task.history) copy.history = [...task.history];
  if (task.artifacts) copy.artifacts = task.artifacts.map((artifact) => ({ ...artifact, parts: [...artifact.parts] }));
  return copy;
}

/** Applies `historyLength` as specification 3.2.4 defines it. */
export function limitHistory(task: Task, length: number | undefined): Task {
  if (length === undefined || !task.history) return task;
  const { history, ...rest } = task;
  return length === 0 ? rest : { ...rest, history: history.slice(-length) };
}
