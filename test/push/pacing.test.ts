import fc from "fast-check";
import { expect, test } from "vitest";
import { Lanes, laneOf } from "../../src/engine/push/lanes.js";
import { DEFAULT_PUSH_LIMITS as limits, retryDelay } from "../../src/engine/push/limits.js";

/** Claims as a store would for lanes whose backlog has no end. Gives the lane of each webhook that was taken. */
function claim(lanes: Lanes, names: string[], now: number) {
  const { limit, perLane, skipLanes } = lanes.room(now);
  const open = names.filter((name) => !skipLanes.includes(name)).slice(0, limit);
  const taken = open.flatMap((name) => Array(Math.min(perLane, Math.floor(limit / open.length))).fill(name));
  for (const name of taken) lanes.enter(name);
  return taken;
}

const named = (count: number) => Array.from({ length: count }, (_, n) => `lane ${n}`);

test("receivers that never answer leave room for a new one", () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 1000 }), (count) => {
      const lanes = new Lanes(limits.concurrency);
      while (claim(lanes, named(count), 0).length > 0);
      expect(claim(lanes, ["new"], 0).length).toBeGreaterThan(0);
    }),
    { numRuns: 20 },
  );
});

test.each([1, 10, 100])("attempts on %i dead lanes are paced, and go on", (count) => {
  const lanes = new Lanes(limits.concurrency);
  let lateAttempts = 0;
  for (let now = 0; now < 600_000; now += 500) {
    for (let taken = claim(lanes, named(count), now); taken.length > 0; taken = claim(lanes, named(count), now)) {
      for (const name of taken) lanes.leave(name, true, now);
      if (now >= 60_000) lateAttempts += taken.length;
    }
  }
  expect(lateAttempts / 540).toBeGreaterThan(40);
  expect(lateAttempts / 540).toBeLessThan(220);
});

test("the hosts of a wildcard domain give one owner only so many lanes", () => {
  const owner = { agent: "agent", id: "alice" };
  const urls = Array.from({ length: 5000 }, (_, n) => new URL(`https://h${n}.acme.example`));
  expect(new Set(urls.map((url) => laneOf(owner, url))).size).toBe(64);
});

test("a delivery that succeeds frees its slot at once", () => {
  const lanes = new Lanes(limits.concurrency);
  const taken = claim(lanes, ["a"], 0);
  expect(lanes.room(0).skipLanes).toEqual(["a"]);
  for (const name of taken) lanes.leave(name, false, 0);
  expect(lanes.room(0)).toEqual(new Lanes(limits.concurrency).room(0));
});

test("the wait doubles up to its limit, with jitter, and honours Retry-After up to that limit", () => {
  fc.assert(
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
