// A throw-away PostgreSQL cluster from the installed binaries, for tests, benchmarks and fault runs.

import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { freePort } from "../bench/server-process.js";

const DEBIAN_ROOT = "/usr/lib/postgresql";
const START_LIMIT_MS = 60_000;

export interface Cluster {
  port: number;
  /** Makes an empty database, and gives its URL. */
  createDatabase(): Promise<string>;
  /** As a crash would: the next start has to recover. */
  halt(): Promise<void>;
  start(): Promise<void>;
  /** Stops it and deletes its files. */
  remove(): Promise<void>;
}

/** The folder with `initdb` and `postgres`, if there is one. Debian keeps them off the PATH. */
export function postgresBinaries(): string | undefined {
  const versions = existsSync(DEBIAN_ROOT) ? readdirSync(DEBIAN_ROOT).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [...versions.map((v) => join(DEBIAN_ROOT, v, "bin")), ...(process.env.PATH ?? "").split(delimiter)];
  return folders.find((folder) => existsSync(join(folder, "initdb")) && existsSync(join(folder, "postgres")));
}

/** PostgreSQL and PgBouncer refuse to run as root. This makes a folder, and says whom to run them as. */
export function serverFolder(): { cwd: string; uid?: number; gid?: number } {
  const cwd = mkdtempSync(join(tmpdir(), "legate-postgres-"));
  if (process.getuid?.() !== 0) return { cwd };
  const id = (flag: string): number => Number(execFileSync("id", [flag, "postgres"]).toString());
  const user = { cwd, uid: id("-u"), gid: id("-g") };
  chownSync(cwd, user.uid, user.gid);
  return user;
}

export async function query<Row extends pg.QueryResultRow>(url: string, sql: string): Promise<Row[]> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query<Row>(sql)).rows;
  } finally {
    await client.end();
  }
}

/** Waits until `server` answers a query at `url`. */
export async function untilAnswering(url: string, server: ChildProcess): Promise<void> {
  for (const deadline = Date.now() + START_LIMIT_MS; ; await sleep(50)) {
    try {
      await query(url, "SELECT");
      return;
    } catch (cause) {
      if (server.exitCode !== null || Date.now() > deadline) throw new Error(`${url} did not come up`, { cause });
    }
  }
}

export async function startCluster({ fsync = true } = {}): Promise<Cluster> {
  const binaries = postgresBinaries();
  if (!binaries) throw new Error("PostgreSQL is not installed. On Debian: apt-get install postgresql");
  const user = serverFolder();
  const initdb = ["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"];
  await promisify(execFile)(join(binaries, "initdb"), initdb, user);
  const port = await freePort();
  const urlOf = (database: string): string => `postgres://postgres@127.0.0.1:${port}/${database}`;
  let server: ChildProcess | undefined;
  let databases = 0;
  const quit = (): unknown => server?.kill("SIGQUIT");
  process.on("exit", quit);

  const cluster: Cluster = {
    port,
    async createDatabase() {
      const name = `legate_${++databases}`;
      await query(urlOf("postgres"), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async start() {
      const settings = ["-h", "127.0.0.1", "-p", String(port), "-k", "", ...(fsync ? [] : ["-F"])];
      server = spawn(join(binaries, "postgres"), ["-D", "data", ...settings], { ...user, stdio: "ignore" });
      await untilAnswering(urlOf("postgres"), server);
    },
    async halt() {
      if (server && quit()) await once(server, "exit");
      server = undefined;
    },
    async remove() {
      await cluster.halt();
      process.off("exit", quit);
      rmSync(user.cwd, { recursive: true, force: true });
    },
  };
  await cluster.start();
  return cluster;
}
