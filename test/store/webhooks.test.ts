import { describe, expect, test, vi } from "vitest";
import { ANY_WEBHOOK, alice, HARD_TEXT, open, start, storeKinds } from "./stores.js";

const hook = (id = "", lane = "lane") => ({ id, lane, config: `config of ${id}` });

describe.each(storeKinds("the webhook contract"))("%s", (_, fresh) => {
  async function openWebhooks() {
    const store = await open(await fresh());
    const claim = (query = {}) => store.webhooks.claim("agent", { ...ANY_WEBHOOK, ...query });
    return { store, webhooks: store.webhooks, claim };
  }

  test("a webhook is due while events wait for it, and is claimed by one at a time", async () => {
    const { store, webhooks, claim } = await openWebhooks();
    const onDue = vi.fn();
    webhooks.onDue(onDue);
    const { key, id, change } = await start(store, { webhook: hook(HARD_TEXT) });
    expect(onDue).toHaveBeenCalledOnce();
    expect(await webhooks.claim("another agent", ANY_WEBHOOK)).toEqual([]);
    const [first] = await claim();
    expect(first).toMatchObject({
      ...hook(HARD_TEXT),
      owner: alice,
      taskKey: key,
      taskId: id,
      delivered: 0,
      failures: 0,
    });
    await change();
    expect(await claim()).toEqual([]);
    expect(await webhooks.settle(first!, { delivered: 1, failures: 0, next: "release" })).toBe(true);

    const [second] = await claim();
    expect(second).toMatchObject({ delivered: 1 });
    expect(await webhooks.settle(first!, { delivered: 0, failures: 0, next: "release" })).toBe(false);
    expect(await webhooks.backlog(alice, 5)).toBe(1);
    await webhooks.settle(second!, { delivered: 2, failures: 0, next: "release" });
    expect([await claim(), await webhooks.backlog(alice, 5)]).toEqual([[], 0]);
    onDue.mockClear();
    await change();
    expect(onDue).toHaveBeenCalledOnce();
    expect(await claim()).toMatchObject([{ delivered: 2 }]);
  });

  test("a claim runs out, a retry waits, and a webhook that was given up waits for an operator", async () => {
    const { store, webhooks, claim } = await openWebhooks();
    const { change } = await start(store, { webhook: hook() });
    await claim({ holdMs: 1 });
    const held = await vi.waitUntil(async () => (await claim())[0], 30_000);
    await webhooks.settle(held, { delivered: 0, failures: 1, next: { retryInMs: 600_000.5 } });
    await change();
    expect(await claim()).toEqual([]);
    await webhooks.settle(held, { delivered: 0, failures: 2, lastError: HARD_TEXT, next: "give-up" });
    await change();
    expect(await claim()).toEqual([]);
    expect(await webhooks.givenUp({ limit: 5 })).toMatchObject([
      { failures: 2, lastError: HARD_TEXT, givenUpAt: expect.any(Number) },
    ]);
    expect(await webhooks.givenUp({ after: held.key, limit: 5 })).toEqual([]);
    expect([await webhooks.retry(held.key + 1), await webhooks.retry()]).toEqual([0, 1]);
    expect(await claim()).toMatchObject([{ delivered: 0, failures: 0 }]);
  });

  test.each(["put", "change"])("a config replaced by %s keeps its position and starts afresh", async (way) => {
    const { store, webhooks, claim } = await openWebhooks();
    const { key, change } = await start(store, { webhook: hook() });
    const [old] = await claim();
    await webhooks.settle(old!, { delivered: 0, failures: 3, lastError: "503", next: "give-up" });
    const webhook = { id: "", lane: "new", config: "new" };
    await (way === "put" ? webhooks.put(alice, key, webhook, 1) : change({ webhook, events: [] }));
    expect(await webhooks.settle(old!, { delivered: 1, failures: 0, next: "release" })).toBe(false);
    const [replaced] = await claim();
    expect(replaced).toMatchObject({ ...webhook, key: old!.key, delivered: 0, failures: 0 });
    expect(replaced).not.toHaveProperty("lastError");
  });

  test("a later webhook starts after the latest event, and a task takes only so many", async () => {
    const { store, webhooks, claim } = await openWebhooks();
    const { key, change } = await start(store);
    const put = await Promise.all(["a", "b", "c", "d", "e"].map((id) => webhooks.put(alice, key, hook(id), 2)));
    expect(put.filter(Boolean)).toHaveLength(2);
    expect(await claim()).toEqual([]);
    const [first, second] = await webhooks.list(alice, key);
    await webhooks.delete(alice, key, first!.id);
    await change({ webhook: hook("inline") });
    expect(await webhooks.list(alice, key)).toMatchObject([
      { id: second!.id, delivered: 1 },
      { id: "inline", delivered: 1 },
    ]);
    expect(await claim()).toHaveLength(2);
  });

  test("a hidden task pushes nothing until it is shown", async () => {
    const { store, webhooks, claim } = await openWebhooks();
    const { key, change } = await start(store, { hidden: true, webhook: hook() });
    await change();
    await webhooks.put(alice, key, hook(), 1);
    expect(await claim()).toEqual([]);
    await change({ events: [], set: { hidden: false } });
    expect(await claim()).toMatchObject([{ delivered: 0 }]);
  });

  test("a lane with a backlog gets only its share", async () => {
    const { store, claim } = await openWebhooks();
    const lanes = [...Array(30).fill("busy"), "skipped", "quiet", "some", "some", "some"];
    await Promise.all(lanes.map((lane) => start(store, { webhook: hook("", lane) })));
    const claimed = async (query: object) =>
      (await claim(query))
        .map(({ lane }) => lane)
        .sort()
        .join(" ");
    expect(await claimed({ limit: 5, skipLanes: ["skipped"] })).toBe("busy busy quiet some some");
    expect(await claimed({ perLane: 3 })).toBe("busy busy busy skipped some");
  });

  test("replicas never claim the same webhook, and an event that races a release is not lost", async () => {
    const location = await fresh();
    const [one, two] = await Promise.all([open(location), open(location)]);
    const tasks = await Promise.all(Array.from({ length: 60 }, () => start(one, { webhook: hook() })));
    const claims = [one, two, one, two].map(({ webhooks }) => webhooks.claim("agent", { ...ANY_WEBHOOK, limit: 20 }));
    const claimed = [...(await Promise.all(claims)).flat(), ...(await two.webhooks.claim("agent", ANY_WEBHOOK))];
    expect(claimed.map(({ taskKey }) => taskKey).sort()).toEqual(tasks.map(({ key }) => key).sort());
    for (const webhook of claimed) {
      const appended = tasks.find(({ key }) => key === webhook.taskKey)!.change();
      await new Promise(setImmediate);
      await Promise.all([appended, two.webhooks.settle(webhook, { delivered: 1, failures: 0, next: "release" })]);
    }
    expect(await one.webhooks.backlog(alice, 100)).toBe(60);
  });
});
