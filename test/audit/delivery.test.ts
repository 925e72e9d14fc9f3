import { join } from "node:path";
import { sqlite } from "a2a-legate";
import { type AlertRecord, observeCalls } from "a2a-legate/audit";
import { expect, it, vi } from "vitest";
import { getJson, isSigned, startHook } from "../push/support.js";
import { runCli } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { alertsIn, jsonLines, recordsIn, startWatched, times } from "./support.js";

const alertAbout = (subject: string, fields: object = {}) =>
  ({ type: "stream_violation", subject, message: "It broke.", action: "Look at it.", ...fields }) as const;

async function observing(path = join(tempDir(), "calls.db")) {
  const heard: AlertRecord[] = [];
  const store = sqlite(path);
  const { hooks, close } = await observeCalls({
    name: "test",
    store,
    alerts: { onAlert: (alert) => heard.push(alert) },
  });
  return { raise: hooks.alert, close, heard, store, path };
}

async function readForeignTask(agent: Awaited<ReturnType<typeof startWatched>>) {
  const { id } = await agent.alice.send("hello");
  await (await agent.as({ sub: "bob" })).rpc("GetTask", { id });
}

it("logs an alert, and posts it signed until the receiver takes it", async () => {
  const hook = await startHook(() => (hook.posts.length < 2 ? 503 : 204));
  const webhook = { url: `${hook.origin}/alerts`, headers: { authorization: "Bearer receiver" } };
  const agent = await startWatched({}, { alerts: { webhook } });
  await readForeignTask(agent);
  await expect.poll(() => hook.posts.map(({ status }) => status)).toEqual([503, 204]);
  const [first, second] = hook.posts;
  expect(second!.body).toEqual(await agent.raised("cross_tenant_read"));
  expect(second!.headers).toMatchObject({ "webhook-id": first!.headers["webhook-id"], ...webhook.headers });
  expect(isSigned(second!, await getJson(`${agent.url}.well-known/jwks.json`))).toBe(true);
  expect(jsonLines(agent.lines.join("")).filter(({ alert }) => alert)).toMatchObject([
    { level: 40, msg: second!.body.message, alert: { type: "cross_tenant_read" } },
  ]);
});

it("stores the alert and closes, though the callback throws and the receiver never takes it", async () => {
  const hook = await startHook(() => 500);
  const onAlert = () => {
    throw new Error("pager down");
  };
  const agent = await startWatched({}, { alerts: { onAlert, webhook: { url: hook.origin } } });
  await readForeignTask(agent);
  await agent.close();
  expect(await alertsIn(agent.provider)).toHaveLength(1);
  await expect.poll(() => agent.lines.filter((line) => line.includes("could not be delivered"))).toHaveLength(2);
});

it.each([
  [{ alerts: { webhook: { url: "http://alerts.invalid/" } } }, /dangerouslyAllowHttp/],
  [{ alerts: { webhook: { url: "alerts" } } }, /alerts\.webhook\.url/],
  [{ alerts: { thresholds: { probedTasks: 0 } } }, /alerts\.thresholds\.probedTasks/],
  [{ alerts: { onalert() {} } }, /alerts.*onalert/],
  [{ audit: { checkpointMs: -1 } }, /audit\.checkpointMs/],
  [{ metrics: {} }, /metrics\.port/],
])("refuses the setting %j", async (options: any, message) => {
  await expect(observeCalls({ name: "test", store: sqlite(":memory:"), ...options })).rejects.toThrow(message);
});

it("announces an alert once among replicas, and counts every repeat", async () => {
  const one = await observing();
  const two = await observing(one.path);
  for (const replica of [one, two, one, two, two]) replica.raise(alertAbout("peer"));
  await Promise.all([one.close(), two.close()]);
  expect([...one.heard, ...two.heard]).toHaveLength(1);
  expect(await alertsIn(one.store)).toMatchObject([{ subject: "peer", count: 5 }]);
});

it("raises an alert again once its hour is over", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 2 * 3_600_000 });
  const { raise, heard, close } = await observing();
  raise(alertAbout("peer"));
  vi.useRealTimers();
  await expect.poll(() => raise(alertAbout("peer")) ?? heard.length).toBe(2);
  await close();
});

it("bounds the number and the size of alerts, whatever their subjects", async () => {
  const { raise, close, store } = await observing();
  for (let n = 0; n < 50; n++) raise(alertAbout("fickle", { variant: `${n}` }));
  const huge = { message: "m".repeat(1e5), details: { text: "d".repeat(1e5) } };
  for (let n = 0; n < 500; n++) raise(alertAbout(`peer ${n}`, huge));
  await close();
  const alerts = await alertsIn(store);
  expect(alerts).toHaveLength(101);
  expect(alerts.filter(({ subject }) => subject === "fickle")).toHaveLength(11);
  expect(alerts.reduce((sum, { count }) => sum + count, 0)).toBe(550);
  expect(Math.max(...alerts.map((alert) => JSON.stringify(alert).length))).toBeLessThan(3000);
});

it("lists and acknowledges alerts on the command line", async () => {
  const { raise, close, path, store } = await observing();
  await times(2, async () => raise(alertAbout("peer", { message: "It said \u001b[2J\nforged line" })));
  raise(alertAbout("alice", { type: "task_probing" }));
  await close();
  const alerts = (...args: string[]) => runCli(["alerts", "--store", path, ...args]);
  const { stdout } = await alerts("--type", "stream_violation", "--since", "1h");
  expect(stdout).toMatch(
    /^\S+ {2}stream_violation {2}\(2 times, id \S+\)\n {2}It said \\u001b\[2J forged line\n {2}Look at it\.\n$/,
  );
  expect((await alerts("--ack", /id (\S+)\)/.exec(stdout)![1]!)).code).toBe(0);
  expect(jsonLines((await alerts("--open", "-o", "jsonl")).stdout)).toMatchObject([{ type: "task_probing" }]);
  expect(await recordsIn(store)).toMatchObject([{ method: "AcknowledgeAlert" }]);
  expect(await alerts("--ack", "nothing")).toMatchObject({ code: 2, stderr: expect.stringContaining("No alert") });
});
