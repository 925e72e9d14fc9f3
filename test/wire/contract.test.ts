// Every operation, refusal and ownership case, over every binding and dialect.

import { randomUUID } from "node:crypto";
import { describe, expect, it } from "vitest";
import { readCard } from "../../src/protocol/card/index.js";
import { artifactText, startAgent, userMessage } from "../support/agent.js";
import { callerOn, collect, startReceiver, WIRES } from "./wires.js";

const hooks = await startReceiver();

const limits = { requestBytes: 200_000 };
const { server, issuer, token, alice: raw } = await startAgent({ push: { allow: [hooks] } }, { grpcPort: 0, limits });
const strict = await startAgent(
  { inputModes: ["text/plain"], skills: { echo: { description: "Echoes", run: (task) => task.input.text } } },
  { grpcPort: 0, issuer },
);
const bobToken = await issuer.mint({ sub: "bob" });
const readerToken = await issuer.mint({ scope: "tasks:read" });

const failure = (attempt: Promise<unknown>) =>
  attempt.then(
    () => expect.unreachable("The call was accepted"),
    (error) => error,
  );
const stateOf = (event: any) => (event.statusUpdate ?? event.task)?.status.state;

describe.each(WIRES)("$name", async (wire) => {
  const alice = await callerOn(wire, server, token);
  const bob = await callerOn(wire, server, bobToken);
  const isPreview = wire.dialect.version === "0.1";
  const notInPreview = it.skipIf(isPreview);

  it("carries every kind of part, any Unicode and any key there and back", async () => {
    const odd = JSON.parse('{"__proto__":{"a":1},"snake_case":null,"":[[],{}]}');
    const parts = [
      { text: "é😀\u0000\u2028\n\ndata: x", metadata: odd },
      { text: "" },
      { raw: Buffer.from([0, 255, 254, 1]).toString("base64"), filename: "ü.bin", mediaType: "application/x-thing" },
      { url: "http://127.0.0.1/never-fetched?a=b", mediaType: "image/png" },
      { data: odd },
      { data: [1, "two", null] },
      { data: null },
    ];
    const task = await alice.send(parts, { metadata: { trace: 1.5 } });
    expect(task.status.state).toBe("TASK_STATE_COMPLETED");
    expect(task.artifacts[0].parts).toEqual(parts);
    expect(Object.keys(task.artifacts[0].parts[4].data)).toContain("__proto__");
    const read = await alice.call("GetTask", { id: task.id });
    expect(read.artifacts).toEqual(task.artifacts);
    expect(read.history[0]).toMatchObject({ role: "ROLE_USER", parts, metadata: { trace: 1.5 } });
  });

  it("streams chunks in order and ends on the terminal state", async () => {
    const events = await collect(alice.stream("SendStreamingMessage", { message: userMessage("chunks 300") }));
    const chunks = events.flatMap((event) => event.artifactUpdate ?? []);
    const text = artifactText({ artifacts: chunks.map(({ artifact }) => artifact) });
    expect(text).toBe(Array.from({ length: 300 }, (_, n) => `${n},`).join(""));
    expect(new Set(chunks.map(({ artifact }) => artifact.artifactId)).size).toBe(1);
    expect(chunks.map(({ append }) => Boolean(append))).toEqual(chunks.map((_, n) => n > 0));
    expect(events[0]).toHaveProperty(isPreview ? "statusUpdate" : "task");
    expect(stateOf(events.at(-1))).toBe("TASK_STATE_COMPLETED");
  });

  it("asks, takes the answer in the same task, and limits history", async () => {
    const events = await collect(alice.stream("SendStreamingMessage", { message: userMessage("ask") }));
    const { taskId, status } = events.at(-1).statusUpdate;
    expect(status).toMatchObject({ state: "TASK_STATE_INPUT_REQUIRED", message: { role: "ROLE_AGENT" } });
    const done = await alice.send("blue", { taskId });
    expect([done.id, artifactText(done)]).toEqual([taskId, "blue"]);
    expect((await alice.call("GetTask", { id: taskId, historyLength: 1 })).history).toHaveLength(1);
  });

  it("keeps a context for its owner alone", async () => {
    const { contextId } = await alice.send("a secret");
    expect(artifactText(await alice.send("recall", { contextId }))).toContain("a secret");
    expect(artifactText(await bob.send("recall", { contextId }))).not.toContain("a secret");
  });

  it("gives a plain reply", async () => {
    const answer = await alice.call("SendMessage", { message: userMessage("reply") });
    const message = isPreview ? answer.task.status.message : answer.message;
    expect(message).toMatchObject({ role: "ROLE_AGENT", parts: [{ text: "A plain reply" }] });
  });

  it("fails a task without showing the exception", async () => {
    const task = await alice.send("throw");
    expect(task.status.state).toBe("TASK_STATE_FAILED");
    expect(JSON.stringify(task)).not.toContain("internal detail");
  });

  it("goes on after a hang-up, and shows a subscriber the cancellation", async () => {
    const id = await alice.start("wait 600000");
    const subscription = alice.stream("SubscribeToTask", { id });
    expect(stateOf((await subscription.next()).value)).toBe("TASK_STATE_WORKING");
    expect(await alice.call("CancelTask", { id })).toMatchObject({ id, status: { state: "TASK_STATE_CANCELED" } });
    expect(stateOf((await collect(subscription)).at(-1))).toBe("TASK_STATE_CANCELED");
  });

  notInPreview("returns at once when asked to", async () => {
    const request = { message: userMessage("wait 600000"), configuration: { returnImmediately: true } };
    const { task } = await alice.call("SendMessage", request);
    expect(["TASK_STATE_SUBMITTED", "TASK_STATE_WORKING"]).toContain(task.status.state);
  });

  notInPreview("shares tasks, identity and de-duplication with 1.0 JSON-RPC", async () => {
    const message = userMessage("once");
    const { task } = await raw.call("SendMessage", { message });
    expect((await alice.call("SendMessage", { message })).task.id).toBe(task.id);
    expect((await bob.call("SendMessage", { message })).task.id).not.toBe(task.id);
  });

  it("lists tasks in 1.0, and says that an older dialect cannot", async () => {
    if (wire.dialect.version !== "1.0") {
      expect((await failure(alice.call("ListTasks", {}))).code).toBe("UNSUPPORTED_OPERATION");
      return;
    }
    const contextId = `a b+c/${randomUUID()}`;
    for (const text of ["one", "two", "ask"]) await alice.send(text, { contextId });
    const filter = { contextId, status: "TASK_STATE_COMPLETED", statusTimestampAfter: "2020-01-01T00:00:00+02:00" };
    const request = { ...filter, pageSize: 1, includeArtifacts: true };
    const first = await alice.call("ListTasks", request);
    const second = await alice.call("ListTasks", { ...request, pageToken: first.nextPageToken });
    expect([...first.tasks, ...second.tasks].map(artifactText)).toEqual(["two", "one"]);
    expect([first.totalSize, second.nextPageToken]).toEqual([2, ""]);
    expect((await bob.call("ListTasks", { contextId })).tasks).toEqual([]);
  });

  it("keeps push configs", async () => {
    const { id: taskId } = await alice.send("ask");
    const config = { taskId, url: `${hooks}/a`, ...(!isPreview && { id: "mine:1" }) };
    const request = { taskId, id: config.id };
    const authentication = { scheme: "Bearer", credentials: "abc" };
    expect(await alice.call("CreateTaskPushNotificationConfig", { ...config, authentication })).toMatchObject(config);
    const read = await alice.call("GetTaskPushNotificationConfig", request);
    expect(read).toMatchObject({ ...config, authentication: { scheme: "Bearer" } });
    if (isPreview) return;
    expect((await alice.call("ListTaskPushNotificationConfigs", { taskId })).configs).toMatchObject([config]);
    await alice.call("DeleteTaskPushNotificationConfig", request);
    expect((await alice.call("ListTaskPushNotificationConfigs", { taskId })).configs).toEqual([]);
  });

  it("takes a push config with a message", async () => {
    const configuration = { taskPushNotificationConfig: { url: `${hooks}/inline` } };
    const { task } = await alice.call("SendMessage", { message: userMessage("ask"), configuration });
    const config = await alice.call("GetTaskPushNotificationConfig", { taskId: task.id, id: task.id });
    expect(config.url).toBe(`${hooks}/inline`);
  });

  notInPreview("gives the extended card with its security", async () => {
    const { card, faults } = readCard(await alice.call("GetExtendedAgentCard", {}));
    const expected = readCard(await raw.call("GetExtendedAgentCard", {})).card;
    expect(faults.filter(({ severity }) => severity === "error")).toEqual([]);
    expect(card.skills.map(({ id }) => id)).toEqual(["script", "whoami"]);
    expect(card.securitySchemes).toEqual(expected.securitySchemes);
    expect(card.securityRequirements).toEqual(expected.securityRequirements);
  });

  it("answers for another's task as for a missing one", async () => {
    const ids = [await alice.start("wait 600000"), (await alice.send("ask")).id, (await alice.send("done")).id];
    const attempts = (id: string) => [
      bob.call("GetTask", { id }),
      bob.call("CancelTask", { id }),
      collect(bob.stream("SubscribeToTask", { id })),
      bob.call("CreateTaskPushNotificationConfig", { taskId: id, url: hooks }),
      bob.call("GetTaskPushNotificationConfig", { taskId: id, id: "x" }),
      ...(isPreview
        ? []
        : [
            bob.call("ListTaskPushNotificationConfigs", { taskId: id }),
            bob.call("DeleteTaskPushNotificationConfig", { taskId: id, id: "x" }),
            bob.send("mine now", { taskId: id }),
            collect(bob.stream("SendStreamingMessage", { message: userMessage("mine now", { taskId: id }) })),
          ]),
    ];
    const answers = async (id: string) => {
      const errors = await Promise.all(attempts(id).map(failure));
      return errors.map((error) => JSON.stringify({ ...error, message: error.message }).replaceAll(id, "ID"));
    };
    const missing = await answers(randomUUID());
    for (const answer of missing) expect(JSON.parse(answer).code).toBe("TASK_NOT_FOUND");
    for (const id of ids) expect(await answers(id)).toEqual(missing);
    const tasks = await Promise.all(ids.map((id) => alice.call("GetTask", { id })));
    expect(tasks.map(({ status }) => status.state.slice(11))).toEqual(["WORKING", "INPUT_REQUIRED", "COMPLETED"]);
  });

  it("refuses every operation without a good token, with a challenge", async () => {
    const request = { id: "x", taskId: "x", url: hooks, message: userMessage("hello") };
    const older = [
      "SendMessage",
      "GetTask",
      "CancelTask",
      "CreateTaskPushNotificationConfig",
      "GetTaskPushNotificationConfig",
    ];
    const newer = ["ListTaskPushNotificationConfigs", "DeleteTaskPushNotificationConfig", "GetExtendedAgentCard"];
    const operations = [
      ...older,
      ...(isPreview ? [] : newer),
      ...(wire.dialect.version === "1.0" ? ["ListTasks"] : []),
    ];
    // A server of its own, so that failures from this address are not throttled.
    const own = await startAgent({}, { grpcPort: 0, issuer });
    const nobody = await callerOn(wire, own.server, undefined);
    const errors = await Promise.all([
      ...operations.map((operation) => failure(nobody.call(operation, request))),
      ...["SendStreamingMessage", "SubscribeToTask"].map((name) => failure(collect(nobody.stream(name, request)))),
    ]);
    for (const error of errors) {
      expect(error).toMatchObject({ code: "UNAUTHENTICATED", challenges: [expect.stringMatching(/^Bearer /)] });
    }
    const forger = await callerOn(wire, own.server, `${token}x`);
    expect((await failure(forger.send("hello"))).challenges[0]).toContain('error="invalid_token"');
  });

  it("names the missing scope", async () => {
    const error = await failure((await callerOn(wire, server, readerToken)).send("hello"));
    expect(error).toMatchObject({ code: "PERMISSION_DENIED", challenges: [expect.stringContaining("tasks:write")] });
  });

  it("refuses what a finished task cannot do", async () => {
    const { id } = await alice.send("done");
    expect((await failure(alice.call("CancelTask", { id }))).code).toBe("TASK_NOT_CANCELABLE");
    expect((await failure(collect(alice.stream("SubscribeToTask", { id })))).code).toBe("UNSUPPORTED_OPERATION");
    expect((await failure(alice.send("more", { taskId: id }))).code).toBe("UNSUPPORTED_OPERATION");
  });

  it("refuses what the agent does not offer", async () => {
    const caller = await callerOn(wire, strict.server, token);
    const { id: taskId } = await caller.send("hello");
    expect((await failure(caller.send([{ data: {} }]))).code).toBe("CONTENT_TYPE_NOT_SUPPORTED");
    const push = caller.call("CreateTaskPushNotificationConfig", { taskId, url: hooks });
    expect((await failure(push)).code).toBe("PUSH_NOTIFICATION_NOT_SUPPORTED");
  });

  it("names a bad field, a limit or a version", async () => {
    const empty = await failure(alice.send([]));
    expect(empty).toMatchObject({ code: "INVALID_PARAMS", violations: [{ field: "message.parts" }] });
    const large = await failure(alice.send("x".repeat(limits.requestBytes)));
    expect(large).toMatchObject({ code: "TOO_LARGE", message: expect.stringContaining("200000") });
    const nested = (levels: number) => [{ data: JSON.parse(`${'{"a":'.repeat(levels)}1${"}".repeat(levels)}`) }];
    const deep = await failure(alice.send(nested(101)));
    expect(deep).toMatchObject({ code: "INVALID_REQUEST", message: expect.stringContaining("100 levels") });
    expect((await alice.send(nested(90))).artifacts[0].parts).toEqual(nested(90));
    const future = await callerOn(wire, server, token, { headers: { "a2a-version": "7.0" } });
    expect((await failure(future.send("hello"))).code).toBe("VERSION_NOT_SUPPORTED");
  });
});
