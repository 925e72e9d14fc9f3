import type { Client } from "pg";
import { A2AError, badConfiguration } from "../../protocol/errors.js";
import { assembleStore } from "../assemble.js";
import type { OpenOptions, Store } from "../contract.js";
import { SCHEMA_TABLE, SCHEMA_VERSION, type SchemaVersion, upgradeSql } from "../migrations.js";
import { admitSecrets, HOW_TO_MAKE_A_SECRET, secretsFromEnvironment } from "../secrets.js";
import { PostgresCommitter } from "./committer.js";
import { Connections, clientConfig, type Driver } from "./connections.js";
import { PostgresDatabase } from "./database.js";
import { Hints } from "./hints.js";
import { MIGRATIONS } from "./schema.js";

const READ_CONNECTIONS = 6;
const WRITE_CONNECTIONS = 3;
const MIGRATION_MS = 3_600_000;

export async function openPostgres(url: string, location: string, options: OpenOptions): Promise<Store> {
  const { log, existing } = options;
  const secrets = secretsFromEnvironment();
  if (secrets.length === 0) {
    throw badConfiguration(
      `A PostgreSQL store needs LEGATE_SECRET, the same on every replica. ${HOW_TO_MAKE_A_SECRET}.`,
    );
  }
  const driver = await loadDriver();
  await prepare(driver, url, location, existing);

  const pool = (size: number): Connections => new Connections(driver, url, size, log);
  const db = new PostgresDatabase(pool(READ_CONNECTIONS), pool(WRITE_CONNECTIONS), location);
  try {
    const keyring = await admitSecrets(db, secrets, options, "Give every replica the same LEGATE_SECRET.");
    return assembleStore(db, keyring, log, (writer) => {
      const hints = new Hints(db, () => new driver.Client(clientConfig(driver, url)), writer.key, log);
      return new PostgresCommitter(db, pool(1), hints, writer);
    });
  } catch (error) {
    await db.close();
    throw error;
  }
}

async function loadDriver(): Promise<Driver> {
  try {
    return (await import("pg")).default;
  } catch (error) {
    throw badConfiguration("A PostgreSQL store needs the package pg. Install it with `npm install pg`.", error);
  }
}

async function prepare(driver: Driver, url: string, location: string, existing = false): Promise<void> {
  let client: Client | undefined;
  try {
    client = new driver.Client({ ...clientConfig(driver, url), query_timeout: MIGRATION_MS });
    // The query that is under way reports the same fault.
    client.on("error", () => {});
    await client.connect();
    await checkSettings(client);
    const found = await schemaVersion(client);
    if (existing && !found) throw badConfiguration(`The database at ${location} holds no Legate store. Check the URL.`);
    // A current schema needs no lock, and no right to create tables.
    if (upgradeSql(MIGRATIONS, found, location) === "") return;
    await client.query(`BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s';
      SELECT pg_advisory_xact_lock(hashtext('legate_schema')); ${SCHEMA_TABLE}`);
    const latest = (await client.query<SchemaVersion>(SCHEMA_VERSION)).rows[0];
    await client.query(`${upgradeSql(MIGRATIONS, latest, location)} COMMIT`);
  } catch (error) {
    if (error instanceof A2AError) throw error;
    // The error for a malformed URL carries the URL, password and all, so it is not kept as the cause.
    const { message, code } = error as NodeJS.ErrnoException;
    throw badConfiguration(
      `Cannot open the store at ${location}: ${message || code}. Check the URL, and that PostgreSQL is running.`,
    );
  } finally {
    await client?.end();
  }
}

async function checkSettings(client: Client): Promise<void> {
  const { server_version: version } = (await client.query("SHOW server_version")).rows[0];
  if (Number.parseInt(version, 10) < 14) throw badConfiguration(`PostgreSQL ${version} is too old. Use 14 or later.`);
  for (const [name, needed] of [
    ["server_encoding", "UTF8"],
    ["default_transaction_isolation", "read committed"],
  ]) {
    const { value } = (await client.query("SELECT current_setting($1) AS value", [name])).rows[0];
    if (value !== needed) throw badConfiguration(`The database's ${name} is ${value}. Use one where it is ${needed}.`);
  }
}

async function schemaVersion(client: Client): Promise<SchemaVersion | undefined> {
  const { rows } = await client.query("SELECT to_regclass('legate_schema') AS found");
  return rows[0].found ? (await client.query<SchemaVersion>(SCHEMA_VERSION)).rows[0] : undefined;
}
