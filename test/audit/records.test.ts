import { createHash } from "node:crypto";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { Floods } from "../../src/audit/floods.js";
import { moment } from "../../src/cli/time-flag.js";
import { sendWith, startHook } from "../push/support.js";
import { rawCaller } from "../support/agent.js";
import { runCli, startCli } from "../support/cli.js";
import { jsonLines, record, recordsIn, startWatched, times } from "./support.js";

it("records each hop once, with no credential and no content", async () => {
  const hook = await startHook();
  const agent = await startWatched({ push: { allow: [hook.origin] } });
  const token = await agent.issuer.mint({ tenant: "acme", act: { sub: "planner" } });
  const planner = rawCaller(agent.url, token);
  const config = { url: `${hook.origin}/hook?key=query-secret`, token: "hook-secret" };
  const task = await sendWith(planner, "private words", config, { messageId: "m1" });
  await hook.completed("/hook?key=query-secret");
  await planner.get(task.id);
  await (await agent.as({ sub: "reader", scope: "tasks:read" })).rpc("CancelTask", { id: task.id });
  await rawCaller(agent.url, "bad-secret").post("GetTask", {});
  await agent.close();

  const records = await recordsIn(agent.provider);
  const canonical = '{"messageId":"m1","parts":[{"text":"private words"}],"role":"ROLE_USER"}';
  const who = { caller: "planner", on_behalf_of: "alice", tenant: "acme", callee: "Scripted agent", outcome: "ok" };
  const ids = { task_id: task.id, session_id: task.contextId };
  const outbound_urls = [`${hook.origin}/hook`];
  expect(records.filter(({ direction }) => direction === "in")).toMatchObject([
    {
      ...who,
      ...ids,
      method: "SendMessage",
      auth_scheme: expect.stringMatching(/\w/),
      message_sha256: createHash("sha256").update(canonical).digest("hex"),
      content_type_tags: ["text/plain"],
    },
    { ...who, ...ids, method: "CreateTaskPushNotificationConfig", outbound_urls },
    { ...who, ...ids, method: "GetTask" },
    { caller: "reader", method: "CancelTask", outcome: "PERMISSION_DENIED" },
    { caller: "anonymous", outcome: "UNAUTHENTICATED" },
  ]);
  expect(records).toContainEqual(expect.objectContaining({ direction: "out", task_id: task.id, outbound_urls }));
  expect(JSON.stringify(records) + agent.lines.join("")).not.toMatch(new RegExp(`-secret|private words|${token}`));
});

it("sums up a flood of anonymous failures, and loses none", async () => {
  const agent = await startWatched();
  await times(300, (n) => rawCaller(agent.url, `guess-${n}`).post("GetTask", {}));
  await agent.close();
  const records = await recordsIn(agent.provider);
  expect(records.length).toBeLessThanOrEqual(44);
  expect(records.reduce((sum, { count = 1 }) => sum + count, 0)).toBe(300);
});

it("accounts for every refusal, whenever its windows end", async () => {
  const step = fc.record({ caller: fc.nat(400), repeats: fc.nat(60), flush: fc.boolean() });
  await fc.assert(
    fc.property(fc.array(step, { maxLength: 300, size: "max" }), (steps) => {
      const floods = new Floods();
      let [time, counted] = [Date.now(), 0];
      const take = (at: number) => floods.take(at).reduce((sum, { count = 0 }) => sum + count, 0);
      for (const { caller, repeats, flush } of steps) {
        const refusal = record({ caller: `${caller}` });
        for (let n = 0; n < repeats; n++) if (!floods.absorb(refusal)) counted++;
        if (!flush || caller >= 10) continue;
        time += 120_000;
        counted += take(time);
      }
      expect(counted + take(Number.POSITIVE_INFINITY)).toBe(steps.reduce((sum, { repeats }) => sum + repeats, 0));
    }),
    { numRuns: 20 },
  );
});

it("adds one record a minute for a flood that goes on", () => {
  const floods = new Floods();
  const perMinute = [1, 2, 3].map((minute) => {
    const singly = Array.from({ length: 1000 }, () => floods.absorb(record())).filter((absorbed) => !absorbed);
    return singly.length + floods.take(Date.now() + minute * 61_000).length;
  });
  expect(perMinute).toEqual([21, 1, 1]);
});

it("exports by caller, task and time, and follows new records", async () => {
  const agent = await startWatched();
  const hostile = await agent.as({ sub: "eve\u001b[2J\n" });
  const [first, second] = [await agent.alice.send("one"), await hostile.send("two")];
  await agent.alice.get(first.id);
  const audit = (command: string, ...args: string[]) => ["audit", command, "--store", agent.storePath, ...args];
  const exported = async (...args: string[]) => jsonLines((await runCli(audit("export", ...args))).stdout);

  expect(await exported("--caller", "alice", "--since", "1h")).toMatchObject([
    { method: "SendMessage", on_behalf_of: null, outbound_urls: [], chain: { seq: 1 } },
    { method: "GetTask", message_sha256: null, chain: { seq: 3 } },
  ]);
  expect(await exported("--task", second.id)).toMatchObject([{ task_id: second.id }]);
  expect(await exported("--until", "2020-01-01")).toEqual([]);

  const tail = startCli(audit("tail", "-n", "2", "-o", "text"));
  await tail.waitFor(/GetTask/);
  await agent.alice.call("ListTasks", {});
  await tail.waitFor(/ListTasks/);
  await agent.alice.rpc("CancelTask", { id: first.id });
  await tail.waitFor(/CancelTask/);
  const { stdout } = await tail.stop();
  expect(
    stdout
      .trimEnd()
      .split("\n")
      .map((line) => /Send\w+|\w+Tasks?/.exec(line)?.[0]),
  ).toEqual(["SendMessage", "GetTask", "ListTasks", "CancelTask"]);
  expect(stdout).not.toContain("\u001b");
});

it("reads times as UTC, and refuses what is no time", () => {
  expect(moment("2027-01-31 09:30")).toBe(Date.UTC(2027, 0, 31, 9, 30));
  expect(moment("2027-01-31T09:30:00+02:00")).toBe(Date.UTC(2027, 0, 31, 7, 30));
  for (const bad of ["yesterday", "2027", "2027-02-30", "2027-13-01", "2027-01-01T25:00", ""]) {
    expect(() => moment(bad), bad).toThrow(/must be a time/);
  }
});
