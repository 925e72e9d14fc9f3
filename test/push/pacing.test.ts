import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Lanes, laneOf } from "../../src/engine/push/lanes.js";
import { DEFAULT_PUSH_LIMITS as limits, retryDelay } from "../../src/engine/push/limits.js";

/** Claims as a store would for lanes whose backlog has no end. Gives the lane of each webhook that was taken. */
function claim(lanes: Lanes, names: string[], { limit, perLane, skipLanes } = lanes.room()) {
  const open = names.filter((name) => !skipLanes.includes(name)).slice(0, limit);
  const taken = open.flatMap((name) => Array(Math.min(perLane, Math.floor(limit / open.length))).fill(name));
  for (const name of taken) lanes.enter(name);
  return taken;
}

const named = (count: number) => Array.from({ length: count }, (_, n) => `lane ${n}`);

test("receivers that never answer leave room for a new one", async () => {
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 1000 }), (count) => {
      const lanes = new Lanes(limits.concurrency);
      while (claim(lanes, named(count)).length > 0);
      expect(claim(lanes, ["new"]).length).toBeGreaterThan(0);
    }),
    { numRuns: 20 },
  );
});

test.each([1, 10, 100])("%i dead lanes share 10 attempts a poll, in turn, and one success ends that", (count) => {
  const lanes = new Lanes(limits.concurrency);
  const names = named(count);
  function fail(taken: string[]) {
    for (const name of taken) lanes.leave(name, true, 0);
    return taken;
  }
  for (let round = 0; round < 100; round++) fail(claim(lanes, names));
  expect(claim(lanes, names)).toEqual([]);
  const polls = named(10).map(() => fail(claim(lanes, names, lanes.probes(0))));
  for (const attempts of polls) expect(attempts.length).toBeLessThanOrEqual(10);
  expect(new Set(polls.flat()).size).toBe(count);

  const [recovered] = claim(lanes, names, lanes.probes(0));
  lanes.leave(recovered, false, 0);
  expect(new Set(claim(lanes, names))).toEqual(new Set([recovered]));
  expect(lanes.probes(61_000)).toBeUndefined();
});

test("the hosts and paths of a wildcard domain give one owner only so many lanes", () => {
  const owner = { agent: "agent", id: "alice" };
  const urls = Array.from({ length: 5000 }, (_, n) => new URL(`https://h${n}.acme.example/${n}`));
  expect(new Set(urls.map((url) => laneOf(owner, url))).size).toBe(256);
});

test("a delivery that succeeds frees its slot at once", () => {
  const lanes = new Lanes(limits.concurrency);
  const taken = claim(lanes, ["a"]);
  expect(lanes.room().skipLanes).toEqual(["a"]);
  for (const name of taken) lanes.leave(name, false, 0);
  expect(lanes.room()).toEqual(new Lanes(limits.concurrency).room());
});

test("the wait doubles up to its limit, with jitter, and honours Retry-After up to that limit", async () => {
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 5000 }), (failures) => {
      const most = Math.min(500 * 2 ** (failures - 1), limits.maxRetryMs);
      const waits = Array.from({ length: 20 }, () => retryDelay(failures, limits));
      expect(Math.max(...waits)).toBeLessThanOrEqual(most);
      expect(Math.min(...waits)).toBeGreaterThanOrEqual(most / 2);
      expect(new Set(waits).size).toBeGreaterThan(1);
    }),
  );
  expect(retryDelay(1, limits, 7000)).toBe(7000);
  expect(retryDelay(1, limits, 1e12)).toBe(limits.maxRetryMs);
});
