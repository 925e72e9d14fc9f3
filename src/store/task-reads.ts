import type { Owner, StoredEvent, StoredTask, TaskRow, TaskStore } from "./contract.js";
import type { Database, Params } from "./database.js";
import {
  EVENT_COLUMNS,
  type EventColumns,
  eventKey,
  MAX_SEQ,
  nameTag,
  storedOwner,
  TASK_COLUMNS,
  type TaskColumns,
  TERMINAL_CODES,
  toEvent,
  toTaskRow,
} from "./rows.js";
import { fromStored, toStored } from "./stored-text.js";

// Ids and digests are random, so their indexes hold only a prefix. The whole value is then compared in the row.
export const HAS_ID = "substr(t.id, 1, 8) = substr(@id, 1, 8) AND t.id = @id";
const BY_ID = `SELECT ${TASK_COLUMNS} FROM legate_tasks t WHERE ${HAS_ID} AND t.owner = @owner`;

export const BY_ALIAS = `SELECT ${TASK_COLUMNS} FROM legate_tasks t WHERE t.alias = @alias AND t.owner = @owner`;

export const BY_MESSAGE = `SELECT ${TASK_COLUMNS} FROM legate_events e CROSS JOIN legate_tasks t
  WHERE substr(e.digest, 1, 8) = substr(@digest, 1, 8) AND e.digest = @digest AND t.key = e.key >> 28
    AND t.owner = @owner AND (t.state NOT IN ${TERMINAL_CODES} OR t.updated_at >= @since)`;

const OWNED = "EXISTS (SELECT 1 FROM legate_tasks WHERE key = @key AND owner = @owner)";

const EVENTS_BETWEEN = `SELECT ${EVENT_COLUMNS} FROM legate_events e
  WHERE e.key BETWEEN ${eventKey("@key", "@first")} AND ${eventKey("@key", "@seq")} ORDER BY e.key`;

const EVENTS_PER_READ = 1000;
const EVENTS_AFTER = `SELECT ${EVENT_COLUMNS} FROM (
    SELECT key, sum(size) OVER (ORDER BY key) - size AS earlier FROM (
      SELECT key, octet_length(json) + coalesce(octet_length(input), 0) AS size FROM legate_events
      WHERE key > ${eventKey("@key", "@after")} AND key <= ${eventKey("@key", MAX_SEQ)} AND ${OWNED}
      ORDER BY key LIMIT ${EVENTS_PER_READ}) sizes) sums
  CROSS JOIN legate_events e WHERE e.key = sums.key AND (earlier = 0 OR earlier < @bytes) ORDER BY sums.key`;

export function taskReads(db: Database): Omit<TaskStore, "create" | "change" | "list"> {
  async function findOne(sql: string, params: Params): Promise<TaskRow | undefined> {
    const [columns] = await db.read<TaskColumns>(sql, params);
    return columns && toTaskRow(columns);
  }

  function find(owner: Owner, id: string): Promise<TaskRow | undefined> {
    return findOne(BY_ID, { owner: storedOwner(owner).tag, id: toStored(id) });
  }

  return {
    find,
    findByAlias: (owner, alias) => findOne(BY_ALIAS, { owner: storedOwner(owner).tag, alias: nameTag(alias) }),
    findByMessage: (owner, digest, since) =>
      findOne(BY_MESSAGE, { owner: storedOwner(owner).tag, digest: toStored(digest), since }),

    async read(owner, id, after = 0): Promise<StoredTask | undefined> {
      const row = await find(owner, id);
      if (!row) return undefined;
      if (after >= row.seq) return { row, events: [] };
      // The log only grows, so these events agree with the row. There are none if the task was deleted in between.
      const events = await db.read<EventColumns>(EVENTS_BETWEEN, { key: row.key, first: after + 1, seq: row.seq });
      return events.length === 0 ? undefined : { row, events: events.map(toEvent) };
    },

    async events(owner, key, after, maxBytes): Promise<StoredEvent[]> {
      const params = { owner: storedOwner(owner).tag, key, after: Math.min(after, MAX_SEQ), bytes: maxBytes };
      return (await db.read<EventColumns>(EVENTS_AFTER, params)).map(toEvent);
    },

    async records(owner, key): Promise<Map<string, string>> {
      const rows = await db.read<{ name: string; value: string }>(
        `SELECT name, value FROM legate_records WHERE task = @key AND ${OWNED}`,
        { owner: storedOwner(owner).tag, key },
      );
      return new Map(rows.map(({ name, value }) => [fromStored(name), fromStored(value)]));
    },
  };
}
