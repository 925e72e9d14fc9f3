import Sqlite from "better-sqlite3";
import { badConfiguration } from "../../protocol/errors.js";
import { databaseOf } from "../assemble.js";
import type { Store } from "../contract.js";
import { SqliteDatabase } from "../sqlite/database.js";

/** Gives `use` a connection that sees a SQLite store as it is now, whatever servers write meanwhile. */
export async function withSnapshot<T>(store: Store, use: (snapshot: Sqlite.Database) => Promise<T>): Promise<T> {
  const db = databaseOf(store);
  if (!(db instanceof SqliteDatabase) || db.connection.memory) {
    throw badConfiguration(`The store at ${db.location} is not a SQLite file. For PostgreSQL, use pg_dump.`);
  }
  const snapshot = new Sqlite(db.location, { readonly: true });
  try {
    snapshot.exec("BEGIN; SELECT 1 FROM legate_schema");
    return await use(snapshot);
  } finally {
    snapshot.close();
  }
}
