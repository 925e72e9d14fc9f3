// Writes a task's events, and reads a task back from them.

import { randomUUID } from "node:crypto";
import { TaskReducer } from "../protocol/reducer.js";
import { isSettled } from "../protocol/states.js";
import type { Message, Metadata, Part, Task, TaskState, TaskStatusUpdateEvent } from "../protocol/types.js";
import type { NewEvent, StoredEvent, TaskChange } from "../store/contract.js";

export interface TaskIds {
  readonly id: string;
  readonly contextId: string;
}

/** An event, with the state that it announces once that is known. */
export interface LogEvent extends StoredEvent {
  state?: TaskState;
}

export interface StatusContent {
  parts?: Part[];
  /** Goes on the status message. */
  messageMetadata?: Metadata;
  messageExtensions?: string[];
  /** Is merged into the task's metadata. */
  metadata?: Metadata;
}

/** A status event, and what it changes in the task's row. */
export interface StatusChange {
  event: NewEvent & { state: TaskState };
  set: NonNullable<TaskChange["set"]>;
}

let lastTime = 0;
let lastTimestamp = "";

/** Formatting a date costs more than building the rest of an event, and many events share a millisecond. */
export function timestamp(time: number): string {
  if (time !== lastTime) {
    lastTime = time;
    lastTimestamp = new Date(time).toISOString();
  }
  return lastTimestamp;
}

/** The caller's message as the history holds it. */
export function inTask(message: Message, { id, contextId }: TaskIds): Message {
  return { ...message, taskId: id, contextId };
}

export function statusChange(task: TaskIds, state: TaskState, content: StatusContent = {}): StatusChange {
  const { id: taskId, contextId } = task;
  const { parts, messageMetadata, messageExtensions: extensions, metadata } = content;
  const message: Message | undefined = parts?.length
    ? { messageId: randomUUID(), contextId, taskId, role: "ROLE_AGENT", parts, metadata: messageMetadata, extensions }
    : undefined;
  const updatedAt = Date.now();
  const status = { state, message, timestamp: timestamp(updatedAt) };
  const statusUpdate: TaskStatusUpdateEvent = { taskId, contextId, status, metadata };
  return { event: { kind: "status", json: JSON.stringify({ statusUpdate }), state }, set: { state, updatedAt } };
}

/** The state that a status event announces. It is parsed once for all subscribers. */
export function stateOf(event: LogEvent): TaskState | undefined {
  if (event.kind === "status") event.state ??= JSON.parse(event.json).statusUpdate.status.state;
  return event.state;
}

/** Whether the event ends a turn. */
export function settles(event: LogEvent): boolean {
  const state = stateOf(event);
  return state !== undefined && isSettled(state);
}

/** `events` begins with the task's first, or continues `from`, which it changes. Artifact events may be left out. */
export function foldTask(events: readonly NewEvent[], from?: Task): Task {
  let reducer = from && new TaskReducer(from);
  for (const { kind, json, input } of events) {
    const event = JSON.parse(json);
    if (!reducer) {
      reducer = new TaskReducer(event.task);
      continue;
    }
    if (input) reducer.addMessage(JSON.parse(input));
    reducer.apply(event, kind === "text");
  }
  if (!reducer) throw new Error("A stored task has no events");
  return reducer.task;
}

/** A hidden task that completed was a plain reply. The caller never learns of the task. */
export function replyOf({ status }: Pick<Task, "status">): Message {
  const { taskId: _, ...message } = status.message as Message;
  return message;
}
