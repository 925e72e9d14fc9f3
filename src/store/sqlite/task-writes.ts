// The hot path. Statements are prepared once and take positional parameters. `OR FAIL` spares SQLite a journal for
// each statement; a failure rolls the whole transaction back anyway.

import type { Statement } from "better-sqlite3";
import type { Attachments, Creation, NewEvent, NewTask, Owner, TaskChange } from "../contract.js";
import { eventKey, KIND_CODES, nameTag, STATE_CODES, storedOwner, type TaskColumns, toTaskRow } from "../rows.js";
import { toStored } from "../stored-text.js";
import { BY_ALIAS, BY_MESSAGE } from "../task-reads.js";
import { putWebhook, storedWebhook, wakeWebhooks } from "../webhooks.js";
import type { SqliteDatabase } from "./database.js";

type Position = [epoch: number, seq: number, writer: number | null, state: number, hidden: number, hooked: number];

/** Applies task writes inside a transaction. */
export class TaskWrites {
  /** Whether a write made a webhook due. The reader resets it. */
  webhooksDue = false;
  readonly #db: SqliteDatabase;
  readonly #writer: number;
  readonly #duplicate: Statement;
  readonly #insertTask: Statement;
  readonly #position: Statement;
  readonly #advance: Statement;
  readonly #update: Statement;
  readonly #count: Statement;
  readonly #insertEvent: Statement;

  constructor(db: SqliteDatabase, writer: number) {
    const prepare = (sql: string): Statement => db.connection.prepare(sql);
    this.#db = db;
    this.#writer = writer;
    this.#duplicate = prepare(BY_MESSAGE);
    this.#insertTask = prepare(`INSERT OR FAIL INTO legate_tasks
      (owner, writer, epoch, seq, state, hidden, updated_at, created_at, turn, attempt, id, context_id, skill, alias, agent, owner_id)
      VALUES (?, ${writer}, 1, 1, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?)`);
    this.#position = prepare(`SELECT epoch, seq, writer, state, hidden,
      EXISTS (SELECT 1 FROM legate_webhooks WHERE task = t.key) FROM legate_tasks t WHERE key = ? AND owner = ?`).raw();
    this.#advance = prepare("UPDATE OR FAIL legate_tasks SET seq = ? WHERE key = ?");
    this.#update = prepare(`UPDATE OR FAIL legate_tasks SET epoch = ?, seq = ?, writer = ?, state = ?, hidden = ?,
      updated_at = coalesce(?, updated_at), turn = coalesce(?, turn), attempt = coalesce(?, attempt) WHERE key = ?`);
    this.#count = prepare(`INSERT OR FAIL INTO legate_counts (owner, hidden, state, slot, tasks) VALUES (?, ?, ?, 0, ?)
      ON CONFLICT DO UPDATE SET tasks = tasks + excluded.tasks`);
    this.#insertEvent = prepare(`INSERT OR FAIL INTO legate_events (key, kind, digest, json, input)
      VALUES (${eventKey("?", "?")}, ?, ?, ?, ?)`);
  }

  create(owner: Owner, task: NewTask): Creation {
    const { tag, agent, id } = storedOwner(owner);
    if (task.digest !== undefined && task.duplicateSince !== undefined) {
      const found = this.#duplicate.get({ owner: tag, digest: toStored(task.digest), since: task.duplicateSince });
      if (found) return { existing: toTaskRow(found as TaskColumns), by: "message" };
    }
    const alias = task.alias === undefined ? null : nameTag(task.alias);
    if (alias !== null) {
      const [found] = this.#db.run<TaskColumns>(BY_ALIAS, { owner: tag, alias });
      if (found) return { existing: toTaskRow(found), by: "alias" };
    }
    const key = this.#insertTask.run(
      tag,
      STATE_CODES[task.state],
      Number(task.hidden),
      task.updatedAt,
      task.updatedAt,
      task.attempt,
      toStored(task.id),
      toStored(task.contextId),
      toStored(task.skill),
      alias,
      agent,
      id,
    ).lastInsertRowid as number;
    this.#append(tag, key, 0, [task.event], task, false);
    return { key };
  }

  change(owner: Owner, change: TaskChange): number | undefined {
    const { tag } = storedOwner(owner);
    const { key, lease, set, events } = change;
    const position = this.#position.get(key, tag) as Position | undefined;
    if (!position) return undefined;
    const [epoch, seq, writer, state, hidden, hooked] = position;
    if (epoch !== change.epoch || seq !== (change.seq ?? seq)) return undefined;

    const last = seq + events.length;
    if (lease || set) {
      const nextWriter = lease ? (lease === "take" ? this.#writer : null) : writer;
      const nextState = set?.state === undefined ? state : STATE_CODES[set.state];
      const nextHidden = Number(set?.hidden ?? hidden);
      const nextEpoch = lease ? epoch + 1 : epoch;
      this.#update.run(
        nextEpoch,
        last,
        nextWriter,
        nextState,
        nextHidden,
        set?.updatedAt,
        set?.turn,
        set?.attempt,
        key,
      );
      if (writer === null) this.#count.run(tag, hidden, state, -1);
      if (nextWriter === null) this.#count.run(tag, nextHidden, nextState, 1);
    } else if (last > seq) {
      this.#advance.run(last, key);
    }
    if (change.clearRecords) this.#db.run("DELETE FROM legate_records WHERE task = @key", { key });
    this.#append(tag, key, seq, events, change, hooked === 1);
    return last;
  }

  #append(
    owner: string,
    task: number,
    after: number,
    events: readonly NewEvent[],
    { digest, records, webhook }: Attachments,
    hooked: boolean,
  ): void {
    let seq = after;
    for (const { kind, json, input } of events) {
      const first = seq === after && digest !== undefined;
      this.#insertEvent.run(task, ++seq, KIND_CODES[kind], first ? toStored(digest) : null, json, input);
    }
    if (records) for (const [name, value] of records) this.#record(task, name, value);

    const { now } = this.#db.dialect;
    if (webhook) {
      const params = { owner, task, after, ...storedWebhook(webhook) };
      for (const sql of putWebhook(now, "@after", "TRUE")) this.#db.run(sql, params);
      this.webhooksDue = true;
    }
    if ((hooked || webhook) && this.#db.run(`${wakeWebhooks(now)} RETURNING 1`, { task }).length > 0) {
      this.webhooksDue = true;
    }
  }

  #record(task: number, name: string, value: string | null): void {
    const tag = nameTag(name);
    if (value === null) {
      this.#db.run("DELETE FROM legate_records WHERE task = @task AND tag = @tag", { task, tag });
    } else {
      const params = { task, tag, name: toStored(name), value: toStored(value) };
      this.#db.run(
        "INSERT OR REPLACE INTO legate_records (task, tag, name, value) VALUES (@task, @tag, @name, @value)",
        params,
      );
    }
  }
}
