import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { verifyAudit } from "../../src/audit/verify.js";
import { TASK_STATES } from "../../src/protocol/types.js";
import type { TaskQuery, TaskRow } from "../../src/store/contract.js";
import { alice, bob, EVERYTHING, event, HARD_TEXT, newTask, open, record, start, storeKinds } from "./stores.js";

describe.each(storeKinds("the task contract"))("%s", (_, fresh) => {
  test("a task, its events and its records outlive the process, whatever their text", async () => {
    const location = await fresh();
    const first = await open(location);
    const long = Array.from({ length: 3000 }, (_, n) => (n * 7919).toString(36)).join(HARD_TEXT[0]);
    const owner = { agent: HARD_TEXT, id: HARD_TEXT + long };
    const fields = { id: HARD_TEXT, contextId: HARD_TEXT + long, skill: HARD_TEXT };
    const records = new Map([
      [HARD_TEXT + long, HARD_TEXT],
      ["gone", "soon"],
    ]);
    const { key, change } = await start(first, { ...fields, records, alias: long }, owner);
    const events = [event(HARD_TEXT, "artifact"), { ...event(""), input: JSON.stringify(HARD_TEXT) }];
    const set = { state: "TASK_STATE_INPUT_REQUIRED", updatedAt: 2000, turn: 2, attempt: 0, hidden: true } as const;
    expect(await change({ events, set, lease: "release", records: new Map([["gone", null]]) })).toBe(3);
    await first.close();

    const { tasks } = await open(location);
    const stored = {
      row: { key, ...fields, ...set, seq: 3, epoch: 2 },
      events: [event("first", "task"), ...events].map((each, index) => ({ ...each, seq: index + 1 })),
    };
    expect(await tasks.read(owner, HARD_TEXT)).toEqual(stored);
    expect(await tasks.findByAlias(owner, long)).toEqual(stored.row);
    expect(await tasks.records(owner, key)).toEqual(new Map([[HARD_TEXT + long, HARD_TEXT]]));
    const page = await tasks.list(owner, { ...EVERYTHING, contextId: fields.contextId, hidden: true });
    expect(page).toEqual({ tasks: [stored], more: false, total: 1 });
    expect((await tasks.list(owner, { ...EVERYTHING, contextId: `${fields.contextId}!`, hidden: true })).total).toBe(0);
  });

  test("no call reaches the task of another owner, however alike their names", async () => {
    const store = await open(await fresh());
    const { tasks, webhooks } = store;
    const owner = { agent: "a", id: "b\ud800" };
    const webhook = { id: "w", lane: "l", config: "c" };
    const { key, id } = await start(store, { digest: "d", alias: "n", records: new Map([["k", "v"]]), webhook }, owner);
    for (const other of [bob, { agent: "a", id: "b\ufffd" }, { agent: "ab", id: "\ud800" }, { ...owner, agent: "x" }]) {
      expect(await tasks.find(other, id)).toBeUndefined();
      expect(await tasks.read(other, id)).toBeUndefined();
      expect(await tasks.findByAlias(other, "n")).toBeUndefined();
      expect(await tasks.findByMessage(other, "d", 0)).toBeUndefined();
      expect(await tasks.events(other, key, 0, 1e6)).toEqual([]);
      expect(await tasks.records(other, key)).toEqual(new Map());
      expect(await tasks.list(other, EVERYTHING)).toEqual({ tasks: [], more: false, total: 0 });
      expect((await tasks.list(other, { ...EVERYTHING, contextId: "context" })).total).toBe(0);
      expect(await tasks.change(other, { key, epoch: 1, events: [event("x")], clearRecords: true })).toBeUndefined();
      expect(await webhooks.put(other, key, { ...webhook, config: "theirs" }, 10)).toBe(false);
      expect(await webhooks.list(other, key)).toEqual([]);
      expect(await webhooks.backlog(other, 10)).toBe(0);
      await webhooks.delete(other, key, "w");
      expect(await tasks.create(other, newTask({ digest: "d", duplicateSince: 0, alias: "n" }))).toHaveProperty("key");
    }
    expect(await tasks.find(owner, id)).toMatchObject({ seq: 1 });
    expect(await tasks.records(owner, key)).toEqual(new Map([["k", "v"]]));
    expect(await webhooks.list(owner, key)).toMatchObject([webhook]);
  });

  test("ids and digests that start alike are told apart", async () => {
    const store = await open(await fresh());
    const names = ["0123456789abcdef-1", "0123456789abcdef-2"];
    for (const name of names) await start(store, { id: name, digest: name, duplicateSince: 0 });
    for (const id of names) {
      expect(await store.tasks.find(alice, id)).toMatchObject({ id });
      expect(await store.tasks.findByMessage(alice, id, 0)).toMatchObject({ id });
    }
  });

  test("a refused write leaves nothing, and fails nothing else in its commit", async () => {
    const store = await open(await fresh());
    const [a, b, c] = await Promise.all([start(store, { digest: "d" }), start(store), start(store)]);
    const extras = {
      audit: record({ method: "refused" }),
      records: new Map([["k", "v"]]),
      webhook: { id: "", lane: "l", config: "" },
    };
    const results = await Promise.all([
      a.change({ epoch: 2, ...extras }),
      b.change({ audit: record({ method: "kept" }) }),
      c.change({ seq: 2, ...extras }),
      store.tasks.create(alice, newTask({ digest: "d", duplicateSince: 0, ...extras })),
      store.audit.append(record({ method: "kept" })),
    ]);
    expect(results).toMatchObject([undefined, 2, undefined, { existing: { key: a.key }, by: "message" }, undefined]);
    for (const { key } of [a, c]) {
      expect(await store.tasks.events(alice, key, 1, 1e6)).toEqual([]);
      expect((await store.tasks.records(alice, key)).size).toBe(0);
      expect(await store.webhooks.list(alice, key)).toEqual([]);
    }
    expect((await store.audit.query({ limit: 9 })).map(({ json }) => JSON.parse(json).method)).toEqual([
      "kept",
      "kept",
    ]);
    expect(await verifyAudit(store.audit)).toMatchObject({ ok: true, records: 2 });
  });

  test("a write that the database rejects fails alone, and leaves no gap in the audit chain", async () => {
    const store = await open(await fresh());
    const writes = [0, 1, 2, 3, 4].map((n) => newTask({ audit: record(), attempt: n === 2 ? Number.NaN : 1 }));
    const settled = await Promise.allSettled(writes.map((task) => store.tasks.create(alice, task)));
    expect(settled.map(({ status }) => status === "fulfilled")).toEqual([true, true, false, true, true]);
    expect(await verifyAudit(store.audit)).toMatchObject({ ok: true, records: 4, writers: 1 });
  });

  test("one task's writes apply in the order they were made, and each lease change fences the last holder", async () => {
    const store = await open(await fresh());
    const { key, change } = await start(store, { records: new Map([["old", "1"]]) });
    const results = await Promise.all([
      change({ events: [event("2"), event("3")], records: new Map([["newer", "2"]]) }),
      change({ events: [], lease: "release", clearRecords: true }),
      change(),
      change({ epoch: 2, seq: 3, lease: "take", events: [event("4")], records: new Map([["kept", "3"]]) }),
      change({ epoch: 2, lease: "take" }),
    ]);
    expect(results).toEqual([3, 3, undefined, 4, undefined]);
    expect(await store.coordination.positions([key, key + 1])).toEqual([{ key, seq: 4, epoch: 3 }]);
    expect(await store.tasks.records(alice, key)).toEqual(new Map([["kept", "3"]]));
  });

  test("of racing writers, one creates the task and one takes the lease", async () => {
    const location = await fresh();
    const stores = await Promise.all([open(location), open(location), open(location)]);
    const racers = [...stores, ...stores];
    await Promise.all(
      Array.from({ length: 20 }, async (_, n) => {
        const name = n % 2 ? { digest: `digest ${n}`, duplicateSince: 0 } : { alias: `alias ${n}` };
        const made = await Promise.all(
          racers.map(({ tasks }) => tasks.create(alice, newTask({ ...name, audit: record() }))),
        );
        const keys = made.map((each) => ("key" in each ? each.key : each.existing.key));
        expect(made.filter((each) => "key" in each)).toHaveLength(1);
        expect(made).toContainEqual({ existing: expect.anything(), by: n % 2 ? "message" : "alias" });
        expect(new Set(keys).size).toBe(1);
        const take = { key: keys[0]!, epoch: 1, lease: "take", events: [event("mine")] } as const;
        const taken = await Promise.all(racers.map(({ tasks }) => tasks.change(alice, take)));
        expect(taken.filter(Boolean)).toEqual([2]);
      }),
    );
    expect(await verifyAudit(stores[0].audit)).toMatchObject({ ok: true, records: 20 });
  });

  test("a message of any turn finds its task while that is open, and for a time after", async () => {
    const store = await open(await fresh());
    const { key, change, end } = await start(store, { digest: "first" });
    await change({ digest: "second" });
    const found = (since: number) =>
      Promise.all(
        ["first", "second"].map(async (digest) => (await store.tasks.findByMessage(alice, digest, since))?.key),
      );
    expect(await found(9000)).toEqual([key, key]);
    await end({ updatedAt: 5000 });
    expect(await found(5000)).toEqual([key, key]);
    expect(await found(5001)).toEqual([undefined, undefined]);
    expect(await store.tasks.create(alice, newTask({ digest: "second", duplicateSince: 5000 }))).toHaveProperty(
      "existing",
    );
    expect(await store.tasks.create(alice, newTask({ digest: "second", duplicateSince: 5001 }))).toHaveProperty("key");
    expect(await store.tasks.create(alice, newTask({ digest: "second" }))).toHaveProperty("key");
  });

  test("events and pages stop at their size, but never come empty", async () => {
    const store = await open(await fresh());
    const big = event("x".repeat(998), "artifact");
    const [first] = await Promise.all(
      [1, 2, 3].map(async () => {
        const task = await start(store);
        await task.change({ events: [big, big, { ...big, kind: "text" }, event("last")] });
        return task;
      }),
    );
    const seqs = async (after: number, maxBytes: number) =>
      (await store.tasks.events(alice, first!.key, after, maxBytes)).map(({ seq }) => seq);
    expect(await seqs(1, 0)).toEqual([2]);
    expect(await seqs(1, 2000)).toEqual([2, 3]);
    expect(await seqs(1, Infinity)).toEqual([2, 3, 4, 5]);
    expect(await seqs(5, 1e6)).toEqual([]);
    expect(await seqs(2 ** 28 + 1, 1e6)).toEqual([]);
    expect(await store.tasks.list(alice, { ...EVERYTHING, maxBytes: 1 })).toMatchObject({
      tasks: [{}],
      more: true,
      total: 3,
    });
    const bare = await store.tasks.list(alice, { limit: 9, maxBytes: 100, artifacts: false });
    expect(bare.tasks.map(({ events }) => events.map(({ seq }) => seq))).toEqual([
      [1, 5],
      [1, 5],
      [1, 5],
    ]);
  });

  test("paging through any listing gives what a plain filter and sort gives", async () => {
    const store = await open(await fresh());
    const state = fc.constantFrom(...TASK_STATES.slice(1, 5));
    const set = fc.record({ state, updatedAt: fc.nat(5), hidden: fc.boolean() });
    const contextId = fc.constantFrom("a", "b");
    const history = fc.array(fc.record({ set, lease: fc.constantFrom("take", "release", undefined) }), {
      maxLength: 4,
    });
    const filters = fc.record(
      { contextId, state, updatedSince: fc.nat(5), hidden: fc.boolean() },
      { requiredKeys: [] },
    );
    const tasks = fc.array(fc.tuple(contextId, set, history), { maxLength: 25, size: "max" });
    let run = 0;
    await fc.assert(
      fc.property(tasks, fc.array(filters, { minLength: 6 }), async (plans, queries) => {
        const owner = { agent: "agent", id: `run ${run++}` };
        const rows = await Promise.all(
          plans.map(async ([contextId, first, changes]) => {
            const { id, change } = await start(store, { contextId, ...first }, owner);
            let epoch = 1;
            for (const each of changes) await change({ ...each, epoch: each.lease ? epoch++ : epoch });
            const row = (await store.tasks.find(owner, id)) as TaskRow;
            expect(row).toMatchObject(changes.at(-1)?.set ?? first);
            return row;
          }),
        );
        for (const query of queries) {
          const expected = rows
            .filter((row) => (query.hidden || !row.hidden) && row.updatedAt >= (query.updatedSince ?? 0))
            .filter(
              (row) => row.state === (query.state ?? row.state) && row.contextId === (query.contextId ?? row.contextId),
            )
            .sort((a, b) => b.updatedAt - a.updatedAt || b.key - a.key);
          const listed: TaskRow[] = [];
          for (let more = true; more;) {
            const page = await store.tasks.list(owner, {
              ...EVERYTHING,
              ...query,
              limit: 4,
              after: listed.at(-1),
            } as TaskQuery);
            expect(page.total).toBe(expected.length);
            listed.push(...page.tasks.map(({ row }) => row));
            more = page.more;
          }
          expect(listed).toEqual(expected);
        }
      }),
      { numRuns: 12 },
    );
  });

  test("a task is abandoned once its writer's time runs out or it closes, and not before", async () => {
    const location = await fresh();
    const [slow, leaving, other] = await Promise.all([open(location), open(location), open(location)]);
    for (const { coordination } of [slow, leaving, other]) await coordination.renew(600_000);
    const [a, b] = [await start(slow), await start(leaving, {}, bob)];
    await (await start(leaving)).end();
    await start(leaving, {}, { agent: "another", id: "alice" });
    await start(other);
    const abandoned = async () =>
      (await other.coordination.abandoned("agent", 10)).map(({ owner, row }) => [owner, row.key]);
    expect(await abandoned()).toEqual([]);
    await leaving.close();
    expect(await abandoned()).toEqual([[bob, b.key]]);
    await b.change({ lease: "take" }, other);
    await slow.coordination.renew(1);
    await expect.poll(abandoned).toEqual([[alice, a.key]]);
  });

  test("closing commits what is queued, and later calls are refused", async () => {
    const location = await fresh();
    const store = await open(location);
    const queued = Array.from({ length: 600 }, () => store.tasks.create(alice, newTask()));
    await store.close();
    expect(new Set((await Promise.all(queued)).map((made: any) => made.key)).size).toBe(600);
    await expect(store.tasks.create(alice, newTask())).rejects.toMatchObject({ code: "UNAVAILABLE" });
    await expect(store.tasks.find(alice, "x")).rejects.toMatchObject({ code: "UNAVAILABLE" });
    expect((await (await open(location)).tasks.list(alice, { ...EVERYTHING, limit: 1 })).total).toBe(600);
  });

  test("an operator sees every owner's tasks", async () => {
    const store = await open(await fresh());
    const [done, asking, running] = [
      await start(store),
      await start(store, {}, bob),
      await start(store, { hidden: true }),
    ];
    await done.end({ updatedAt: 2000 });
    await asking.end({ state: "TASK_STATE_INPUT_REQUIRED" });
    const keys = async (query: object) =>
      (await store.overview.recent({ limit: 9, ...query })).map(({ row }) => row.key);
    expect(await store.overview.locate(done.id)).toMatchObject({
      owner: alice,
      row: { key: done.key },
      createdAt: 1000,
    });
    expect(await keys({})).toEqual([running.key, asking.key, done.key]);
    expect(await keys({ before: running.key, limit: 1 })).toEqual([asking.key]);
    expect(await keys({ state: "TASK_STATE_COMPLETED" })).toEqual([done.key]);
    expect(await keys({ state: "TASK_STATE_INPUT_REQUIRED" })).toEqual([asking.key]);
    expect(await keys({ state: "TASK_STATE_WORKING" })).toEqual([running.key]);
    expect(await store.overview.openCounts()).toEqual({ TASK_STATE_WORKING: 1, TASK_STATE_INPUT_REQUIRED: 1 });
  });
});
