// A task's row names the writer that holds it, and the writer's row says until when. So one write renews every lease.

import type { Coordination, OwnedTask } from "./contract.js";
import type { Committer, Database } from "./database.js";
import { type OwnerColumns, TASK_COLUMNS, type TaskColumns, toOwner, toTaskRow } from "./rows.js";
import { toStored } from "./stored-text.js";

/** `secret` is the id of the secret that this writer seals with. */
export function coordination(db: Database, committer: Committer, writer: number, secret: string): Coordination {
  const { now, each, lockFreeRows } = db.dialect;
  let tidied = false;

  return {
    async renew(ttlMs): Promise<void> {
      await db.write(
        [
          `INSERT INTO legate_writers (key, expires_at, secret) VALUES (@writer, ${now} + @ttl, @secret)
           ON CONFLICT (key) DO UPDATE SET expires_at = excluded.expires_at`,
        ],
        { writer, secret, ttl: ttlMs },
      );
      if (tidied) return;
      // Each start clears away the writers that died before it. One that is merely slow gets its row back as it renews.
      await db.write([
        `DELETE FROM legate_writers WHERE key IN (
        SELECT key FROM legate_writers WHERE expires_at < ${now} ${lockFreeRows})`,
      ]);
      tidied = true;
    },

    async abandoned(agent, limit): Promise<OwnedTask[]> {
      const rows = await db.read<TaskColumns & OwnerColumns>(
        `SELECT ${TASK_COLUMNS}, t.agent, t.owner_id FROM legate_tasks t
         WHERE t.writer IS NOT NULL AND t.writer <> @writer AND t.agent = @agent
           AND t.writer NOT IN (SELECT key FROM legate_writers WHERE expires_at > ${now})
         ORDER BY t.owner LIMIT @limit`,
        { writer, agent: toStored(agent), limit },
      );

      return rows.map((columns) => ({ owner: toOwner(columns), row: toTaskRow(columns) }));
    },

    positions: (keys) =>
      db.read(`SELECT key, seq, epoch FROM legate_tasks WHERE key IN (${each("@keys", "bigint")})`, { keys }),

    onChange: (listener) => committer.onChange(listener),

    get pollMs(): number {
      return committer.pollMs;
    },
  };
}

/** A writer without a row holds nothing. */
export async function resign(db: Database, writer: number): Promise<void> {
  await db.write(["DELETE FROM legate_writers WHERE key = @writer"], { writer });
}
