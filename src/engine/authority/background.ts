// What goes on for a task while no turn runs: its request expires, its child is watched, its children are canceled.

import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Peer } from "../../client/peer.js";
import { hasCode } from "../../protocol/errors.js";
import { isTerminal } from "../../protocol/states.js";
import type { Owner, TaskRow } from "../../store/contract.js";
import { endTask } from "../end-task.js";
import type { Engine } from "../engine.js";
import type { Runtime } from "../runtime.js";
import { storedInput } from "../turn-input.js";
import { findWaiting } from "./answer-request.js";
import { type Child, type Parent, reachPeer } from "./child-records.js";

/** A job with a sealed token in it is given up this long after its task ended. */
const GIVE_UP_MS = 60_000;
/** How often a watcher checks that its parent still waits. */
const WATCH_ROUND_MS = 60_000;
const COMMIT_POLL_MS = 10;
const COMMIT_WAIT_MS = 5000;

export type Job =
  | { type: "expire"; owner: Owner; id: string; requestId: string }
  /** `epoch` is the parent's while it waits. `question` is the id of the child's status message. */
  | { type: "watch"; parent: Parent; epoch: number; child: Child; question?: string; expiresAt: number }
  /** `epoch` is the parent's before it ended. */
  | { type: "cancel"; parent: Parent; epoch: number; children: Child[]; since: number };

export function runJob(engine: Engine, job: Job, signal: AbortSignal): Promise<void> {
  if (job.type === "watch") return watchChild(engine, job, signal);
  return job.type === "expire" ? expire(engine.runtime, job) : cancelChildren(engine.runtime, job, signal);
}

async function expire(runtime: Runtime, { owner, id, requestId }: Job & { type: "expire" }): Promise<void> {
  const waiting = await findWaiting(runtime, owner, await runtime.store.tasks.find(owner, id), requestId);
  if (waiting) await failUnanswered(runtime, owner, waiting.row);
}

async function failUnanswered(runtime: Runtime, owner: Owner, row: TaskRow): Promise<void> {
  const content = { parts: [{ text: "The request for authorization expired before it was answered." }] };
  await endTask(runtime, owner, row, "TASK_STATE_FAILED", content);
}

async function watchChild(
  { runtime, intake }: Engine,
  job: Job & { type: "watch" },
  signal: AbortSignal,
): Promise<void> {
  const { parent, epoch } = job;
  for (;;) {
    const row = await parentAt(runtime, parent, epoch, signal);
    if (row?.epoch !== epoch || row.state !== "TASK_STATE_AUTH_REQUIRED") return;
    if (Date.now() >= job.expiresAt) return failUnanswered(runtime, parent.owner, row);
    if (!(await childMoved(runtime, job, signal))) continue;
    const input = storedInput(await runtime.store.tasks.records(parent.owner, row.key));
    if (input) await intake.resume(parent.owner, row, input, {});
    return;
  }
}

/** An error that will not pass counts too: the parent's turn then meets it, and deals with it. */
async function childMoved(
  runtime: Runtime,
  { parent, child, question, expiresAt }: Job & { type: "watch" },
  signal: AbortSignal,
): Promise<boolean> {
  try {
    const peer = await reachPeer(runtime, parent, child.peer);
    const timeoutMs = Math.max(1, Math.min(WATCH_ROUND_MS, expiresAt - Date.now()));
    const run = peer?.subscribe(child.taskId as string, { until: "terminal", timeoutMs, signal });
    for await (const _ of run?.events() ?? []) {
      const status = run?.task?.status;
      if (status?.state !== "TASK_STATE_AUTH_REQUIRED" || status.message?.messageId !== question) break;
    }
    return true;
  } catch (error) {
    if (hasCode(error, "TIMEOUT")) return false;
    if (isLasting(error)) return true;
    throw error;
  }
}

async function cancelChildren(
  runtime: Runtime,
  { parent, epoch, children, since }: Job & { type: "cancel" },
  signal: AbortSignal,
): Promise<void> {
  const row = await parentAt(runtime, parent, epoch + 1, signal);
  if (row && !isTerminal(row.state)) return;
  const results = await Promise.allSettled(
    children.map(async ({ peer: key, taskId }) => {
      const peer = await reachPeer(runtime, parent, key);
      if (peer) await cancelChild(peer, taskId as string);
    }),
  );
  const errors = results.flatMap((result) => (result.status === "rejected" ? result.reason : []));
  if (Date.now() - since < GIVE_UP_MS && !errors.every(isLasting)) throw errors[0];
  if (errors.length > 0) runtime.log.warn({ err: errors[0], taskId: parent.id }, "A child task could not be canceled");
}

/** The turn and the job may both ask for one child. */
const cancels = new LRUCache<string, Promise<unknown>>({ max: 10_000, ttl: GIVE_UP_MS });

export async function cancelChild(peer: Peer, taskId: string): Promise<void> {
  const key = `${peer.url} ${taskId}`;
  const canceling = cancels.get(key) ?? peer.cancelTask(taskId);
  cancels.set(key, canceling);
  try {
    await canceling;
  } catch (error) {
    cancels.delete(key);
    if (!hasCode(error, "TASK_NOT_CANCELABLE") && !hasCode(error, "TASK_NOT_FOUND")) throw error;
  }
}

/** A job is stored before the change that it is for, so it may have to wait for that change's commit. */
async function parentAt(
  { store }: Runtime,
  { owner, id }: Parent,
  epoch: number,
  signal: AbortSignal,
): Promise<TaskRow | undefined> {
  const deadline = Date.now() + COMMIT_WAIT_MS;
  for (let waitMs = COMMIT_POLL_MS; ; waitMs *= 2) {
    const row = await store.tasks.find(owner, id);
    if (!row || row.epoch >= epoch) return row;
    if (Date.now() > deadline) throw new Error("The change that this job is for is not committed yet");
    await sleep(waitMs, undefined, { signal });
  }
}

function isLasting(error: unknown): boolean {
  const codes = [
    "UNAUTHENTICATED",
    "PERMISSION_DENIED",
    "TASK_NOT_FOUND",
    "UNTRUSTED_PEER",
    "STREAM_VIOLATION",
  ] as const;
  return codes.some((code) => hasCode(error, code));
}
