import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Lanes } from "../../src/identity/lanes.js";
import { sourceOf } from "../../src/identity/source.js";
import { TokenBuckets } from "../../src/identity/token-buckets.js";
import { rawCaller, startAgent, userMessage } from "../support/agent.js";
import { gate } from "../support/gate.js";
import { capturedLog, stopClocks } from "./support.js";

const statusOf = ({ status, headers }: any) => [status, headers.get("retry-after")];

describe("a caller's limits give 429 with Retry-After, and leave other callers alone", () => {
  test("requests", async () => {
    const { alice, as } = await startAgent({}, { limits: { requestsPerSecondPerCaller: 3 } });
    const advance = stopClocks();
    const list = async (caller = alice) => statusOf(await caller.rpc("ListTasks", {}));
    for (let n = 0; n < 3; n++) expect(await list()).toEqual([200, null]);
    expect([await list(), await list(await as({ sub: "bob" }))]).toEqual([
      [429, "1"],
      [200, null],
    ]);
    advance(1_000);
    expect(await list()).toEqual([200, null]);
  });

  test("streams and running tasks", async () => {
    const { alice, as } = await startAgent({}, { limits: { streamsPerCaller: 1, turnsPerCaller: 1 } });
    const { id } = await alice.start("wait 600000");
    const stream = await alice.stream("SubscribeToTask", { id });
    expect(statusOf(await alice.rpc("SubscribeToTask", { id }))).toEqual([429, "1"]);
    expect(statusOf(await alice.rpc("SendMessage", { message: userMessage("hi") }))).toEqual([429, "1"]);
    const bob = await as({ sub: "bob" });
    expect(await (await bob.stream("SendStreamingMessage", { message: userMessage("hi") })).rest()).not.toEqual([]);
    await stream.close();
    await expect.poll(() => alice.stream("SubscribeToTask", { id }).then(({ close }) => close())).toBeUndefined();
  });
});

test("failures from one address are throttled, and valid callers behind it are not", async () => {
  const { lines, log } = capturedLog();
  const { url, as } = await startAgent({}, { log, limits: { failedAuthenticationsPerMinute: 5 } });
  stopClocks();
  const answers = [];
  for (let n = 0; n < 8; n++) answers.push(statusOf(await rawCaller(url, `guess-${n}`).rpc("ListTasks", {})));
  expect(answers).toEqual([...Array(5).fill([401, null]), ...Array(3).fill([429, "12"])]);
  expect(lines.filter(({ msg }) => msg === "Authentication failed")).toHaveLength(5);
  expect((await (await as({ sub: "new" })).rpc("ListTasks", {})).status).toBe(200);
  // It needs the 401 to know that it must renew.
  expect((await (await as({ exp: 1 })).rpc("ListTasks", {})).status).toBe(401);
});

test("a bucket never gives more than its capacity and its rate allow, and its wait is long enough", async () => {
  const advance = stopClocks();
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 20 }), fc.array(fc.nat(200), { size: "large" }), (capacity, gaps) => {
      const buckets = new TokenBuckets(capacity, 1_000);
      let [given, elapsed] = [0, 0];
      for (const gap of gaps) {
        advance(gap);
        elapsed += gap;
        if (buckets.take("a") === 0) given++;
      }
      expect(given).toBeLessThanOrEqual(capacity + (elapsed * capacity) / 1_000);
      let wait = 0;
      while (wait === 0) wait = buckets.take("a");
      advance(wait * 1_000);
      expect(buckets.take("a")).toBe(0);
    }),
  );
});

test.each([
  ["192.0.2.1", "192.0.2.1"],
  ["::ffff:192.0.2.1", "192.0.2.1"],
  ["2001:db8::1", "2001:db8:0:0::/64"],
  ["2001:db8::7:1:2:3:4", "2001:db8:0:7::/64"],
  ["2001:db8:1:2:3:4:5:6", "2001:db8:1:2::/64"],
  ["::1", "0:0:0:0::/64"],
  [undefined, "unknown"],
])("the source of %s is %s", (address, source) => {
  expect(sourceOf(address)).toBe(source);
});

test("costly checks wait their turn, up to a bound, and another key's do not wait", async () => {
  const lanes = new Lanes(2);
  const { open, opened } = gate();
  let started = 0;
  const check = () =>
    lanes.run("a", () => {
      started++;
      return opened;
    });
  const waiting = Array.from({ length: 1_002 }, check);
  await expect(check()).rejects.toMatchObject({ code: "RATE_LIMITED" });
  expect([await lanes.run("b", async () => "ran"), started]).toEqual(["ran", 2]);
  open();
  await Promise.all(waiting);
  expect(started).toBe(1_002);
});
