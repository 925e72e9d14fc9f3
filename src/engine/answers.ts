// What a caller gets back for a message or a subscription: a result, or a stream.

import { A2AError, invalidParams } from "../protocol/errors.js";
import { limitHistory } from "../protocol/reducer.js";
import { endsMessageStream, isSettled, isTerminal, stateName } from "../protocol/states.js";
import type { SendMessageResponse, Task, TaskState } from "../protocol/types.js";
import type { Owner, TaskRow } from "../store/contract.js";
import type { EventStream } from "./event-stream.js";
import type { Accepted } from "./intake.js";
import { readLog, type TaskLog } from "./read-log.js";
import type { Runtime } from "./runtime.js";
import { Subscription, singleEvent } from "./subscription.js";
import { foldTask, type LogEvent, replyOf, settles } from "./task-log.js";

export interface Abortable {
  onAbort(listener: () => void): void;
}

/** The task as it stands, for a caller who does not wait. */
export async function answerNow(
  runtime: Runtime,
  { owner, row, first }: Accepted,
  historyLength?: number,
): Promise<SendMessageResponse> {
  if (first) return respond(foldTask([first]), false, historyLength);
  if (row.hidden && !isTerminal(row.state)) {
    await runtime.store.tasks.change(owner, { key: row.key, epoch: row.epoch, events: [], set: { hidden: false } });
  }
  const log = await readLog(runtime.store.tasks, owner, row.id);
  return respond(log.task(), log.row.hidden, historyLength);
}

/** The task once it has ended or paused. The turn goes on if the caller leaves. */
export async function answerWhenSettled(
  runtime: Runtime,
  { owner, row, turn, first }: Accepted,
  request: Abortable,
  historyLength?: number,
): Promise<SendMessageResponse> {
  if (turn) {
    const written = await new Promise<LogEvent[] | undefined>((resolve, reject) => turn.notify({ resolve, reject }));
    if (written && first) return respond(foldTask([first, ...written]), turn.row.hidden, historyLength);
  }
  for (;;) {
    const log = await readLog(runtime.store.tasks, owner, row.id, row.seq);
    // A later turn may have begun already. This caller's answer is the end of its own.
    const end = log.events.find((event) => event.seq >= row.seq && settles(event));
    if (end) return respond(log.task(end.seq), log.row.hidden, historyLength);
    const stream = follow(runtime, owner, { ...log.row, hidden: false }, "", isSettled);
    request.onAbort(() => stream.close(new A2AError("UNAVAILABLE", "The caller went away")));
    while (await stream.next());
  }
}

export async function streamMessage(
  runtime: Runtime,
  accepted: Accepted,
  historyLength?: number,
): Promise<EventStream> {
  const { owner, row, first, turn } = accepted;
  if (first && historyLength === undefined)
    return follow(runtime, owner, row, first.json, endsMessageStream, turn?.row.seq === 1);
  const log = first
    ? { row, task: () => foldTask([first]) }
    : await readLog(runtime.store.tasks, owner, row.id, row.seq);
  const seq = turn ? row.seq : log.row.seq;
  const task = log.task(seq);
  const answer = respond(task, log.row.hidden, historyLength);
  const json = JSON.stringify(answer);
  if (endsMessageStream(task.status.state)) return singleEvent({ seq: "task" in answer ? seq : undefined, json });
  return follow(runtime, owner, { ...log.row, seq }, json, endsMessageStream);
}

/** Starts with the task as it stands, or as it stood at the event `from`. */
export function streamTask(runtime: Runtime, owner: Owner, log: TaskLog, from?: number): EventStream {
  const { row } = log;
  if (isTerminal(row.state)) {
    const message = `The task is ${stateName(row.state)}, so there is nothing to subscribe to. Read it with GetTask.`;
    throw new A2AError("UNSUPPORTED_OPERATION", message, { metadata: { taskId: row.id, state: row.state } });
  }
  const seq = from ?? row.seq;
  if (!Number.isInteger(seq) || seq < 1 || seq > row.seq) {
    throw invalidParams({ field: "Last-Event-ID", description: "is not the id of one of this task's events" });
  }
  const json = JSON.stringify({ task: log.task(seq) });
  return follow(runtime, owner, { ...row, seq, hidden: false }, json, isTerminal);
}

function follow(
  { followers }: Runtime,
  owner: Owner,
  { key, id, seq, hidden }: TaskRow,
  json: string,
  endsAt: (state: TaskState) => boolean,
  current = false,
): EventStream {
  return new Subscription(followers, { owner, key, id, snapshot: { seq, json }, hidden, current, endsAt });
}

function respond(task: Task, hidden: boolean, historyLength: number | undefined): SendMessageResponse {
  const isReply = hidden && task.status.state === "TASK_STATE_COMPLETED";
  return isReply ? { message: replyOf(task) } : { task: limitHistory(task, historyLength) };
}
