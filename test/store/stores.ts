import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { type StoreProvider, storeAt } from "a2a-legate";
import { pino } from "pino";
import { afterEach } from "vitest";
import type { AuditRecord } from "../../src/store/audit-contract.js";
import type { NewEvent, NewTask, OpenOptions, Owner, Store, TaskChange } from "../../src/store/contract.js";
import { freshDatabase, hasPostgres } from "../support/postgres.js";
import { tempDir } from "../support/temp.js";

export const log = pino({ level: "silent" });
export const alice: Owner = { agent: "agent", id: "alice" };
export const bob: Owner = { agent: "agent", id: "bob" };
export const HARD_TEXT = "nul \0, escape \u00010000, lone \ud800 \udc00, 😀, \\ \" ' @key $1 \u001e\n";

const opened: Store[] = [];

afterEach(() => Promise.all(opened.splice(0).map((store) => store.close())));

/** Closed when the test ends. */
export async function open(where: string | StoreProvider, options: Partial<OpenOptions> = {}) {
  const store = await (typeof where === "string" ? storeAt(where) : where).open({ log, ...options });
  opened.push(store);
  return store;
}

export const freshFile = () => join(tempDir(), "tasks.db");

/** For `describe.each`: the name of each kind of store, and a way to get a location for an empty one. */
export function storeKinds(suite: string) {
  const kinds: [string, () => Promise<string>][] = [["SQLite", async () => freshFile()]];
  if (hasPostgres(`${suite} on PostgreSQL`)) kinds.push(["PostgreSQL", freshDatabase]);
  return kinds;
}

export function event(text: string, kind: NewEvent["kind"] = "status"): NewEvent {
  return { kind, json: JSON.stringify(text) };
}

export function newTask(fields: Partial<NewTask> = {}): NewTask {
  return {
    id: randomUUID(),
    contextId: "context",
    skill: "skill",
    state: "TASK_STATE_WORKING",
    updatedAt: 1000,
    attempt: 1,
    hidden: false,
    event: event("first", "task"),
    ...fields,
  };
}

export function record(fields: Partial<AuditRecord> = {}): AuditRecord {
  const ts = new Date().toISOString();
  return { ts, direction: "in", caller: "alice", callee: "agent", method: "SendMessage", outcome: "ok", ...fields };
}

/** Creates a task, and gives short ways to change it. */
export async function start(store: Store, fields: Partial<NewTask> = {}, owner = alice) {
  const task = newTask(fields);
  const { key } = (await store.tasks.create(owner, task)) as { key: number };
  const change = (change: Partial<TaskChange> = {}, by = store) =>
    by.tasks.change(owner, { key, epoch: 1, events: [event("next")], ...change });
  const end = (set: TaskChange["set"] = {}) =>
    change({ lease: "release", set: { state: "TASK_STATE_COMPLETED", ...set } });
  return { key, id: task.id, change, end };
}

export const EVERYTHING = { limit: 1000, maxBytes: 1e9, artifacts: true };
export const ANY_WEBHOOK = { limit: 100, perLane: 100, skipLanes: [], holdMs: 600_000 };
