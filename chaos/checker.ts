// Compares what clients were told with what is stored. It folds events itself, and shares no logic with the server.

import { isDeepStrictEqual } from "node:util";
import type { Part, Task } from "a2a-legate";
import { type History, type NumberedEvent, SETTLED, type Stored, statusOf, TERMINAL } from "./history.js";

/** Each violation, as `kind: detail`. None means that the run passed. */
export function check(history: History, stored: Stored): string[] {
  return [
    ...history.surprises.map((surprise) => `unexpected answer: ${surprise}`),
    ...checkLogs(stored),
    ...checkAnswers(history, stored),
    ...checkStreams(history, stored),
    ...checkStarts(history, stored),
  ];
}

function* checkLogs({ tasks, audit, total }: Stored): Generator<string> {
  const taken = new Set<string>();
  for (const [id, { state, events }] of tasks) {
    const states = events.map(({ event }) => statusOf(event)?.state ?? "");
    if (events.some(({ seq }, index) => seq !== index + 1)) yield `gap in a log: ${id}`;
    if (states.slice(0, -1).some((each) => TERMINAL.test(each))) yield `written after its end: ${id}`;
    if (!SETTLED.test(state)) yield `stuck: ${id} is ${state}`;
    if (states.findLast(Boolean) !== state) yield `row and log disagree: ${id}`;
    for (const { messageId } of events) {
      if (messageId && taken.has(messageId)) yield `message taken twice: ${messageId}`;
      if (messageId) taken.add(messageId);
    }
  }
  if (total !== tasks.size) yield `miscounted: ListTasks counts ${total} of ${tasks.size} tasks`;
  for (const { seqs, head } of audit) {
    if (seqs.length !== head || seqs.some((seq, index) => seq !== index + 1)) yield "gap in an audit chain";
  }
}

function* checkAnswers({ accepted, tasks }: History, stored: Stored): Generator<string> {
  for (const { messageId, taskId } of accepted) {
    if (!stored.tasks.get(taskId)?.events.some((each) => each.messageId === messageId)) {
      yield `lost message: ${messageId} of ${taskId}`;
    }
  }
  for (const task of tasks) {
    const views = viewsOf(stored.tasks.get(task.id)?.events ?? []);
    if (!views.includes(viewOf(task))) yield `lost answer: ${task.id} was never ${viewOf(task)}`;
  }
}

function* checkStreams({ streams }: History, stored: Stored): Generator<string> {
  for (const { taskId, after, events } of streams) {
    const log = stored.tasks.get(taskId)?.events ?? [];
    const start = after ?? events[0]?.seq ?? 0;
    if (events.some(({ seq }, index) => seq !== start + index)) yield `gap or repeat in a stream: ${taskId}`;
    for (const [index, { seq, event }] of events.entries()) {
      // A stream opens with the task as of its first event.
      const kept =
        index === 0 && "task" in event
          ? viewsOf(log)[seq - 1] === viewOf(event.task)
          : isDeepStrictEqual(event, log[seq - 1]?.event);
      if (!kept) yield `lost event: ${seq} of ${taskId}`;
    }
  }
}

function* checkStarts({ starts }: History, stored: Stored): Generator<string> {
  const seen = new Set<string>();
  for (const start of starts) {
    const task = stored.tasks.get(start.split(" ")[0] as string);
    if (!task) yield `ran before it was stored: ${start}`;
    else if (seen.has(start) && !task.resumable) yield `ran twice: ${start}`;
    seen.add(start);
  }
  for (const [id, { state, events }] of stored.tasks) {
    if (state !== "TASK_STATE_COMPLETED") continue;
    // A resumed turn must have replaced what its first run left behind.
    for (const text of JSON.parse(viewsOf(events).at(-1) as string).texts as string[]) {
      if (
        text
          .split(",")
          .slice(0, -1)
          .some((chunk, index) => chunk !== String(index))
      )
        yield `garbled: ${id} has ${text}`;
    }
  }
}

function textOf(parts: readonly Part[]): string {
  return parts.map((part) => ("text" in part ? part.text : "")).join("");
}

function view(status: Task["status"] | undefined, texts: Iterable<string>): string {
  return JSON.stringify({ state: status?.state, at: status?.timestamp, texts: [...texts] });
}

function viewOf({ status, artifacts = [] }: Task): string {
  return view(
    status,
    artifacts.map(({ parts }) => textOf(parts)),
  );
}

/** How the task looked after each event. */
function viewsOf(log: readonly NumberedEvent[]): string[] {
  const texts = new Map<string, string>();
  let status: Task["status"] | undefined;
  return log.map(({ event }) => {
    status = statusOf(event) ?? status;
    if ("artifactUpdate" in event) {
      const { artifact, append } = event.artifactUpdate;
      texts.set(artifact.artifactId, (append ? texts.get(artifact.artifactId) : "") + textOf(artifact.parts));
    }
    return view(status, texts.values());
  });
}
