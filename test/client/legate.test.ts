import { getEventListeners } from "node:events";
import { skill } from "a2a-legate";
import { bearer, connect } from "a2a-legate/client";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { startAgent } from "../support/agent.js";
import { collect, counting } from "./support.js";

const agent = await startAgent({}, { grpcPort: 0 });
const auth = bearer(agent.token);

describe.each([
  ["JSONRPC", "1.0"],
  ["HTTP+JSON", "1.0"],
  ["JSONRPC", "0.3"],
  ["HTTP+JSON", "0.3"],
  ["JSONRPC", "0.1"],
  ["GRPC", "1.0"],
  ["GRPC", "0.3"],
] as const)("%s in A2A %s", async (binding, version) => {
  const methods: string[] = [];
  const peer = await connect(agent.url, { auth, binding, version, audit: ({ method }) => methods.push(method) });

  test("an awaited send is one blocking call", async () => {
    methods.length = 0;
    const result = await peer.send(["héllo \u0000 😀", { data: { a: [1, null] } }, { raw: "AAEC", filename: "f.bin" }]);
    expect(methods).toEqual(["SendMessage"]);
    expect(peer.endpoint).toMatchObject({ binding, version });
    expect(result.text).toBe("héllo \u0000 😀");
    expect(result.values).toEqual([{ a: [1, null] }]);
    expect(result.files).toHaveLength(1);
    expect(result.evidence !== undefined).toBe(version === "1.0");
  });

  test("a run that is started gives its task while that still works", async () => {
    const run = peer.send("wait 600000");
    expect((await run.started()).state).toBe("TASK_STATE_WORKING");
    expect((await run.cancel())?.status.state).toBe("TASK_STATE_CANCELED");
  });

  test("a run that is read is one stream, and its artifact is reassembled", async () => {
    methods.length = 0;
    const run = peer.send("chunks 300");
    expect((await collect(run.text())).join("")).toBe(counting(300));
    expect((await run.result()).text).toBe(counting(300));
    expect(methods).toEqual(["SendStreamingMessage"]);
  });

  test.each(["awaited", "read"])("a question is answered in a run that is %s", async (way) => {
    const run = peer.send("ask");
    if (way === "read") expect(await collect(run.text())).toEqual([]);
    await expect(run.result()).rejects.toMatchObject({ code: "TASK_PAUSED" });
    expect((await run.settled()).question?.text).toBe("What should the artifact say?");
    const next = run.answer("this");
    if (way === "read") expect(await collect(next.text())).toEqual(["this"]);
    expect(await next).toMatchObject({ text: "this", taskId: run.taskId });
  });

  test("a direct reply is a result", async () => {
    expect((await peer.send("reply")).text).toBe("A plain reply");
    expect(await collect(peer.send("reply").text())).toEqual(["A plain reply"]);
  });

  test("a failed task rejects, also for a reader who never asks for the result", async () => {
    const failed = { code: "TASK_FAILED", task: { status: { state: "TASK_STATE_FAILED" } } };
    await expect(peer.send("throw")).rejects.toMatchObject(failed);
    await expect(collect(peer.send("throw").text())).rejects.toMatchObject(failed);
  });

  test("a stream is canceled", async () => {
    const run = peer.send("wait 60000");
    for await (const event of run.events()) if ("task" in event) await run.cancel();
    await expect(run).rejects.toMatchObject({ code: "TASK_CANCELED" });
  });

  test("a task is found again by its id, and not by another caller", async () => {
    const { taskId } = await peer.send("chunks 3");
    expect((await peer.subscribe(taskId!)).text).toBe("0,1,2,");
    expect((await peer.getTask(taskId!)).id).toBe(taskId);
    const bob = peer.with({ auth: bearer(await agent.issuer.mint({ sub: "bob" })) });
    await expect(bob.subscribe(taskId!)).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
  });

  test("a refusal keeps its challenge", async () => {
    const stranger = peer.with({ auth: undefined });
    const refusal = { code: "UNAUTHENTICATED", challenges: [expect.stringContaining("Bearer")] };
    await expect(stranger.send("x")).rejects.toMatchObject(refusal);
    await expect(collect(stranger.send("x").events())).rejects.toMatchObject(refusal);
  });
});

describe("a run", async () => {
  const peer = await connect(agent.url, { auth });

  test("is sent even if nobody waits for it", async () => {
    const run = peer.send("chunks 2", { contextId: "left-alone" });
    await expect.poll(async () => (await peer.listTasks({ contextId: "left-alone" })).totalSize).toBe(1);
    expect((await run).text).toBe("0,1,");
  });

  test("that is canceled before it starts sends nothing", async () => {
    const run = peer.send("hello", { contextId: "never" });
    expect(await run.cancel()).toBeUndefined();
    await expect(run).rejects.toMatchObject({ code: "TASK_CANCELED" });
    await peer.send("later");
    expect((await peer.listTasks({ contextId: "never" })).totalSize).toBe(0);
  });

  test("that is an answer, canceled before it starts, cancels the task and is not sent", async () => {
    const asked = peer.send("ask");
    await asked.settled();
    const answer = asked.answer("too late");
    expect((await answer.cancel())?.status.state).toBe("TASK_STATE_CANCELED");
    await expect(answer).rejects.toMatchObject({ code: "TASK_CANCELED" });
  });

  test("leaves no listener on a signal that outlives it", async () => {
    const { signal } = new AbortController();
    await peer.send("x", { signal });
    await collect(peer.send("chunks 3", { signal }).events());
    for await (const _ of peer.send("wait 60000", { signal }).events()) break;
    await expect(peer.subscribe("none", { signal })).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });

  test("can be canceled in the middle of a blocking call", async () => {
    const run = peer.send("wait 60000");
    const settled = run.settled();
    expect((await run.cancel())?.status.state).toBe("TASK_STATE_CANCELED");
    expect((await settled).state).toBe("TASK_STATE_CANCELED");
  });

  test("goes on after its reader leaves, and a later reader starts with what is known", async () => {
    const run = peer.send("chunks 2000");
    for await (const _ of run.text()) break;
    expect((await collect(run.text())).join("")).toBe(counting(2000));
    expect((await run).text).toBe(counting(2000));
  });

  test("serves two readers and the result at once", async () => {
    const run = peer.send("chunks 50");
    const [first, second, result] = await Promise.all([collect(run.text()), collect(run.text()), run.result()]);
    expect([first.join(""), second.join(""), result.text]).toEqual(Array(3).fill(counting(50)));
  });

  test.each(["awaited", "read"])("that is %s stops at a signal or a time limit, and leaves the task", async (way) => {
    const use = (run) => (way === "read" ? collect(run.events()) : run.result());
    const abort = new AbortController();
    const run = peer.send("wait 60000", { signal: abort.signal, contextId: `abort-${way}` });
    const used = use(run);
    await expect.poll(async () => (await peer.listTasks({ contextId: `abort-${way}` })).totalSize).toBe(1);
    abort.abort(new Error("enough"));
    await expect(used).rejects.toThrow("enough");
    expect((await peer.listTasks({ contextId: `abort-${way}` })).tasks[0]?.status.state).not.toMatch(/CANCELED/);
    await expect(use(peer.send("wait 60000", { timeoutMs: 100 }))).rejects.toMatchObject({ code: "TIMEOUT" });
  });

  test("can follow a task through its pause", async () => {
    const asked = peer.send("ask");
    await asked.settled();
    const states: string[] = [];
    for await (const event of peer.subscribe(asked.taskId!, { until: "terminal" }).events()) {
      if ("task" in event) await asked.answer("yes");
      if ("statusUpdate" in event) states.push(event.statusUpdate.status.state);
    }
    expect(states.at(-1)).toBe("TASK_STATE_COMPLETED");
  });

  test("may be given all the time in the world", async () => {
    expect(await collect(peer.send("wait 20", { timeoutMs: Infinity }).text())).toEqual(["done"]);
    expect((await peer.send("wait 20", { timeoutMs: Infinity })).text).toBe("done");
  });

  test("with a given messageId gives the same task again", async () => {
    const send = () => peer.send("once", { messageId: "mine" });
    expect((await send()).taskId).toBe((await send()).taskId);
  });

  test("refuses a bad message or header before anything is sent", async () => {
    await expect(peer.send([])).rejects.toMatchObject({
      code: "INVALID_PARAMS",
      message: expect.stringContaining("message.parts"),
    });
    await expect(peer.send("x", { headers: { a: "b\r\nc: d" } })).rejects.toMatchObject({
      code: "INVALID_CONFIGURATION",
    });
  });
});

describe("completion contracts", async () => {
  const alerts: string[] = [];
  const peer = await connect(agent.url, { auth, alert: ({ type }) => alerts.push(type) });
  const schema = z.object({ n: z.number() });

  test.each([
    ["chunks 0", {}, /0 artifacts with content/],
    [" \n", {}, /0 artifacts with content/],
    ["reply", {}, /replied with a message/],
    ["text", { artifacts: 2 }, /at least 2/],
    ["text", { mediaType: "image/*" }, /image\/\* content/],
    ['{"n":1}', { schema }, /no data part/],
    [{ data: { n: "1" } }, { schema }, /does not fit the schema: n:/],
  ])("%j does not meet %j", async (content, contract, message) => {
    alerts.length = 0;
    const run = peer.send(content, { expect: contract });
    await expect(run).rejects.toThrow(message);
    await expect(run.settled()).rejects.toMatchObject({ code: "CONTRACT_VIOLATION" });
    expect(alerts).toEqual(["empty_completion"]);
  });

  test("a result that meets the contract is given, and its data is typed", async () => {
    const result = await peer.send({ data: { n: 1 } }, { expect: { schema, mediaType: "application/json" } });
    expect(await result.parse(schema)).toEqual({ n: 1 });
  });

  test("a skill that produces nothing fails on our server", async () => {
    const scan = skill({ description: "Scans", produces: { mediaType: "text/markdown" }, run: () => {} });
    const { url, token } = await startAgent({ skills: { scan } });
    await expect((await connect(url, { auth: bearer(token) })).send("x")).rejects.toMatchObject({
      code: "TASK_FAILED",
    });
  });
});

test("skill, metadata, headers and extensions reach the agent, and each hop is recorded", async () => {
  const tell = (id: string) => skill({ description: id, run: (task) => ({ data: { id, ...task.message.metadata } }) });
  const { url, token } = await startAgent({
    skills: { a: tell("a"), b: tell("b") },
    extensions: [{ uri: "urn:example:needed", required: true }],
  });
  const records: object[] = [];
  const peer = await connect(url, { audit: (record) => records.push(record) });
  const options = { skill: "b", metadata: { k: 1 }, headers: { Authorization: `Bearer ${token}` } };
  await expect(peer.send("secret words", options)).rejects.toMatchObject({ code: "EXTENSION_SUPPORT_REQUIRED" });
  const result = await peer.send("secret words", { ...options, extensions: ["urn:example:needed"] });
  expect(result.values).toMatchObject([{ id: "b", k: 1 }]);
  expect(records).toMatchObject([
    { direction: "out", callee: url, method: "SendMessage", outcome: "EXTENSION_SUPPORT_REQUIRED" },
    { outcome: "ok", task_id: result.taskId, session_id: result.contextId, content_type_tags: ["text/plain"] },
  ]);
  expect(JSON.stringify(records)).not.toMatch(new RegExp(`secret words|${token}`));
});

test("records a call's scheme, its webhook without the query, and only the first of its media types", async () => {
  const { url, token } = await startAgent();
  const records: any[] = [];
  const peer = await connect(url, { auth: bearer(token), audit: (record) => records.push(record) });
  const parts = Array.from({ length: 100 }, (_, n) => ({ text: "a", mediaType: `text/${n}` }));
  const sent = peer.send(parts, { push: { url: "https://hooks.invalid/in?key=secret" } });
  await expect(sent).rejects.toMatchObject({ code: "PUSH_NOTIFICATION_NOT_SUPPORTED" });
  expect(records).toMatchObject([
    {
      auth_scheme: Object.keys(peer.card.securitySchemes!)[0],
      outbound_urls: [url, "https://hooks.invalid/in"],
      content_type_tags: parts.slice(0, 16).map(({ mediaType }) => mediaType),
    },
  ]);
});
