import { A2AError } from "../protocol/errors.js";
import type { Database, Params } from "./database.js";
import type { Entry, EntryStore } from "./entry-contract.js";
import { fromStored, toStored } from "./stored-text.js";

/** PostgreSQL cannot index much more. */
const MAX_KEY_BYTES = 2000;
const WRITES_PER_SWEEP = 100;

export function entryStore(db: Database): EntryStore {
  const { now, lockFreeRows } = db.dialect;
  const live = `(legate_entries.expires_at IS NULL OR legate_entries.expires_at > ${now})`;
  const named = "space = @space AND key = @key";
  const upsert = `INSERT INTO legate_entries (space, key, value, expires_at) VALUES (@space, @key, @value, @expires)
    ON CONFLICT (space, key) DO UPDATE SET value = @value, expires_at = @expires`;
  const sweep = `DELETE FROM legate_entries WHERE (space, key) IN (
    SELECT space, key FROM legate_entries WHERE expires_at <= ${now} LIMIT ${WRITES_PER_SWEEP * 4} ${lockFreeRows})`;
  let expiring = 0;

  async function write(sql: string, space: string, key: string, value: string, rest: Params): Promise<boolean> {
    const params = { ...nameOf(space, key), value: toStored(value), ...rest };
    if (Buffer.byteLength(params.space + params.key) > MAX_KEY_BYTES) {
      throw new A2AError("TOO_LARGE", `A stored key may have at most ${MAX_KEY_BYTES} bytes`);
    }
    // Writers clear up faster than they write, so expired entries cannot pile up.
    if (rest.expires !== null && expiring++ % WRITES_PER_SWEEP === 0) await db.write([sweep]);
    return (await db.write([`${sql} RETURNING 1`], params)).length > 0;
  }

  return {
    async get(space, key): Promise<string | undefined> {
      const [row] = await db.read<Entry>(
        `SELECT value FROM legate_entries WHERE ${named} AND ${live}`,
        nameOf(space, key),
      );
      return row && fromStored(row.value);
    },

    async put(space, key, value, options): Promise<void> {
      await write(upsert, space, key, value, { expires: expiry(options?.expiresAt) });
    },

    swap(space, key, expected, value, options): Promise<boolean> {
      const expires = expiry(options?.expiresAt);
      if (expected === undefined) return write(`${upsert} WHERE NOT ${live}`, space, key, value, { expires });
      const update = `UPDATE legate_entries SET value = @value, expires_at = @expires
        WHERE ${named} AND value = @expected AND ${live}`;
      return write(update, space, key, value, { expires, expected: toStored(expected) });
    },

    async delete(space, key): Promise<boolean> {
      const sql = `DELETE FROM legate_entries WHERE ${named} AND ${live} RETURNING 1`;
      return (await db.write([sql], nameOf(space, key))).length > 0;
    },

    async list(space, { after, limit, descending }): Promise<Entry[]> {
      const from = after === undefined ? "" : `AND key ${descending ? "<" : ">"} @key`;
      const rows = await db.read<Entry>(
        `SELECT key, value FROM legate_entries WHERE space = @space ${from} AND ${live}
         ORDER BY key ${descending ? "DESC" : ""} LIMIT @limit`,
        { ...nameOf(space, after ?? ""), limit },
      );
      return rows.map(({ key, value }) => ({ key: fromStored(key), value: fromStored(value) }));
    },
  };
}

function nameOf(space: string, key: string): { space: string; key: string } {
  return { space: toStored(space), key: toStored(key) };
}

/** Expiry times come from others' tokens, which may hold fractions or absurd values. */
function expiry(at: number | undefined): number | null {
  return at === undefined ? null : Math.min(Math.ceil(at), Number.MAX_SAFE_INTEGER);
}
