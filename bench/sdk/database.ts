import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import Database from "better-sqlite3";
import { Kysely, PostgresDialect, SqliteDialect } from "kysely";

/** Opens a SQLite file or a PostgreSQL URL for the SDK's DatabaseTaskStore, with the tables that its own tool makes. */
export async function openDatabase(location: string, synchronous: string): Promise<Kysely<unknown>> {
  const postgres = location.startsWith("postgres");
  const tool = fileURLToPath(new URL("cli/a2a_db.js", import.meta.resolve("@a2a-js/sdk")));
  execFileSync(process.execPath, [tool, "upgrade", "--url", postgres ? location : `sqlite:${location}`]);
  if (postgres) {
    const { Pool } = await import("pg");
    return new Kysely({ dialect: new PostgresDialect({ pool: new Pool({ connectionString: location }) }) });
  }
  const database = new Database(location);
  database.pragma("journal_mode = WAL");
  database.pragma(`synchronous = ${synchronous}`);
  return new Kysely({ dialect: new SqliteDialect({ database }) });
}
