import { databaseOf } from "../assemble.js";
import type { Owner, Store } from "../contract.js";
import type { Database, Params } from "../database.js";
import { EVENTS_OF_TASK, type OwnerColumns, storedOwner, TERMINAL_CODES, toOwner } from "../rows.js";
import type { Progress } from "./progress.js";

const COUNTERS_PER_READ = 200;
const PAGE_END = `SELECT owner FROM legate_counts WHERE owner > @after ORDER BY owner LIMIT 1 OFFSET ${COUNTERS_PER_READ}`;
const ABOVE_EVERY_TAG = "~";
const TASKS_PER_WRITE = 200;
const EVENTS_PER_WRITE = 5000;

/** Everyone who has a task, a page at a time. */
async function* ownerPages(db: Database): AsyncGenerator<{ owner: Owner; tasks: number }[]> {
  const sql = `SELECT o.tasks, t.agent, t.owner_id FROM (
      SELECT owner, sum(tasks) AS tasks FROM (
        SELECT owner, tasks FROM legate_counts UNION ALL SELECT owner, 1 FROM legate_tasks WHERE writer IS NOT NULL) c
      WHERE owner > @after AND owner <= @last GROUP BY owner HAVING sum(tasks) > 0) o
    CROSS JOIN legate_tasks t WHERE t.key = coalesce(
      (SELECT key FROM legate_tasks WHERE owner = o.owner AND writer IS NULL ORDER BY hidden, state LIMIT 1),
      (SELECT key FROM legate_tasks WHERE owner = o.owner AND writer IS NOT NULL LIMIT 1))
    ORDER BY o.owner`;
  for (let after = ""; after !== ABOVE_EVERY_TAG;) {
    const last = (await db.read<{ owner: string }>(PAGE_END, { after }))[0]?.owner ?? ABOVE_EVERY_TAG;
    const rows = await db.read<OwnerColumns & { tasks: number }>(sql, { after, last });
    yield rows.map((row) => ({ owner: toOwner(row), tasks: row.tasks }));
    after = last;
    // SQLite answers at once, so without this no request would be served until the last page.
    await new Promise(setImmediate);
  }
}

/** Everyone who has a task in the store, with how many. */
export async function* listOwners(store: Store): AsyncGenerator<{ owner: Owner; tasks: number }> {
  for await (const page of ownerPages(databaseOf(store))) yield* page;
}

/**
 * Deletes the tasks that ended before a time, of one agent or of all, and gives their number. A task stays while a
 * webhook has yet to get its events. Replicas may all do this at once.
 */
export async function pruneTasks(
  store: Store,
  { before, agent, signal, onProgress }: Progress & { before: number; agent?: string; signal?: AbortSignal },
): Promise<number> {
  const db = databaseOf(store);
  const ended = `SELECT key, seq FROM legate_tasks t
    WHERE writer IS NULL AND owner IN (${db.dialect.each("@owners", "text")}) AND hidden IN (0, 1)
      AND state IN ${TERMINAL_CODES} AND updated_at < @before
      AND NOT EXISTS (SELECT 1 FROM legate_webhooks WHERE task = t.key AND due_at IS NOT NULL)`;
  let deleted = 0;
  for await (const page of ownerPages(db)) {
    const owners = page
      .filter(({ owner }) => owner.agent === (agent ?? owner.agent))
      .map(({ owner }) => storedOwner(owner).tag);
    for await (const count of deleteSelected(db, ended, { owners, before })) {
      deleted += count;
      onProgress?.(deleted);
      if (signal?.aborted) break;
    }
    if (signal?.aborted) break;
  }
  return deleted;
}

/** Deletes all of an owner's tasks, running ones too, with their events, records and webhooks. Gives their number. */
export async function eraseOwner(store: Store, owner: Owner, { onProgress }: Progress = {}): Promise<number> {
  const owned = `SELECT key, seq FROM legate_tasks WHERE owner = @owner AND writer IS NOT NULL
    UNION ALL SELECT key, seq FROM legate_tasks WHERE owner = @owner AND writer IS NULL`;
  let deleted = 0;
  for await (const count of deleteSelected(databaseOf(store), owned, { owner: storedOwner(owner).tag })) {
    deleted += count;
    onProgress?.(deleted);
  }
  return deleted;
}

/** Deletes what `select` finds until it finds nothing, and yields the count of each transaction. */
async function* deleteSelected(db: Database, select: string, params: Params): AsyncGenerator<number> {
  const chosen = `IN (${db.dialect.each("@keys", "bigint")})`;
  const statements = [
    `SELECT 1 FROM legate_tasks WHERE key ${chosen} ORDER BY key ${db.dialect.lockRows}`,
    `DELETE FROM legate_events WHERE key IN (
       SELECT e.key FROM legate_tasks t CROSS JOIN ${db.dialect.eventsOfTask} e
       WHERE t.key ${chosen} AND ${EVENTS_OF_TASK})`,
    `DELETE FROM legate_records WHERE task ${chosen}`,
    `DELETE FROM legate_webhooks WHERE task ${chosen}`,
    `INSERT INTO legate_counts (owner, hidden, state, slot, tasks)
     SELECT owner, hidden, state, 0, -count(*) FROM legate_tasks WHERE key ${chosen} AND writer IS NULL
     GROUP BY owner, hidden, state ORDER BY owner, hidden, state
     ON CONFLICT (owner, hidden, state, slot) DO UPDATE SET tasks = legate_counts.tasks + excluded.tasks`,
    `DELETE FROM legate_tasks WHERE key ${chosen} RETURNING 1`,
  ];
  for (;;) {
    const keys: number[] = [];
    let events = 0;
    for (const { key, seq } of await db.read<{ key: number; seq: number }>(
      `${select} LIMIT ${TASKS_PER_WRITE}`,
      params,
    )) {
      keys.push(key);
      events += seq;
      if (events >= EVENTS_PER_WRITE) break;
    }
    if (keys.length === 0) return;
    yield (await db.write(statements, { keys })).length;
  }
}
