import { describe, expect, onTestFinished, test, vi } from "vitest";
import { startLink } from "../../chaos/link.js";
import { query } from "../../chaos/postgres-cluster.js";
import { verifyAudit } from "../../src/audit/verify.js";
import { freshDatabase, hasPostgres } from "../support/postgres.js";
import { alice, newTask, open, record, start } from "./stores.js";

const UNAVAILABLE = { code: "UNAVAILABLE", retryAfterSeconds: 1 };

async function openLinked() {
  const url = await freshDatabase();
  const link = await startLink(url);
  onTestFinished(() => link.close());
  const store = await open(link.url);
  await start(store, { audit: record() });
  return { url, link, store };
}

describe.runIf(hasPostgres("PostgreSQL outages"))("PostgreSQL", () => {
  test("a commit whose answer is lost is there to be read, and does not fork the audit chain", async () => {
    const { url, link, store } = await openLinked();
    const task = newTask({ audit: record() });
    link.holding = "answers";
    const failure = store.tasks.create(alice, task).catch((error) => error);
    await expect.poll(() => query(url, "SELECT FROM legate_tasks")).toHaveLength(2);
    link.cut();
    expect(await failure).toMatchObject(UNAVAILABLE);
    await expect.poll(() => store.tasks.find(alice, task.id)).toBeDefined();
    await start(store, { audit: record() });
    expect(await verifyAudit(store.audit)).toMatchObject({ ok: true, records: 3 });
  });

  test("a commit that a read has shown to be missing cannot arrive late", async () => {
    const { link, store } = await openLinked();
    const task = newTask();
    link.holding = "requests";
    const failure = store.tasks.create(alice, task).catch((error) => error);
    await expect.poll(() => link.held).toBe(true);
    const deliver = link.cut();
    expect(await failure).toMatchObject(UNAVAILABLE);
    await expect.poll(() => store.tasks.find(alice, task.id)).toBeUndefined();
    await deliver();
    expect(await store.tasks.find(alice, task.id)).toBeUndefined();
  });

  test("while the database hangs every call ends, and afterwards service returns", async () => {
    const { link, store } = await openLinked();
    link.holding = "answers";
    const calls = Array.from({ length: 600 }, () => store.tasks.create(alice, newTask()));
    const others = [store.tasks.find(alice, "id"), store.entries.put("s", "k", "v"), store.coordination.renew(1000)];
    for (const settled of await Promise.allSettled([...calls, ...others]))
      expect(settled).toMatchObject({ reason: UNAVAILABLE });
    link.cut();
    await expect.poll(() => start(store)).toHaveProperty("key");
  });

  test("other writers' changes are hinted, and polling quickens while the hints are cut off", async () => {
    const { url, link, store } = await openLinked();
    const { coordination } = store;
    const deafMs = coordination.pollMs;
    const heard = vi.fn();
    coordination.onChange(heard);
    const { key, change } = await start(await open(url));
    await expect.poll(() => coordination.pollMs).toBeGreaterThan(deafMs);
    link.cut();
    await expect.poll(() => coordination.pollMs).toBe(deafMs);
    await expect.poll(() => coordination.pollMs).toBeGreaterThan(deafMs);
    await change();
    await expect.poll(() => heard.mock.calls).toEqual([[[key]]]);
  });
});
