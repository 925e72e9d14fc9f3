import { describeOwner } from "../audit/owner-name.js";
import { recordOf } from "../audit/records.js";
import { A2AError } from "../protocol/errors.js";
import { isSettled, stateName } from "../protocol/states.js";
import type { AuditRecord, AuditRow } from "../store/audit-contract.js";
import type { Store } from "../store/contract.js";
import type { LocatedTask } from "../store/overview.js";
import type { AuditLine, ChainNode, Readings, TaskLine } from "./page/shapes.js";
import { timelineOf } from "./timeline.js";

/** A task's records are looked for from this long before it began until this long after it settled. */
const SLACK_MS = 3 * 60_000;
const RECORDS = { read: 2000, shown: 100 };
/** How many tasks of this store one chain may descend into. */
const MAX_DESCENDANTS = 20;
const SENDS = new Set(["SendMessage", "SendStreamingMessage"]);

export function taskLine({ owner, row }: LocatedTask): TaskLine {
  const { id, contextId, skill, turn, updatedAt } = row;
  const { name, tenant } = describeOwner(owner);
  return {
    id,
    contextId,
    agent: owner.agent,
    skill,
    state: stateName(row.state),
    owner: name,
    tenant,
    turn,
    updatedAt,
  };
}

export function auditLine(row: AuditRow): AuditLine {
  return { key: row.key, writer: row.writer, seq: row.seq, record: recordOf(row) ?? {} };
}

export async function taskView(store: Store, id: string): Promise<Readings["task"]> {
  const task = await store.overview.locate(id);
  if (!task) throw new A2AError("TASK_NOT_FOUND", "This store has no such task. It may be a peer's, or pruned.");
  const rows = await rowsOf(store, task);
  return {
    task: taskLine(task),
    timeline: await timelineOf(store.tasks, task),
    chain: await chainOf(store, task, rows),
    audit: rows.slice(0, RECORDS.shown).map(auditLine),
  };
}

function rowsOf({ audit }: Store, { row, createdAt }: LocatedTask): Promise<AuditRow[]> {
  const until = isSettled(row.state) ? row.updatedAt + SLACK_MS : undefined;
  return audit.query({ taskId: row.id, since: createdAt - SLACK_MS, until, limit: RECORDS.read });
}

function sendsOf(rows: readonly AuditRow[], direction: AuditRecord["direction"]): AuditRecord[] {
  return rows.flatMap((row) => recordOf(row) ?? []).filter((it) => it.direction === direction && SENDS.has(it.method));
}

/** From the person for whom the task runs, through its caller and its agent, to the peers that it called. */
async function chainOf(store: Store, task: LocatedTask, rows: readonly AuditRow[]): Promise<ChainNode[]> {
  const start = sendsOf(rows, "in").find(({ outcome }) => outcome === "ok");
  if (!start) return [];
  const children = await callsOf(store, rows, new Set([task.row.id]));
  const agent: ChainNode = { role: "agent", name: start.callee, note: task.row.skill, children };
  const caller: ChainNode = { role: "caller", name: start.caller, note: start.auth_scheme, children: [agent] };
  return [start.on_behalf_of ? { role: "principal", name: start.on_behalf_of, children: [caller] } : caller];
}

async function callsOf(store: Store, rows: readonly AuditRow[], visited: Set<string>): Promise<ChainNode[]> {
  // A task calls on its owner's behalf. Any other record is that of a client which shares the store, and called the task.
  const own = sendsOf(rows, "out").filter(({ on_behalf_of }) => on_behalf_of !== undefined);
  // Of several messages to one child, the last tells how it went.
  const calls = new Map(own.map((call) => [JSON.stringify([call.callee, call.child_task_id]), call]));
  const nodes: ChainNode[] = [];
  for (const { callee, outcome, on_behalf_of, child_task_id: id } of calls.values()) {
    const fresh = id !== undefined && !visited.has(id) && visited.add(id).size <= MAX_DESCENDANTS;
    const child = fresh ? await store.overview.locate(id) : undefined;
    const notes = [on_behalf_of && `for ${on_behalf_of}`, id && !child && `its task ${id}`].filter(Boolean);
    const children = child ? await callsOf(store, await rowsOf(store, child), visited) : [];
    nodes.push({ role: "peer", name: callee, note: notes.join(" · "), taskId: child?.row.id, outcome, children });
  }
  return nodes;
}
