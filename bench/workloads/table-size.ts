// The cost of a read must not follow the size of the table. Each row sets 1,000,000 tasks against 100,000.

import { randomBytes } from "node:crypto";
import type { ListTasksResponse, Task } from "a2a-legate";
import Sqlite from "better-sqlite3";
import { query, startCluster } from "../../chaos/postgres-cluster.js";
import type { Bench, Server, ServerOptions } from "../bench.js";
import { call, checkEcho, payload, sendEcho, wrongAnswer } from "../calls.js";
import { asLatency, driveHttp, type Figure } from "../load.js";
import type { Row } from "../report.js";

/** A copy's id starts with eight digits, which these scatter over the index as random ids would be. */
const DIGITS = { lowest: 10_000_000, step: 15_485_863, range: 89_999_999 };
/** Allows for noise. A cost that followed the size would give 10. */
const FLAT = 2;

export async function run(bench: Bench): Promise<Row[]> {
  const rows = await compare(bench, "SQLite", {}, async ({ store }, sql) => new Sqlite(store).exec(sql).close());
  const cluster = await startCluster();
  try {
    const options = {
      store: await cluster.createDatabase(),
      env: { LEGATE_SECRET: randomBytes(32).toString("base64") },
    };
    const execute = async ({ store }: Server, sql: string): Promise<void> => {
      for (const statement of [sql, "VACUUM ANALYZE", "CHECKPOINT"]) await query(store, statement);
    };
    return [...rows, ...(await compare(bench, "PostgreSQL", options, execute))];
  } finally {
    await cluster.remove();
  }
}

function compare(
  bench: Bench,
  kind: string,
  options: ServerOptions,
  execute: (server: Server, sql: string) => Promise<unknown>,
): Promise<Row[]> {
  const { callers, seconds } = bench.settings;
  const [small, large] = [bench.scaled(100_000), bench.scaled(1_000_000)];

  async function use(server: Server): Promise<Row[]> {
    // Sent one at a time, so caller `n` has the task with the key `n + 1`.
    const ids: string[] = [];
    await driveHttp(server, { connections: 1, seconds: 600, count: callers }, async (connection, n) => {
      ids.push(await sendEcho(connection, bench.token(n), n));
    });

    async function measure(size: number, duration: number): Promise<{ get: Figure; list: Figure }> {
      const bounds = { connections: 1, seconds: duration };
      const get = await driveHttp(server, bounds, async (connection) => {
        const n = callers + Math.floor(Math.random() * (size - callers));
        const id = `${DIGITS.lowest + ((n * DIGITS.step) % DIGITS.range)}${ids[n % callers]?.slice(8)}`;
        checkEcho(await call<Task>(connection, bench.token(n), "GetTask", { id }), payload(n % callers));
      });
      const list = await driveHttp(server, bounds, async (connection, n) => {
        const page = await call<ListTasksResponse>(connection, bench.token(n), "ListTasks", {});
        if (page.totalSize !== size / callers || page.tasks.length !== Math.min(50, page.totalSize))
          throw wrongAnswer(page);
      });
      return { get: asLatency(get), list: asLatency(list) };
    }

    await execute(server, copySql(callers, callers, small));
    await measure(small, bench.settings.warmUpSeconds / 2);
    const baseline = await measure(small, seconds / 2);
    await execute(server, copySql(callers, small, large));
    await measure(large, seconds / 4);
    const legate = await measure(large, seconds / 2);
    const sizes = `${large.toLocaleString("en")} tasks against ${small.toLocaleString("en")}`;
    const row = { unit: " ms", ratio: "cost", goal: FLAT } as const;
    return [
      { ...row, name: `GetTask on ${kind}, ${sizes}`, legate: legate.get, baseline: baseline.get },
      { ...row, name: `ListTasks on ${kind}, ${sizes}`, legate: legate.list, baseline: baseline.list },
    ];
  }
  return bench.withServer("legate", use, options);
}

/** Adds the tasks `from` to `to - 1` as copies of the first `originals`. Sending them all would take minutes. */
function copySql(originals: number, from: number, to: number): string {
  const digits = `CAST(${DIGITS.lowest} + n * ${DIGITS.step} % ${DIGITS.range} AS TEXT)`;
  const copies = `WITH RECURSIVE numbers (n) AS (
      SELECT CAST(${from} AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < ${to}),
    originals AS MATERIALIZED (SELECT * FROM legate_tasks WHERE key <= ${originals}),
    events AS MATERIALIZED (
      SELECT e.key >> 28 AS task, e.key & 268435455 AS seq, kind, json, id
      FROM originals t CROSS JOIN legate_events e WHERE e.key >> 28 = t.key AND e.key < CAST(${originals + 1} AS BIGINT) << 28)`;
  const same = "owner, epoch, seq, state, hidden, turn, attempt, skill, agent, owner_id, created_at";
  return `${copies} INSERT INTO legate_events (key, kind, json)
    SELECT ((n + 1) << 28) | seq, kind, replace(json, id, ${digits} || substr(id, 9))
    FROM numbers CROSS JOIN events WHERE task = n % ${originals} + 1;
  ${copies} INSERT INTO legate_tasks (key, id, context_id, updated_at, ${same})
    SELECT n + 1, ${digits} || substr(id, 9), context_id, updated_at + n, ${same}
    FROM numbers CROSS JOIN originals WHERE key = n % ${originals} + 1;
  UPDATE legate_counts SET tasks = ${to / originals} WHERE tasks > 0`;
}
