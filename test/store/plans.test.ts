// The cost of a query must not follow the size of a table. These tests ask each database how it would run them.

import { eraseOwner, pruneTasks, type Store } from "a2a-legate/store";
import { describe, expect, test } from "vitest";
import { databaseOf } from "../../src/store/assemble.js";
import { storedOwner } from "../../src/store/rows.js";
import { freshDatabase, hasPostgres } from "../support/postgres.js";
import { ANY_WEBHOOK, alice, bob, freshFile, open, start } from "./stores.js";

const TASKS = 30_000;

/** Everything that a request or a timer asks for, as the statements that it takes. */
async function statementsOf(store: Store) {
  const { tasks, webhooks, coordination, overview } = store;
  const db = databaseOf(store);
  const { id, key, end } = await start(store, { webhook: { id: "", lane: "l", config: "" } });
  await end();
  await start(store, {}, bob);
  const seen: [string, any][] = [];
  const [read, write] = [db.read.bind(db), db.write.bind(db)];
  db.read = (sql, params) => read(sql, seen[seen.push([sql, params]) - 1]![1]);
  db.write = (all, params) => {
    for (const sql of all) seen.push([sql, params]);
    return write(all, params);
  };
  await tasks.read(alice, id);
  await tasks.findByMessage(alice, "digest", 0);
  await tasks.findByAlias(alice, "alias");
  await tasks.events(alice, key, 0, 1e6);
  await tasks.records(alice, key);
  const page = { limit: 20, maxBytes: 1e6, artifacts: false };
  for (const filter of [
    {},
    { state: "TASK_STATE_COMPLETED" as const },
    { contextId: "7", hidden: true },
    { after: { updatedAt: TASKS / 2, key: 1 } },
  ]) {
    await tasks.list(alice, { ...page, ...filter });
  }
  await coordination.abandoned("agent", 500);
  await coordination.positions([key]);
  await webhooks.claim("agent", ANY_WEBHOOK);
  await webhooks.backlog(alice, 100);
  await overview.locate(id);
  await overview.openCounts();
  await overview.recent({ state: "TASK_STATE_FAILED", limit: 20 });
  await pruneTasks(store, { before: 3 });
  await eraseOwner(store, bob);
  Object.assign(db, { read, write });
  return seen;
}

test("SQLite scans no table that grows with the tasks", async () => {
  const store = await open(freshFile());
  for (const [sql, params] of await statementsOf(store)) {
    const steps = await databaseOf(store).read<{ detail: string }>(`EXPLAIN QUERY PLAN ${sql}`, params);
    const whole = /^SCAN (t|e|legate_(tasks|events|records|webhooks))\b(?!.*legate_tasks_leased)/;
    expect(
      steps.filter(({ detail }) => whole.test(detail)),
      sql,
    ).toEqual([]);
  }
});

describe.runIf(hasPostgres("query plans on PostgreSQL"))("PostgreSQL", () => {
  test("no plan costs more than a fraction of a scan", async () => {
    const store = await open(await freshDatabase());
    const db = databaseOf(store);
    const numbers = `generate_series(1::bigint, ${TASKS}) n`;
    await db.write(
      [
        `INSERT INTO legate_tasks (updated_at, created_at, epoch, seq, turn, attempt, state, hidden, owner, id, context_id, skill, agent, owner_id)
         SELECT n, n, 2, 1, 1, 1, 3, 0, @owner, md5(n::text), n, repeat('s', 200), 'agent', 'alice' FROM ${numbers}`,
        `INSERT INTO legate_events SELECT (n << 28) | 1, 0, md5(n::text), repeat('1', 400) FROM ${numbers}`,
        `INSERT INTO legate_counts VALUES (@owner, 0, 3, 0, ${TASKS})`,
      ],
      { owner: storedOwner(alice).tag },
    );
    const statements = await statementsOf(store);
    const costOf = async (sql: string, params?: any) => {
      const [row] = await db.read<any>(`EXPLAIN (FORMAT JSON) ${sql}`, params);
      return row["QUERY PLAN"][0].Plan["Total Cost"];
    };
    await db.write(["ANALYZE"]);
    const scan = await costOf("SELECT * FROM legate_events");
    for (const [sql, params] of statements) expect(await costOf(sql, params), sql).toBeLessThan(scan / 2);
  });
});
