import { randomBytes } from "node:crypto";
import { afterAll } from "vitest";
import { type Cluster, postgresBinaries, startCluster } from "../../chaos/postgres-cluster.js";
import { hasProgram } from "./programs.js";

/** What replicas take as LEGATE_SECRET. */
export const SECRET = randomBytes(32).toString("base64");

let shared: Promise<Cluster> | undefined;

afterAll(async () => (await shared)?.remove());

/** Whether a suite that needs PostgreSQL can run. It says so if not, and in CI that is a failure. */
export function hasPostgres(suite: string) {
  return hasProgram(`${postgresBinaries() ?? "/usr/lib/postgresql/*/bin"}/initdb`, suite);
}

/** This test file's cluster. It starts when first needed, and is removed when the file ends. */
export function testCluster() {
  shared ??= startCluster({ fsync: false });
  return shared;
}

/** The URL of a new, empty database. Opening it takes LEGATE_SECRET, which this sets unless it is set. */
export async function freshDatabase() {
  process.env.LEGATE_SECRET ??= SECRET;
  return (await testCluster()).createDatabase();
}
