// `due_at` is null while a webhook is idle or given up. Otherwise it is when the webhook may next be claimed, whether
// it waits for a retry or for a claim to run out.

import type { Database } from "./database.js";
import { type OwnerColumns, storedOwner, toOwner } from "./rows.js";
import { fromStored, toStored } from "./stored-text.js";
import type { ClaimedWebhook, NewWebhook, Settlement, Webhook, WebhookStore } from "./webhook-contract.js";

interface WebhookColumns extends OwnerColumns, Pick<ClaimedWebhook, "key" | "id" | "lane" | "config" | "claim"> {
  task: number;
  task_id: string;
  delivered: number;
  failures: number;
  last_error: string | null;
  given_up_at: number | null;
}

const SHOWN_SEQ = "SELECT seq FROM legate_tasks WHERE key = @task AND hidden = 0";
const OWNED = "task = @task AND owner = @owner";

/**
 * Replaces the config of the webhook `@id`, or adds it after the event `after` if `room` holds. A new config gets a
 * fresh start, and a delivery under the old one can no longer be settled.
 */
export function putWebhook(now: string, after: string, room: string): string[] {
  return [
    `UPDATE legate_webhooks SET lane = @lane, config = @config, claim = claim + 1, failures = 0, last_error = NULL,
       given_up_at = NULL, due_at = CASE WHEN delivered < (${SHOWN_SEQ}) THEN ${now} END
     WHERE ${OWNED} AND id = @id`,
    `INSERT INTO legate_webhooks (task, owner, agent, owner_id, task_id, id, lane, config, delivered)
     SELECT key, owner, agent, owner_id, id, @id, @lane, @config, ${after} FROM legate_tasks
     WHERE key = @task AND owner = @owner AND ${room}
       AND NOT EXISTS (SELECT 1 FROM legate_webhooks WHERE task = @task AND id = @id)`,
  ];
}

/** Makes the idle webhooks of `@task` due if it has events for them. */
export function wakeWebhooks(now: string): string {
  return `UPDATE legate_webhooks SET due_at = ${now}
    WHERE task = @task AND due_at IS NULL AND given_up_at IS NULL AND delivered < (${SHOWN_SEQ})`;
}

export function webhookStore(db: Database, listeners: Set<() => void>): WebhookStore {
  const { now, each, lockRows, lockFreeRows } = db.dialect;
  const due = `agent = @agent AND due_at <= ${now}`;

  // The recursion hops from lane to lane in the index, past any backlog.
  const nextLane = "SELECT min(lane) FROM legate_webhooks WHERE agent = @agent AND due_at IS NOT NULL";
  const dueLanes = `WITH RECURSIVE lanes (name) AS (
      ${nextLane} UNION ALL SELECT (${nextLane} AND lane > name) FROM lanes WHERE name IS NOT NULL)
    SELECT name, (SELECT count(*) FROM (SELECT 1 FROM legate_webhooks WHERE ${due} AND lane = name LIMIT @most) w) AS due
    FROM (SELECT name, (SELECT min(due_at) FROM legate_webhooks WHERE ${due} AND lane = name) AS since FROM lanes) o
    WHERE since IS NOT NULL AND name NOT IN (${each("@skip", "text")}) ORDER BY since LIMIT @limit`;
  const claimFromLane = `UPDATE legate_webhooks SET claim = claim + 1, due_at = ${now} + @hold
    WHERE key IN (WITH chosen AS MATERIALIZED (
      SELECT key FROM legate_webhooks WHERE ${due} AND lane = @lane ORDER BY due_at LIMIT @share ${lockFreeRows})
      SELECT key FROM chosen)
    RETURNING *`;

  function nextDue(next: Settlement["next"]): string {
    if (next === "give-up") return `given_up_at = ${now}, due_at = NULL`;
    if (next !== "release") return `due_at = ${now} + @wait`;
    // The lock orders this against a commit that appends an event and finds the webhook still claimed.
    return `due_at = CASE WHEN @delivered < (${SHOWN_SEQ} ${lockRows}) THEN ${now} END`;
  }

  function announce(rows: readonly { due_at: number | null }[]): void {
    if (rows.some((row) => row.due_at !== null)) for (const listener of listeners) listener();
  }

  return {
    async put(owner, task, { id, lane, config }, max): Promise<boolean> {
      const rows = await db.write<{ due_at: number | null }>(
        [
          `SELECT 1 FROM legate_tasks WHERE key = @task AND owner = @owner ${lockRows}`,
          ...putWebhook(now, "seq", "(SELECT count(*) FROM legate_webhooks WHERE task = @task) < @max"),
          `SELECT due_at FROM legate_webhooks WHERE ${OWNED} AND id = @id`,
        ],
        { owner: storedOwner(owner).tag, task, max, ...storedWebhook({ id, lane, config }) },
      );
      announce(rows);
      return rows.length > 0;
    },

    async list(owner, task): Promise<Webhook[]> {
      const sql = `SELECT * FROM legate_webhooks WHERE ${OWNED} ORDER BY key`;
      return (await db.read<WebhookColumns>(sql, { owner: storedOwner(owner).tag, task })).map(toWebhook);
    },

    async delete(owner, task, id): Promise<void> {
      const params = { owner: storedOwner(owner).tag, task, id: toStored(id) };
      await db.write([`DELETE FROM legate_webhooks WHERE ${OWNED} AND id = @id`], params);
    },

    async backlog(owner, max): Promise<number> {
      const [row] = await db.read<{ waiting: number }>(
        `SELECT count(*) AS waiting FROM (
           SELECT 1 FROM legate_webhooks WHERE owner = @owner AND due_at IS NOT NULL LIMIT @max) w`,
        { owner: storedOwner(owner).tag, max },
      );
      return row?.waiting ?? 0;
    },

    async claim(agent, { limit, perLane, skipLanes, holdMs }): Promise<ClaimedWebhook[]> {
      const params = { agent: toStored(agent), limit, most: perLane, skip: skipLanes.map(toStored), hold: holdMs };
      const lanes = await db.read<{ name: string; due: number }>(dueLanes, params);
      // Those that want least are served first, and the rest split what is left.
      let left = limit;
      const claims = lanes
        .sort((a, b) => a.due - b.due)
        .map(({ name, due }, index) => {
          const share = Math.min(due, Math.floor(left / (lanes.length - index)));
          left -= share;
          return db.write<WebhookColumns>([claimFromLane], { ...params, lane: name, share });
        });
      return (await Promise.all(claims)).flat().map((columns) => ({ ...toWebhook(columns), claim: columns.claim }));
    },

    async settle({ key, taskKey, claim }, { delivered, failures, lastError, next }): Promise<boolean> {
      const wait = typeof next === "string" ? 0 : "holdMs" in next ? next.holdMs : next.retryInMs;
      const error = lastError === undefined ? null : toStored(lastError);
      const rows = await db.write<{ due_at: number | null }>(
        [
          `UPDATE legate_webhooks SET delivered = @delivered, failures = @failures, last_error = @error, ${nextDue(next)}
           WHERE key = @key AND claim = @claim RETURNING due_at`,
        ],
        { key, task: taskKey, claim, delivered, failures, error, wait: Math.ceil(wait) },
      );
      if (next === "release") announce(rows);
      return rows.length > 0;
    },

    onDue(listener): () => void {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },

    async givenUp({ after = 0, limit }): Promise<Webhook[]> {
      const sql =
        "SELECT * FROM legate_webhooks WHERE given_up_at IS NOT NULL AND key > @after ORDER BY key LIMIT @limit";
      return (await db.read<WebhookColumns>(sql, { after, limit })).map(toWebhook);
    },

    async retry(key): Promise<number> {
      const rows = await db.write<{ due_at: number }>(
        [
          `UPDATE legate_webhooks SET given_up_at = NULL, failures = 0, due_at = ${now}
           WHERE given_up_at IS NOT NULL ${key === undefined ? "" : "AND key = @key"} RETURNING due_at`,
        ],
        { key },
      );
      announce(rows);
      return rows.length;
    },
  };
}

export function storedWebhook({ id, lane, config }: NewWebhook): NewWebhook {
  return { id: toStored(id), lane: toStored(lane), config: toStored(config) };
}

function toWebhook(columns: WebhookColumns): Webhook {
  return {
    key: columns.key,
    owner: toOwner(columns),
    taskKey: columns.task,
    taskId: fromStored(columns.task_id),
    id: fromStored(columns.id),
    lane: fromStored(columns.lane),
    config: fromStored(columns.config),
    delivered: columns.delivered,
    failures: columns.failures,
    ...(columns.last_error !== null && { lastError: fromStored(columns.last_error) }),
    ...(columns.given_up_at !== null && { givenUpAt: columns.given_up_at }),
  };
}
