import { apiKey, bearer, connect, localExchange, localIssuer, mintLocalToken, SKILL_EXTENSION } from "a2a-legate";
import { OutboundGuard } from "a2a-legate/content";
import { authorizationRequestOf } from "a2a-legate/delegation";
import { describe, expect, test } from "vitest";
import { artifactText, rawCaller, startAgent, userMessage } from "../support/agent.js";
import { tempDir } from "../support/temp.js";
import { completed, eventually, issuer, startGateway, startRecorder, statusText } from "./support.js";

async function recorded(...[upstream, definition]: [object?, Parameters<typeof startGateway>[1]?]) {
  const recorder = await startRecorder();
  const gateway = await startGateway({ url: recorder.url, ...upstream }, definition);
  return { ...gateway, recorder, messages: () => recorder.received.map(({ params }) => params.message) };
}

test("an answer does not ask for the upstream's history, and the caller still gets the gateway's", async () => {
  const { alice, recorder } = await recorded();
  recorder.answer = ({ params }) => completed("t", params, { status: { state: "TASK_STATE_INPUT_REQUIRED" } });
  const { id } = await alice.send("one");
  const { history } = await alice.send("two", { taskId: id });
  expect(recorder.received.at(-1)!.params.configuration).toEqual({ historyLength: 0 });
  expect(history.map(({ parts }: any) => parts[0].text)).toEqual(["one", "two"]);
});

describe("ids", () => {
  test("callers who choose one contextId never share an upstream conversation", async () => {
    const { alice, bob, messages } = await recorded();
    const tasks = [];
    for (const caller of [alice, bob, alice]) tasks.push(await caller.send("hello", { contextId: "shared" }));
    const [first, other, again] = messages().map(({ contextId }) => contextId);
    expect([first === again, first === other]).toEqual([true, false]);
    expect(tasks.map(({ contextId }) => contextId)).toEqual(["shared", "shared", "shared"]);
    expect(JSON.stringify(tasks)).not.toMatch(new RegExp(`theirs-|${first}|${other}`));

    await bob.send("hello", { contextId: first });
    expect(messages()[3].contextId).not.toBe(first);
  });

  test("an upstream's own context id is used from then on, for that owner", async () => {
    const { alice, bob, recorder, messages } = await recorded({ makesContextIds: true });
    recorder.answer = ({ params }) => completed("t", params, { contextId: params.message.contextId ?? "made-there" });
    const { contextId } = await alice.send("one");
    await alice.send("two", { contextId });
    await bob.send("three", { contextId });
    expect(messages().map((message) => message.contextId)).toEqual([undefined, "made-there", undefined]);
  });

  test("referenceTaskIds are mapped, and another's task cannot be named", async () => {
    const { alice, bob, messages } = await recorded();
    const { id } = await alice.send("one");
    await alice.send("two", { referenceTaskIds: [id] });
    for (const named of [id, "theirs-1"]) {
      await expect(bob.send("three", { referenceTaskIds: [named] })).rejects.toMatchObject({ code: -32001 });
    }
    expect(messages().map((message) => message.referenceTaskIds)).toEqual([undefined, ["theirs-1"]]);
  });

  test("a message that is sent again reaches the upstream once", async () => {
    const { alice, messages } = await recorded();
    const request = { message: userMessage("once") };
    const [first, second] = [await alice.call("SendMessage", request), await alice.call("SendMessage", request)];
    expect([second.task.id, messages().length]).toEqual([first.task.id, 1]);
  });
});

test("the upstream gets the gateway's credential and the verified caller, and none of the caller's headers", async () => {
  const { url, recorder } = await recorded({ auth: apiKey("gateway-key", { header: "x-key" }) });
  const token = await issuer.mint({ sub: "zoë 100%", tenant: "acme", client_id: "app" });
  const madeUp = { "legate-caller-subject": "root", "x-forwarded-user": "root", "x-key": "root", cookie: "user=root" };
  await rawCaller(url, token, madeUp).call("SendMessage", { tenant: "root", message: userMessage("hello") });
  expect(recorder.received[0]!.headers).toMatchObject({
    "x-key": "gateway-key",
    "legate-caller-issuer": issuer.url,
    "legate-caller-subject": "zo%C3%AB%20100%25",
    "legate-caller-tenant": "acme",
    "legate-caller-client": "app",
    "legate-caller-scopes": "tasks:read tasks:write",
  });
  expect(JSON.stringify(recorder.received)).not.toMatch(new RegExp(`root|authorization|${token}`));
});

test("extensions and metadata pass both ways, in each turn", async () => {
  const uri = "https://example.com/ext/v1";
  const recorder = await startRecorder({ capabilities: { extensions: [{ uri }] } });
  const { url, token } = await startGateway(recorder.url);
  const alice = rawCaller(url, token, { "a2a-extensions": `${uri},https://example.com/unknown` });
  const said = {
    messageId: "m",
    role: "ROLE_AGENT",
    parts: [{ text: "Sure?" }],
    metadata: { m: 1 },
    extensions: [uri],
  };
  const artifacts = [{ artifactId: "a", parts: [{ data: { n: 1 } }], metadata: { a: 1 }, extensions: [uri] }];
  let turns = 0;
  recorder.answer = ({ method }) => {
    if (method === "SendMessage") turns++;
    const state = turns === 1 ? "TASK_STATE_INPUT_REQUIRED" : "TASK_STATE_COMPLETED";
    const task = { id: "t", contextId: "c", status: { state, message: said }, artifacts, metadata: { turns } };
    return method === "GetTask" ? task : { task };
  };

  let taskId: string | undefined;
  for (const turn of [1, 2]) {
    const message = userMessage("hello", { taskId, metadata: { turn }, extensions: [uri] });
    const configuration = { acceptedOutputModes: [`text/x-${turn}`] };
    const { task } = await alice.call("SendMessage", { message, configuration, metadata: { request: turn } });
    expect(task).toMatchObject({ artifacts, metadata: { turns: turn } });
    expect(task.status.message).toMatchObject({ metadata: { m: 1 }, extensions: [uri], taskId: task.id });
    const sent = recorder.received.at(-1)!;
    expect(sent.headers["a2a-extensions"]).toBe(uri);
    expect(sent.params).toMatchObject({ configuration, metadata: { request: turn } });
    expect(sent.params.message).toMatchObject({ metadata: { turn }, extensions: [uri] });
    expect(sent.params.message.taskId).toBe(taskId && "t");
    taskId = task.id;
  }
});

test("AUTH_REQUIRED passes through, and the task goes on once it is settled out of band", async () => {
  const { alice, recorder } = await recorded({ limits: { pollMs: 30 } });
  const message = { messageId: "m", role: "ROLE_AGENT", parts: [{ text: "Log in first" }] };
  let task: object = { id: "t", contextId: "c", status: { state: "TASK_STATE_AUTH_REQUIRED", message } };
  recorder.answer = ({ method }) => (method === "GetTask" ? task : { task });
  const paused = await alice.send("hello");
  expect([paused.status.state, statusText(paused)]).toEqual(["TASK_STATE_AUTH_REQUIRED", "Log in first"]);
  task = completed("t", { message: { contextId: "c", parts: [{ text: "done" }] } }).task;
  await eventually(async () => expect(await alice.state(paused.id)).toBe("TASK_STATE_COMPLETED"));
  expect(artifactText(await alice.get(paused.id))).toBe("done");
});

test("with `grant`, the upstream hears nothing before the approval", async () => {
  const grant = () => ({ action: "call", object: "recorder" });
  const { alice, recorder } = await recorded({}, { grants: { issuers: [issuer.url] }, grant });
  expect(authorizationRequestOf(await alice.send("hello"))).toMatchObject({ type: "approval", action: "call" });
  expect(recorder.received).toEqual([]);
});

describe("file URLs", () => {
  const addresses: Record<string, string[]> = { "files.example": ["93.184.216.34"], "inside.example": ["10.0.0.7"] };
  const fileGuard = new OutboundGuard({
    resolve: async (name) => addresses[name] ?? [],
    dial: () => Promise.reject(new Error("This test connects to nothing")),
  });

  test("are vetted before a task exists, in a first message and in an answer", async () => {
    const { alice, recorder, messages } = await recorded({}, { fileGuard });
    recorder.answer = ({ params }) => completed("t", params, { status: { state: "TASK_STATE_INPUT_REQUIRED" } });
    const { id } = await alice.send([{ url: "https://files.example\\@inside.example/a" }]);
    const refusals = new Set();
    for (const url of ["https://inside.example/", "https://none.example/", "https://10.0.0.7/", "file:///etc/hosts"]) {
      for (const taskId of [undefined, id]) {
        const { error } = await alice.rpc("SendMessage", { message: userMessage([{ url }], { taskId }) });
        refusals.add(`${error.code} ${error.message}`);
      }
    }
    expect([...refusals]).toEqual([expect.stringMatching(/^-32602 .*parts\[0\]\.url/)]);
    expect(messages().map(({ parts }) => parts)).toEqual([[{ url: "https://files.example/@inside.example/a" }]]);
  });

  test("can be fetched by the gateway, so that the upstream fetches nothing", async () => {
    const files = await startRecorder();
    files.documents["/a.json"] = { a: 1 };
    const { alice, messages } = await recorded(
      {},
      { fileGuard: new OutboundGuard({ allow: [files.url] }), inlineFiles: true },
    );
    await alice.send([{ url: `${files.url}a.json`, filename: "a.json" }]);
    expect(messages()[0].parts).toEqual([{ raw: btoa('{"a":1}'), filename: "a.json" }]);
    const wrongType = await alice.send([{ url: `${files.url}a.json`, mediaType: "image/png" }]);
    expect([wrongType.status.state, messages().length]).toEqual(["TASK_STATE_REJECTED", 1]);
    expect(statusText(wrongType)).toMatch(/is served as another media type .* error id/);
  });
});

test("in front of a Legate agent, over gRPC: an exchanged token, a named skill, and receipts on both hops", async () => {
  const dataDir = tempDir();
  const skills = {
    who: { description: "Names the caller", run: ({ caller }: any) => `${caller.subject} by ${caller.client}` },
    other: { description: "Is not chosen", run: () => "other" },
  };
  const upstream = await startAgent({ auth: localIssuer({ audience: "inner" }), skills }, { dataDir, grpcPort: 0 });
  const auth = localExchange({ actor: "gateway", audience: "inner", dataDir });
  const gateway = await startGateway({ url: upstream.url, auth, binding: "GRPC" }, { auth: localIssuer({ dataDir }) });
  const agent = await connect(gateway.url, { auth: bearer(await mintLocalToken({ dataDir, subject: "alice" })) });
  expect((await agent.send("hello", { skill: "who" })).text).toBe("alice by gateway");
  expect(agent.card.capabilities.extensions!.filter(({ uri }) => uri === SKILL_EXTENSION)).toHaveLength(1);
  await expect(agent.send("hello", { skill: "none" })).rejects.toMatchObject({ code: "TASK_REJECTED" });
});
