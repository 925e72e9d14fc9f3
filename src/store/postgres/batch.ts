// The arguments and the answer of `legate_commit`.

import type { LinkedRecord } from "../audit-chain.js";
import type { Attachments, NewEvent } from "../contract.js";
import type { TaskWrite } from "../database.js";
import { KIND_CODES, nameTag, STATE_CODES, storedOwner, type TaskColumns } from "../rows.js";
import { toStored } from "../stored-text.js";
import { storedWebhook } from "../webhooks.js";
import { toBigint } from "./database.js";

type ChangeWrite = Extract<TaskWrite, { kind: "change" }>;
type CreateWrite = Extract<TaskWrite, { kind: "create" }>;

export const COMMIT = "SELECT legate_commit($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) AS answer";

/** Its arrays are in the order of `n`. `afters` holds each task's `seq` before the write. */
export interface Committed {
  keys: number[];
  afters: number[];
  due: boolean;
}

export interface Refused {
  /** The `n` of each change that would have been made. */
  accepted: number[];
  duplicates: (TaskColumns & { n: number; by: "message" | "alias" })[];
}

/** JSON never holds a raw control character, so JSON texts travel joined by one, and are not escaped again. */
const SEPARATOR = "\u001e";

/** What two writes of one batch must not have in common. */
export function subjectsOf(write: TaskWrite): unknown[] {
  if (write.kind === "audit") return [];
  const { tag } = storedOwner(write.owner);
  const { digest } = write.kind === "create" ? write.task : write.change;
  const subjects: unknown[] = digest === undefined ? [] : [`${tag}=${digest}`];
  if (write.kind === "change") subjects.push(write.change.key);
  else if (write.task.alias !== undefined) subjects.push(`${tag}:${write.task.alias}`);
  return subjects;
}

/** The arguments after the writer and the batch's number. */
export function encodeBatch(changes: ChangeWrite[], creates: CreateWrite[], audit: LinkedRecord[]): (string | null)[] {
  const events: object[] = [];
  const texts: string[] = [];
  const records: object[] = [];
  const webhooks: object[] = [];
  let n = 0;

  function attach(added: readonly NewEvent[], attachments: Attachments): number {
    n++;
    for (const [index, { kind, json, input }] of added.entries()) {
      const digest = index === 0 && attachments.digest !== undefined ? toStored(attachments.digest) : undefined;
      events.push({ n, i: index + 1, kind: KIND_CODES[kind], digest, input });
      texts.push(json);
    }
    for (const [name, value] of attachments.records ?? []) {
      records.push({ n, tag: nameTag(name), name: toStored(name), value: value === null ? null : toStored(value) });
    }
    if (attachments.webhook) webhooks.push({ n, ...storedWebhook(attachments.webhook) });
    return n;
  }

  const changeList = changes.map(({ owner, change }) => ({
    n: attach(change.events, change),
    key: change.key,
    owner: storedOwner(owner).tag,
    epoch: change.epoch,
    seq: change.seq,
    lease: change.lease,
    events: change.events.length,
    clear: change.clearRecords,
    state: change.set?.state && STATE_CODES[change.set.state],
    hidden: change.set?.hidden === undefined ? undefined : Number(change.set.hidden),
    updated_at: change.set?.updatedAt,
    turn: change.set?.turn,
    attempt: change.set?.attempt,
  }));
  const createList = creates.map(({ owner, task }) => {
    const { tag, agent, id } = storedOwner(owner);
    return {
      n: attach([task.event], task),
      owner: tag,
      agent,
      owner_id: id,
      id: toStored(task.id),
      context_id: toStored(task.contextId),
      skill: toStored(task.skill),
      alias: task.alias === undefined ? undefined : nameTag(task.alias),
      digest: task.digest && toStored(task.digest),
      since: task.duplicateSince && toBigint(task.duplicateSince),
      state: STATE_CODES[task.state],
      hidden: Number(task.hidden),
      updated_at: task.updatedAt,
      attempt: task.attempt,
    };
  });
  const auditList = audit.map(({ at, seq, writer, caller, taskId, outcome, mac }) => ({
    at,
    seq,
    writer,
    caller,
    taskId,
    outcome,
    mac,
  }));
  return [
    JSON.stringify(changeList),
    JSON.stringify(createList),
    JSON.stringify(events),
    texts.join(SEPARATOR),
    ...[records, webhooks, auditList].map((list) => (list.length > 0 ? JSON.stringify(list) : null)),
    audit.map(({ json }) => json).join(SEPARATOR),
  ];
}
