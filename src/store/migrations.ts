import { badConfiguration } from "../protocol/errors.js";

/** A migration's number is its place in its list, from 1. A released migration never changes. */
export interface Migration {
  /** The lowest schema version whose code can still use the database afterwards. An additive step keeps it as it was. */
  usableFrom: number;
  sql: string;
}

export interface SchemaVersion {
  version: number;
  usable_from: number;
}

export const SCHEMA_TABLE =
  "CREATE TABLE IF NOT EXISTS legate_schema (version integer PRIMARY KEY, usable_from integer NOT NULL)";
export const SCHEMA_VERSION = "SELECT version, usable_from FROM legate_schema ORDER BY version DESC LIMIT 1";

/** The SQL that brings a schema up to date, to run in one transaction. It is empty if the schema will do as it is. */
export function upgradeSql(
  migrations: readonly Migration[],
  found: SchemaVersion | undefined,
  location: string,
): string {
  if (found && found.usable_from > migrations.length) {
    throw badConfiguration(
      `The store at ${location} has schema version ${found.version}, which needs a Legate that knows version ` +
        `${found.usable_from}. This one knows up to ${migrations.length}. Upgrade Legate, or restore a backup.`,
    );
  }
  return migrations
    .map(({ sql, usableFrom }, index) => `${sql}; INSERT INTO legate_schema VALUES (${index + 1}, ${usableFrom});`)
    .slice(found?.version ?? 0)
    .join("\n");
}
