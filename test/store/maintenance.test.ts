import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import {
  backUp,
  copyToPostgres,
  eraseOwner,
  listOwners,
  pruneAudit,
  pruneTasks,
  reseal,
  type Store,
} from "a2a-legate/store";
import { afterEach, describe, expect, test, vi } from "vitest";
import { verifyAudit } from "../../src/audit/verify.js";
import { databaseOf } from "../../src/store/assemble.js";
import { enforceRetention } from "../../src/store/maintenance/retention.js";
import { runCli } from "../support/cli.js";
import { freshDatabase, hasPostgres, SECRET } from "../support/postgres.js";
import {
  ANY_WEBHOOK,
  alice,
  bob,
  EVERYTHING,
  event,
  freshFile,
  HARD_TEXT,
  log,
  open,
  record,
  start,
  storeKinds,
} from "./stores.js";

afterEach(() => vi.unstubAllEnvs());

async function rowCounts(store: Store) {
  const count = async (table: string) => (await databaseOf(store).read(`SELECT 1 FROM legate_${table}`)).length;
  return Promise.all(["tasks", "events", "records", "webhooks"].map(count));
}

/** Puts a sealed value in each kind of place, and gives a way to read them all from any store. */
async function sealEverywhere(store: Store) {
  const seal = () => store.keyring.seal(HARD_TEXT, "place");
  const webhook = { id: "w", lane: "l", config: seal() };
  const { key } = await start(store, { records: new Map([["token", seal()]]), webhook, audit: record() });
  await Promise.all(
    Array.from({ length: 250 }, (_, n) => store.entries.put("keys", `${n}`, JSON.stringify({ key: seal() }))),
  );
  return async ({ keyring, tasks, webhooks, entries }: Store) => {
    const sealed = (await entries.list("keys", { limit: 999 })).map(({ value }) => JSON.parse(value).key);
    sealed.push((await tasks.records(alice, key)).get("token"), (await webhooks.list(alice, key))[0]!.config);
    expect(sealed.map((each) => keyring.open(each, "place"))).toEqual(Array(252).fill(HARD_TEXT));
  };
}

describe.each(storeKinds("store maintenance"))("%s", (_, fresh) => {
  test("pruning takes the ended tasks that are old, and no other", async () => {
    const store = await open(await fresh());
    const others = Array.from({ length: 210 }, (_, n) => ({ agent: "agent", id: `owner ${n}` }));
    const old = [...Array(210).fill(alice), ...others];
    await Promise.all(old.map(async (owner, n) => (await start(store, { hidden: n % 2 === 0 }, owner)).end()));
    await start(store);
    await (await start(store)).end({ updatedAt: 2000 });
    await (await start(store)).end({ state: "TASK_STATE_INPUT_REQUIRED" });
    await (await start(store, {}, { agent: "another", id: "alice" })).end();
    const pushing = await start(store, { webhook: { id: "", lane: "l", config: "" } });
    await pushing.end();

    const onProgress = vi.fn();
    const halves = [
      pruneTasks(store, { before: 2000, agent: "agent", onProgress }),
      pruneTasks(store, { before: 2000, agent: "agent" }),
    ];
    const [one, two] = await Promise.all(halves);
    expect(one! + two!).toBe(420);
    expect(onProgress).toHaveBeenLastCalledWith(one);
    expect(await rowCounts(store)).toEqual([5, 9, 0, 1]);
    expect((await store.tasks.list(alice, { ...EVERYTHING, hidden: true })).total).toBe(4);

    const [webhook] = await store.webhooks.claim("agent", ANY_WEBHOOK);
    await store.webhooks.settle(webhook!, { delivered: 2, failures: 0, next: "release" });
    expect(await pruneTasks(store, { before: 2000 })).toBe(2);
    expect((await start(store)).key).toBeGreaterThan(pushing.key);
  });

  test("erasing an owner leaves nothing of their tasks, and stops their running turn", async () => {
    const store = await open(await fresh());
    const attached = { records: new Map([["k", "v"]]), webhook: { id: "", lane: "l", config: "" }, digest: "d" };
    const running = await start(store, attached);
    await (await start(store, attached)).end();
    await start(store, attached, bob);
    const owners = async () => {
      const found: Record<string, number> = {};
      for await (const { owner, tasks } of listOwners(store)) found[owner.id] = tasks;
      return found;
    };
    expect(await owners()).toEqual({ alice: 2, bob: 1 });
    expect(await eraseOwner(store, alice)).toBe(2);
    expect(await running.change()).toBeUndefined();
    expect([await rowCounts(store), await owners()]).toEqual([[1, 1, 1, 1], { bob: 1 }]);
    expect(await store.tasks.list(alice, EVERYTHING)).toMatchObject({ total: 0 });
  });

  test("a pruned audit log still verifies, and pruning stops at a row that was tampered with", async () => {
    const location = await fresh();
    const [one, two] = [await open(location), await open(location)];
    for (let time = 0; time < 10; time++)
      await (time % 3 ? one : two).audit.append(record({ ts: new Date(time).toISOString() }));
    expect([await pruneAudit(one, { before: 2 }), await pruneAudit(two, { before: 5 })]).toEqual([2, 3]);
    expect(await verifyAudit(one.audit)).toMatchObject({ ok: true, records: 5, pruned: 5 });
    await databaseOf(one).write(["UPDATE legate_audit SET json = replace(json, 'alice', 'bob') WHERE at = 6"]);
    await expect(pruneAudit(one, { before: 100 })).rejects.toThrow("broken at row");
    expect(await verifyAudit(one.audit)).toMatchObject({ ok: false });
  });

  test("after re-sealing, the new secret alone reads everything and verifies the old audit log", async () => {
    const location = await fresh();
    const next = randomBytes(32).toString("base64");
    vi.stubEnv("LEGATE_SECRET", SECRET);
    const old = await open(location);
    const expectReadable = await sealEverywhere(old);
    await old.coordination.renew(600_000);
    vi.stubEnv("LEGATE_SECRET", `${next},${SECRET}`);
    const both = await open(location);
    await expect(reseal(both)).rejects.toThrow("A running server still seals with another secret");
    await old.close();
    expect([await reseal(both), await reseal(both)]).toEqual([252, 0]);
    vi.stubEnv("LEGATE_SECRET", next);
    const rotated = await open(location);
    await expectReadable(rotated);
    expect(await verifyAudit(rotated.audit)).toMatchObject({ ok: true, records: 1 });
  });
});

test("a retention deletes tasks as they age", async () => {
  const store = await open(freshFile());
  const stop = enforceRetention(store, "agent", 50, log);
  const [ended, running] = [await start(store), await start(store)];
  await ended.end({ updatedAt: Date.now() });
  await expect.poll(() => store.tasks.find(alice, ended.id)).toBeUndefined();
  await stop();
  expect(await store.tasks.find(alice, running.id)).toBeDefined();
});

test("an erased owner's text is gone from the SQLite file", async () => {
  const path = freshFile();
  const store = await open(path);
  await start(store, { event: event("a private matter ".repeat(1000)) });
  await eraseOwner(store, alice);
  await store.close();
  expect(readFileSync(path).includes("private matter")).toBe(false);
});

test("a backup is the store as it was at one moment, although writes go on", async () => {
  vi.stubEnv("LEGATE_SECRET", undefined);
  const store = await open(freshFile());
  const expectReadable = await sealEverywhere(store);
  await start(store, { event: event("x".repeat(10_000_000)) });
  const writes: Promise<unknown>[] = [];
  const path = freshFile();
  await backUp(store, path, { onProgress: () => writes.push(start(store, { audit: record() })) });
  expect((await Promise.all(writes)).length).toBeGreaterThan(1);
  const restored = await open(path, { existing: true });
  await expectReadable(restored);
  expect(await databaseOf(restored).read("PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
  expect([(await rowCounts(restored))[0], statSync(path).mode & 0o777]).toEqual([2, 0o600]);
  await expect(backUp(store, path)).rejects.toThrow("exists");
});

test("a backup that is aborted leaves no file", async () => {
  const store = await open(freshFile());
  await start(store, { event: event("x".repeat(10_000_000)) });
  const path = freshFile();
  const controller = new AbortController();
  const onProgress = () => controller.abort(new Error("enough"));
  await expect(backUp(store, path, { signal: controller.signal, onProgress })).rejects.toThrow("enough");
  expect(readdirSync(dirname(path))).toEqual([]);
});

describe.runIf(hasPostgres("copying a store"))("a copy in PostgreSQL", () => {
  test("it holds everything, under its own secret, and carries on where SQLite stopped", async () => {
    const url = await freshDatabase();
    vi.stubEnv("LEGATE_SECRET", undefined);
    const from = await open(freshFile());
    const expectReadable = await sealEverywhere(from);
    await databaseOf(from).write(["UPDATE sqlite_sequence SET seq = 1 << 30 WHERE name = 'legate_tasks'"]);
    await (await start(from, { contextId: HARD_TEXT, digest: "d", event: event(HARD_TEXT) })).end();
    const erased = await start(from, {}, bob);
    await eraseOwner(from, bob);
    vi.stubEnv("LEGATE_SECRET", SECRET);
    const to = await open(url);

    await from.coordination.renew(600_000);
    await expect(copyToPostgres(from, to)).rejects.toThrow("Stop it first");
    await from.coordination.renew(-1);
    const interrupt = () => expect.unreachable("interrupted");
    await expect(copyToPostgres(from, to, { onProgress: interrupt })).rejects.toThrow();
    await copyToPostgres(from, to);
    await expectReadable(to);
    expect(await to.tasks.list(alice, EVERYTHING)).toEqual(await from.tasks.list(alice, EVERYTHING));
    expect(await to.tasks.findByMessage(alice, "d", 0)).toMatchObject({ contextId: HARD_TEXT });
    expect(await to.coordination.abandoned("agent", 9)).toHaveLength(1);
    expect((await start(to, { audit: record(), webhook: { id: "", lane: "l", config: "" } })).key).toBeGreaterThan(
      erased.key,
    );
    expect(await verifyAudit(to.audit)).toMatchObject({ ok: true, records: 2 });
    await expect(copyToPostgres(from, to)).rejects.toThrow("not empty");
  });

  test("`legate store copy` makes one", async () => {
    const [path, url] = [freshFile(), await freshDatabase()];
    const { id } = await start(await open(path));
    const env = { LEGATE_SECRET: SECRET };
    expect(await runCli(["store", "copy", url, "--store", path], { env })).toMatchObject({
      code: 0,
      stdout: "Rows copied: 2\n",
    });
    expect(await (await open(url)).tasks.find(alice, id)).toBeDefined();
  });
});

test("`legate store` lists, erases, prunes, backs up and re-seals, and the audit log says so", async () => {
  vi.stubEnv("LEGATE_SECRET", undefined);
  const path = freshFile();
  const store = await open(path);
  await sealEverywhere(store);
  await (await start(store, {}, bob)).end();
  const run = (...args: string[]) => runCli(["store", ...args, "--store", path], { env: { LEGATE_SECRET: SECRET } });
  expect((await run("owners")).stdout).toMatch(/agent +bob +1/);
  expect(
    await Promise.all([
      run("erase", "--owner", "carol"),
      run("prune", "--older-than", "30"),
      run("prune", "--older-than", "30d"),
      run("prune-audit", "--older-than", "30d"),
      run("backup", freshFile()),
    ]),
  ).toMatchObject([
    { code: 2, stderr: expect.stringContaining("has no tasks") },
    { code: 2, stderr: expect.stringContaining("as in 30d") },
    { code: 0, stdout: "Tasks deleted: 1\n" },
    { code: 0, stdout: "Audit records deleted: 0\n" },
    { code: 0, stderr: expect.stringContaining("tasks.db.key beside it and today's LEGATE_SECRET") },
  ]);
  expect((await run("reseal")).stdout).toBe("Values sealed again: 252\n");
  expect((await run("erase", "--owner", "alice")).stdout).toBe("Tasks deleted: 1\n");
  const methods = (await store.audit.query({ limit: 9 })).map(({ json }) => JSON.parse(json).method);
  expect(methods).toEqual(expect.arrayContaining(["store prune", "store prune-audit", "store reseal", "store erase"]));
});
