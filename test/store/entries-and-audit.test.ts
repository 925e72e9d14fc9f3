import { describe, expect, test } from "vitest";
import { databaseOf } from "../../src/store/assemble.js";
import { HARD_TEXT, open, record, storeKinds } from "./stores.js";

describe.each(storeKinds("the entry and audit contracts"))("%s", (_, fresh) => {
  test("entries hold any text, and list in byte order within their space", async () => {
    const { entries } = await open(await fresh());
    const keys = ["", "\0", "B", "a", HARD_TEXT, "é"];
    for (const key of keys.toReversed()) await entries.put(HARD_TEXT, key, `${key}!`);
    await entries.put("other", "a", "elsewhere");
    expect(await entries.list(HARD_TEXT, { limit: 9 })).toEqual(keys.map((key) => ({ key, value: `${key}!` })));
    expect(await entries.list(HARD_TEXT, { after: "B", limit: 1 })).toMatchObject([{ key: "a" }]);
    expect(await entries.list(HARD_TEXT, { after: "B", limit: 1, descending: true })).toMatchObject([{ key: "\0" }]);
    expect([await entries.delete(HARD_TEXT, "a"), await entries.delete(HARD_TEXT, "a")]).toEqual([true, false]);
    expect([await entries.get(HARD_TEXT, "a"), await entries.get("other", "a")]).toEqual([undefined, "elsewhere"]);
    await expect(entries.put("s", "k".repeat(2000), "")).rejects.toThrow("at most 2000 bytes");
  });

  test("of racing swaps, one wins", async () => {
    const location = await fresh();
    const stores = await Promise.all([open(location), open(location), open(location)]);
    for (const expected of [undefined, "winner"]) {
      const won = await Promise.all(
        stores.map(({ entries }) => entries.swap("s", "k", expected, expected ? "next" : "winner")),
      );
      expect(won.filter(Boolean)).toHaveLength(1);
    }
    expect(await stores[0].entries.get("s", "k")).toBe("next");
  });

  test("an expired entry is absent, and expired entries do not pile up", async () => {
    const store = await open(await fresh());
    const { entries } = store;
    await entries.put("s", "k", "old", { expiresAt: Date.now() - 1000.5 });
    expect([await entries.get("s", "k"), await entries.list("s", { limit: 9 })]).toEqual([undefined, []]);
    expect(await entries.swap("s", "k", "old", "new")).toBe(false);
    expect(await entries.swap("s", "k", undefined, "new", { expiresAt: 1e300 })).toBe(true);
    for (let round = 0; round < 10; round++) {
      await Promise.all(
        Array.from({ length: 50 }, (_, n) => entries.put("used", `${round} ${n}`, "", { expiresAt: 1 })),
      );
    }
    expect((await databaseOf(store).read("SELECT 1 FROM legate_entries")).length).toBeLessThan(200);
    expect(await entries.get("s", "k")).toBe("new");
  });

  test("audit records are found by each filter, also when their times are out of order", async () => {
    const { audit } = await open(await fresh());
    const records = [50, 10, 30, 20, 40].map((time, n) =>
      record({
        ts: new Date(time).toISOString(),
        caller: n % 2 ? HARD_TEXT : "alice",
        task_id: `t${n % 3}`,
        outcome: n === 3 ? "TASK_NOT_FOUND" : "ok",
      }),
    );
    await Promise.all(records.map((each) => audit.append(each)));
    const all = await audit.query({ limit: 9 });
    expect(all.map(({ json }) => JSON.parse(json))).toEqual(records);
    const seqs = async (query: object) => (await audit.query({ limit: 9, ...query })).map(({ seq }) => seq);
    expect(await seqs({ caller: HARD_TEXT })).toEqual([2, 4]);
    expect(await seqs({ since: 30 })).toEqual([1, 3, 5]);
    expect(await seqs({ until: 20, descending: true })).toEqual([4, 2]);
    expect(await seqs({ taskId: "t1", since: 10, until: 40 })).toEqual([2, 5]);
    expect(await seqs({ outcome: "refused" })).toEqual([4]);
    expect(await seqs({ outcome: "ok", after: all[1]!.key, limit: 1 })).toEqual([3]);
    expect(await seqs({ after: all[2]!.key, descending: true, since: 0 })).toEqual([2, 1]);
    expect(await audit.heads()).toEqual([{ writer: all[4]!.writer, seq: 5, mac: all[4]!.mac }]);
  });
});
