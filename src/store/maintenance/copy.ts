import type Sqlite from "better-sqlite3";
import type { PoolClient } from "pg";
import { badConfiguration } from "../../protocol/errors.js";
import { databaseOf } from "../assemble.js";
import { RETIRED_KEYS, retireAuditKeys } from "../audit.js";
import type { Store } from "../contract.js";
import { PostgresDatabase } from "../postgres/database.js";
import type { Progress } from "./progress.js";
import { SEALED_COLUMNS } from "./reseal.js";
import { withSnapshot } from "./snapshot.js";

const TABLES = [
  "tasks",
  "counts",
  "events",
  "records",
  "webhooks",
  "entries",
  "audit",
  "audit_heads",
  "audit_anchors",
].map((name) => `legate_${name}`);
const CHARACTERS_PER_INSERT = 2 ** 20;

const OCCUPIED = `SELECT FROM legate_tasks UNION ALL SELECT FROM legate_audit
  UNION ALL SELECT FROM legate_entries WHERE space <> '${RETIRED_KEYS}' LIMIT 1`;

/**
 * Copies a SQLite store that no server is using into an empty PostgreSQL store, all or nothing, and gives the number of
 * rows. What was sealed is sealed again under the target's secret.
 */
export function copyToPostgres(from: Store, to: Store, { onProgress }: Progress = {}): Promise<number> {
  return withSnapshot(from, async (snapshot) => {
    const target = databaseOf(to);
    if (!(target instanceof PostgresDatabase)) throw badConfiguration("A store is copied to a postgres:// URL.");
    if (snapshot.prepare("SELECT 1 FROM legate_writers WHERE expires_at > ?").get(Date.now())) {
      throw badConfiguration(
        `A server is using ${snapshot.name}, and what it writes next would be left behind. Stop it first.`,
      );
    }
    const occupied = badConfiguration(`The store at ${target.location} is not empty. Copy into a new database.`);
    if ((await target.read(OCCUPIED)).length > 0) throw occupied;
    await retireAuditKeys(from.keyring, to);

    const counts = TABLES.map((table) => `(SELECT count(*) FROM ${table})`);
    const total = snapshot
      .prepare(`SELECT ${counts.join(" + ")}`)
      .pluck()
      .get() as number;
    const copied = await target.withClient(async (client) => {
      await client.query(`BEGIN; LOCK TABLE ${TABLES.join()} IN EXCLUSIVE MODE`);
      const empty = (await client.query(OCCUPIED)).rowCount === 0;
      let done = 0;
      for (const table of empty ? TABLES : []) {
        const insert = `INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, $1) ON CONFLICT DO NOTHING`;
        for (const rows of batches(snapshot, table, (text) => from.keyring.reseal(text, to.keyring))) {
          await client.query(insert, [`[${rows.join()}]`]);
          done += rows.length;
          onProgress?.(done, total);
        }
      }
      if (empty) await continueKeys(snapshot, client);
      await client.query("COMMIT");
      return empty;
    });
    if (!copied) throw occupied;
    return total;
  });
}

/** A table's rows as JSON texts. An event's key can pass 2^53, so integers travel as strings. */
function* batches(snapshot: Sqlite.Database, table: string, reseal: (text: string) => string): Generator<string[]> {
  const sealed = SEALED_COLUMNS.find((place) => place.table === table)?.column;
  let rows: string[] = [];
  let size = 0;
  for (const row of snapshot.prepare(`SELECT * FROM ${table}`).safeIntegers().iterate()) {
    const json = JSON.stringify(row, (column, value) => {
      if (column === sealed) return reseal(value);
      return typeof value === "bigint" ? String(value) : value;
    });
    rows.push(json);
    size += json.length;
    if (size < CHARACTERS_PER_INSERT) continue;
    yield rows;
    rows = [];
    size = 0;
  }
  yield rows;
}

/** Keys are never used again, not even those of rows that were deleted before the copy. */
async function continueKeys(snapshot: Sqlite.Database, client: PoolClient): Promise<void> {
  const last = "SELECT name, seq FROM sqlite_sequence UNION ALL SELECT 'legate_audit', max(key) FROM legate_audit";
  for (const { name, seq } of snapshot.prepare<[], { name: string; seq: number | null }>(last).all()) {
    await client.query("SELECT setval(pg_get_serial_sequence($1, 'key'), $2)", [name, seq]);
  }
}
