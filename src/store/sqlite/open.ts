import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Sqlite from "better-sqlite3";
import { A2AError, badConfiguration } from "../../protocol/errors.js";
import { assembleStore } from "../assemble.js";
import type { OpenOptions, Store } from "../contract.js";
import { SCHEMA_TABLE, SCHEMA_VERSION, type SchemaVersion, upgradeSql } from "../migrations.js";
import { admitSecrets, secretsFromEnvironment, secretsInUse } from "../secrets.js";
import { sqliteCommitter } from "./committer.js";
import { SqliteDatabase } from "./database.js";
import { createKeyFile, keyFileOf, readKeyFile } from "./key-file.js";
import { MIGRATIONS } from "./schema.js";

const IN_MEMORY = ":memory:";
const BUSY_MS = 5000;

export async function openSqlite(path: string, options: OpenOptions): Promise<Store> {
  const { log, existing } = options;
  if (existing && !existsSync(path)) throw badConfiguration(`There is no store at ${path}. Check the path.`);
  let connection: Sqlite.Database | undefined;
  try {
    if (path !== IN_MEMORY) createPrivately(path);
    connection = new Sqlite(path, { timeout: BUSY_MS });
    await configure(connection);
    migrate(connection, path, existing);
    const db = new SqliteDatabase(connection, path);
    const wayOut = `Restore ${keyFileOf(path)}, or add the secret to LEGATE_SECRET.`;
    const keyring = await admitSecrets(db, await findSecrets(db), options, wayOut);
    return assembleStore(db, keyring, log, (writer) => sqliteCommitter(db, writer));
  } catch (error) {
    connection?.close();
    if (error instanceof A2AError) throw error;
    throw badConfiguration(
      `Cannot open the store at ${path}: ${(error as Error).message}. Name a SQLite file in a folder you can write to.`,
      error,
    );
  }
}

/** SQLite gives its journal files the mode of the database. */
function createPrivately(path: string): void {
  // Closing any descriptor of a file drops the process's locks on it, so an existing database is left alone.
  if (existsSync(path)) return;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, "", { mode: 0o600, flag: "a" });
}

async function configure(connection: Sqlite.Database): Promise<void> {
  // When two processes switch a new file to WAL at once, one is refused without the usual wait.
  for (const deadline = Date.now() + BUSY_MS; ; await sleep(20)) {
    try {
      connection.pragma("journal_mode = WAL");
      break;
    } catch (error) {
      if (!(error instanceof Sqlite.SqliteError && error.code.startsWith("SQLITE_BUSY")) || Date.now() > deadline)
        throw error;
    }
  }
  connection.exec(`
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -8000;
    PRAGMA wal_autocheckpoint = 8000;
    PRAGMA journal_size_limit = ${64 * 2 ** 20}`);
}

function migrate(connection: Sqlite.Database, path: string, existing = false): void {
  connection
    .transaction(() => {
      connection.exec(SCHEMA_TABLE);
      const found = connection.prepare<[], SchemaVersion>(SCHEMA_VERSION).get();
      if (existing && !found) throw badConfiguration(`The file ${path} is not a Legate store. Check the path.`);
      connection.exec(upgradeSql(MIGRATIONS, found, path));
    })
    .immediate();
}

/** The environment's secrets come first, so that setting LEGATE_SECRET rotates away from the key file. */
async function findSecrets(db: SqliteDatabase): Promise<Buffer[]> {
  const given = secretsFromEnvironment();
  if (db.location === IN_MEMORY) return [...given, randomBytes(32)];
  const keyFile = keyFileOf(db.location);
  if (given.length === 0 && (await secretsInUse(db)).length === 0) createKeyFile(keyFile);
  return [...given, ...readKeyFile(keyFile)];
}
