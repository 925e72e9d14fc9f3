// A leased task changes often, and there are few of them. So only tasks at rest are in the ordered indexes and the
// counters, and a listing merges the leased ones in.

import type { Owner, StoredTask, TaskPage, TaskQuery } from "./contract.js";
import type { Database, Dialect } from "./database.js";
import {
  EVENT_COLUMNS,
  EVENTS_OF_TASK,
  type EventColumns,
  KIND_CODES,
  STATE_CODES,
  storedOwner,
  TASK_COLUMNS,
  type TaskColumns,
  toEvent,
  toTaskRow,
} from "./rows.js";
import { toStored } from "./stored-text.js";

const NEWEST_FIRST = "ORDER BY updated_at DESC, key DESC LIMIT @limit";

export async function listTasks(db: Database, owner: Owner, query: TaskQuery): Promise<TaskPage> {
  const params = {
    owner: storedOwner(owner).tag,
    context: query.contextId === undefined ? undefined : toStored(query.contextId),
    since: query.updatedSince,
    at: query.after?.updatedAt,
    key: query.after?.key,
    limit: query.limit + 1,
  };
  const kinds = query.artifacts ? "" : `AND e.kind < ${KIND_CODES.artifact}`;
  const wanted = `${db.dialect.eventsOfTask} e WHERE ${EVENTS_OF_TASK} ${kinds}`;
  const [rows, [counted]] = await Promise.all([
    db.read<TaskColumns & { size: number }>(pageQuery(db.dialect, query, wanted), params),
    db.read<{ total: number }>(totalQuery(query), params),
  ]);

  const tasks = new Map<number, StoredTask>();
  let size = 0;
  for (const columns of rows.slice(0, query.limit)) {
    tasks.set(columns.key, { row: toTaskRow(columns), events: [] });
    size += columns.size;
    if (size >= query.maxBytes) break;
  }
  const events = await db.read<EventColumns & { task: number }>(
    `SELECT t.key AS task, ${EVENT_COLUMNS} FROM legate_tasks t CROSS JOIN ${wanted}
     AND t.key IN (${db.dialect.each("@keys", "bigint")}) ORDER BY t.key, e.key`,
    { keys: [...tasks.keys()] },
  );
  for (const columns of events) {
    const task = tasks.get(columns.task);
    if (task && columns.seq <= task.row.seq) task.events.push(toEvent(columns));
  }
  return {
    tasks: [...tasks.values()].filter((task) => task.events.length > 0),
    more: rows.length > tasks.size,
    total: counted?.total ?? 0,
  };
}

/** `wanted` selects the events that count towards a task's size. */
function pageQuery(dialect: Dialect, query: TaskQuery, wanted: string): string {
  const after = query.after ? "AND (updated_at, key) < (@at, @key)" : "";
  const { leased, resting } = ranges(query);
  const newest = [leased, ...resting].map((range) =>
    dialect.mergedPart(`SELECT key, updated_at FROM legate_tasks WHERE ${range} ${after}`, NEWEST_FIRST),
  );
  return `SELECT ${TASK_COLUMNS},
      (SELECT sum(octet_length(e.json) + coalesce(octet_length(e.input), 0)) FROM ${wanted}) AS size
    FROM (${newest.join(" UNION ALL ")} ${NEWEST_FIRST}) page CROSS JOIN legate_tasks t
    WHERE t.key = page.key ORDER BY page.updated_at DESC, page.key DESC`;
}

function totalQuery(query: TaskQuery): string {
  const count = (range: string): string => `(SELECT count(*) FROM legate_tasks WHERE ${range})`;
  const { leased, resting } = ranges(query);
  const atRest =
    query.contextId === undefined && query.updatedSince === undefined
      ? `(SELECT coalesce(sum(tasks), 0) FROM legate_counts WHERE owner = @owner AND ${shelves(query).any})`
      : resting.map(count).join(" + ");
  return `SELECT ${count(leased)} + ${atRest} AS total`;
}

/** Conditions that each select one range of one index, and together every matching task once. */
function ranges(query: TaskQuery): { leased: string; resting: string[] } {
  const mine = query.updatedSince === undefined ? "owner = @owner" : "owner = @owner AND updated_at >= @since";
  const { any, each } = shelves(query);
  if (query.contextId === undefined) {
    return {
      leased: `writer IS NOT NULL AND ${mine} AND ${any}`,
      resting: each.map((shelf) => `writer IS NULL AND ${mine} AND ${shelf}`),
    };
  }
  const matching = `${mine} AND ${any} AND context_id = @context`;
  return {
    leased: `writer IS NOT NULL AND ${matching}`,
    resting: [`writer IS NULL AND substr(context_id, 1, 100) = substr(@context, 1, 100) AND ${matching}`],
  };
}

/** The pairs of state and visibility that a query wants. `+ 0` keeps `any` from choosing the index. */
function shelves(query: TaskQuery): { any: string; each: string[] } {
  const states = query.state === undefined ? Object.values(STATE_CODES) : [STATE_CODES[query.state]];
  const hidden = query.hidden ? [0, 1] : [0];
  return {
    any: `state + 0 IN (${states.join()}) AND hidden + 0 IN (${hidden.join()})`,
    each: hidden.flatMap((flag) => states.map((state) => `hidden = ${flag} AND state = ${state}`)),
  };
}
