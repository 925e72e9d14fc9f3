import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { storeAt } from "a2a-legate";
import type { Store } from "a2a-legate/store";
import { pino } from "pino";
import { freePort } from "../bench/server-process.js";
import { Caller } from "./caller.js";
import { check } from "./checker.js";
import { type Faults, LEASE_MS, postgresFaults, sqliteFaults } from "./faults.js";
import type { History, Stored } from "./history.js";
import { startLink } from "./link.js";
import { startCluster } from "./postgres-cluster.js";
import { Random } from "./random.js";
import { Replica } from "./replica.js";
import { readStored } from "./stored.js";

const REPLICAS = 3;
const CALLER_PAUSE_MS = 100;

export interface RunOptions {
  store: "sqlite" | "postgres";
  seed: string;
  faults: number;
  callers: number;
  bug?: string;
  /** How long after the last fault a task that is still running counts as stuck. */
  patienceMs: number;
  onFault(name: string, number: number): void;
}

export interface RunResult {
  faults: Record<string, number>;
  history: History;
  stored: Stored;
  violations: string[];
}

type Defer = (undo: () => unknown) => void;

export async function runChaos(options: RunOptions): Promise<RunResult> {
  const undos: (() => unknown)[] = [];
  try {
    return await run(options, (undo) => undos.push(undo));
  } finally {
    for (const undo of undos.reverse()) await undo();
  }
}

async function run(options: RunOptions, defer: Defer): Promise<RunResult> {
  const history: History = { accepted: [], tasks: [], streams: [], starts: [], surprises: [] };
  const { location, replicas, faults } = await deploy(options, history, defer);
  const stop = new AbortController();
  const urls = replicas.map(({ url }) => url);
  const working = Array.from({ length: options.callers }, (_, n) =>
    new Caller(urls, history, new Random(`${options.seed} caller ${n}`), stop.signal).work(CALLER_PAUSE_MS),
  );
  defer(() => stop.abort());

  const random = new Random(`${options.seed} faults`);
  const counts: Record<string, number> = {};
  const kinds = Object.entries(faults);
  for (let number = 1; number <= options.faults; number++) {
    await sleep(random.between(200, 800));
    // Even a short run meets every kind.
    const [name, strike] = kinds[number - 1] ?? random.pick(kinds);
    options.onFault(name, number);
    counts[name] = (counts[name] ?? 0) + 1;
    await strike(random);
  }

  const wanted = history.accepted.length + options.callers;
  if (!(await within(options.patienceMs, () => history.accepted.length >= wanted))) {
    history.surprises.push("service did not return after the last fault");
  }
  stop.abort();
  await Promise.all(working);
  const store = await storeAt(location).open({ log: pino({ level: "silent" }), existing: true });
  defer(() => store.close());
  await within(options.patienceMs, () => isIdle(store));
  await Promise.all(replicas.map((replica) => replica.kill()));
  const stored = await readStored(store);
  return { faults: counts, history, stored, violations: check(history, stored) };
}

async function deploy(
  { store, bug }: RunOptions,
  history: History,
  defer: Defer,
): Promise<{ location: string; replicas: Replica[]; faults: Faults }> {
  const folder = mkdtempSync(join(tmpdir(), "legate-chaos-"));
  defer(() => rmSync(folder, { recursive: true, force: true }));
  process.env.LEGATE_SECRET = randomBytes(32).toString("base64");

  async function startReplica(location: string): Promise<Replica> {
    const replica = new Replica({
      store: location,
      port: await freePort(),
      leaseMs: LEASE_MS,
      bug,
      env: { ...process.env, LEGATE_DATA: folder },
      onStart: (turn) => history.starts.push(turn),
      onCrash: (report) => history.surprises.push(`a replica ended with ${report}`),
    });
    defer(() => replica.kill());
    await replica.start();
    return replica;
  }

  if (store === "sqlite") {
    const location = join(folder, "tasks.db");
    const replica = await startReplica(location);
    return { location, replicas: [replica], faults: sqliteFaults(replica, location) };
  }
  const cluster = await startCluster();
  defer(() => cluster.remove());
  const location = await cluster.createDatabase();
  const links = await Promise.all(Array.from({ length: REPLICAS }, () => startLink(location)));
  for (const link of links) defer(() => link.close());
  const replicas = await Promise.all(links.map(({ url }) => startReplica(url)));
  return { location, replicas, faults: postgresFaults(replicas, links, cluster) };
}

async function isIdle(store: Store): Promise<boolean> {
  const open = await store.overview.openCounts();
  return !open.TASK_STATE_SUBMITTED && !open.TASK_STATE_WORKING;
}

async function within(ms: number, holds: () => boolean | Promise<boolean>): Promise<boolean> {
  for (const deadline = Date.now() + ms; Date.now() < deadline; await sleep(100)) if (await holds()) return true;
  return false;
}
