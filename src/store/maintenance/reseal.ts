import { badConfiguration } from "../../protocol/errors.js";
import { databaseOf } from "../assemble.js";
import { retireAuditKeys } from "../audit.js";
import type { Store } from "../contract.js";
import type { Database, Params } from "../database.js";
import { type Keyring, SEALED_PREFIX } from "../keyring.js";
import type { Progress } from "./progress.js";

const ROWS_PER_READ = 200;

/** Where sealed values are kept. `start` is below every primary key. */
export const SEALED_COLUMNS = [
  { table: "legate_entries", column: "value", start: { space: "", key: "" } },
  { table: "legate_records", column: "value", start: { task: 0, tag: "" } },
  { table: "legate_webhooks", column: "config", start: { key: 0 } },
];

/** Seals everything again under the current secret, after which the older ones can go. Gives the number of rows. */
export async function reseal(store: Store, { onProgress }: Progress = {}): Promise<number> {
  const db = databaseOf(store);
  const current = { current: store.keyring.ids[0], known: store.keyring.ids };
  const lagging = `SELECT 1 FROM legate_writers WHERE secret <> @current AND expires_at > ${db.dialect.now}`;
  const refusal = badConfiguration(
    "A running server still seals with another secret. Restart each with the new secret first in LEGATE_SECRET.",
  );
  if ((await db.read(lagging, current)).length > 0) throw refusal;

  await retireAuditKeys(store.keyring, store);
  let done = 0;
  for (const place of SEALED_COLUMNS) {
    for await (const count of resealColumn(db, store.keyring, place)) {
      done += count;
      onProgress?.(done);
    }
  }
  const forget = `DELETE FROM legate_secrets
    WHERE id <> @current AND id IN (${db.dialect.each("@known", "text")}) AND NOT EXISTS (${lagging})`;
  if ((await db.write([forget, lagging], current)).length > 0) throw refusal;
  return done;
}

async function* resealColumn(
  db: Database,
  keyring: Keyring,
  { table, column, start }: (typeof SEALED_COLUMNS)[number],
): AsyncGenerator<number> {
  const key = Object.keys(start).join();
  const given = Object.keys(start)
    .map((name) => `@${name}`)
    .join();
  const select = `SELECT ${key}, CASE WHEN ${column} LIKE '%${SEALED_PREFIX}%' THEN ${column} ELSE '' END AS text
    FROM ${table} WHERE (${key}) > (${given}) ORDER BY ${key} LIMIT ${ROWS_PER_READ}`;
  // A value that changed meanwhile may still hold an old part, so its page is read again.
  const update = `UPDATE ${table} SET ${column} = @value WHERE (${key}) = (${given}) AND ${column} = @text RETURNING 1`;

  for (let after: Params | undefined = start; after;) {
    const rows: (Params & { text: string })[] = await db.read(select, after);
    const stale = rows
      .map((row) => ({ ...row, value: keyring.reseal(row.text) }))
      .filter(({ text, value }) => text !== value);
    const changed = (await Promise.all(stale.map((row) => db.write([update], row)))).flat().length;
    if (changed === stale.length) after = rows.at(-1);
    yield changed;
  }
}
