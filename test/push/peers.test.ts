// Real peers at both ends: every binding and dialect as the registrar, and the official SDKs as sender and client.

import { randomUUID } from "node:crypto";
import * as latest from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import * as latestServer from "@a2a-js/sdk/server";
import { bearer, connect } from "a2a-legate/client";
import { createReceiver } from "a2a-legate/push";
import * as olderServer from "a2a-sdk-0.3/server";
import { expect, onTestFinished, test, vi } from "vitest";
import { startHttp } from "../net/loopback.js";
import { artifactText, rawCaller, userMessage } from "../support/agent.js";
import { runCli } from "../support/cli.js";
import { getJson, isSigned, sendWith, startHook, startPushing, stateIn } from "./support.js";

async function startReceiver() {
  const { server, origin } = await startHttp();
  const receiver = createReceiver({ url: `${origin}/hooks` });
  server.on("request", receiver.node);
  const events: any[] = [];
  const completed = () => expect.poll(() => events.map(stateIn), { interval: 10 }).toContain("TASK_STATE_COMPLETED");
  return {
    origin,
    events,
    completed,
    open: (agent) => receiver.expect(agent, { onEvent: (event) => events.push(event) }),
  };
}

const WAYS = ["JSONRPC", "HTTP+JSON", "GRPC"].flatMap((binding) =>
  ["1.0", "0.3"].map((version) => ({ binding, version })),
);

test.each(WAYS)("$binding $version has all four operations, and gets bodies in its dialect", async (way) => {
  const hook = await startHook();
  const { url, token } = await startPushing({ allow: [hook.origin] }, {}, { grpcPort: 0 });
  const peer = await connect(url, { auth: bearer(token), ...way } as any);
  onTestFinished(peer.close);
  expect(peer.endpoint).toMatchObject(way);
  const authentication = { scheme: "Bearer", credentials: "c0" };
  const configuration = { taskPushNotificationConfig: { url: `${hook.origin}/inline`, token: "t0", authentication } };
  const { task } = (await peer.call("SendMessage", { message: userMessage("ask"), configuration } as any)) as any;
  const taskId = task.id;
  for (const id of ["kept", "deleted"]) {
    const config = { taskId, id, url: `${hook.origin}/${id}` };
    expect(await peer.call("CreateTaskPushNotificationConfig", config)).toEqual(config);
    expect(await peer.call("GetTaskPushNotificationConfig", { taskId, id })).toEqual(config);
  }
  await peer.call("DeleteTaskPushNotificationConfig", { taskId, id: "deleted" });
  const { configs } = await peer.call("ListTaskPushNotificationConfigs", { taskId });
  expect(configs.map(({ id }) => id)).toEqual([taskId, "kept"]);
  await expect(
    peer.call("CreateTaskPushNotificationConfig", { taskId, url: "ftp://127.0.0.1/" }),
  ).rejects.toMatchObject({
    code: "INVALID_PARAMS",
  });

  await peer.call("SendMessage", { message: userMessage("yes", { taskId }) } as any);
  await hook.completed("/kept");
  const { headers, body } = (await hook.completed("/inline")).at(-1)!;
  expect(headers).toMatchObject({ authorization: "Bearer c0", "x-a2a-notification-token": "t0" });
  const whole = { kind: "task", id: taskId, artifacts: [{ parts: [{ kind: "text", text: "yes" }] }] };
  expect(body).toMatchObject(way.version === "1.0" ? { statusUpdate: { taskId } } : whole);
  expect(hook.at("/deleted")).toEqual([]);
});

test("an older dialect gets the task as of each status, and not once for each chunk", async () => {
  const hook = await startHook();
  const { url, token } = await startPushing({ allow: [hook.origin] });
  const message = { kind: "message", messageId: "m", role: "user", parts: [{ kind: "text", text: "chunks 2000" }] };
  const configuration = { pushNotificationConfig: { url: hook.origin } };
  const task = await rawCaller(url, token, { "a2a-version": "0.3" }).call("message/send", { message, configuration });
  const posts = await hook.completed();
  expect(posts.length).toBeLessThanOrEqual(3);
  expect(posts[0]!.body.artifacts).toBeUndefined();
  expect(posts.at(-1)).toMatchObject({ body: task, headers: { "content-type": "application/json" } });
});

test("a preview client's webhook knows the task by the client's name for it", async () => {
  const { origin, events, completed, open } = await startReceiver();
  const { url, token } = await startPushing({ allow: [origin] });
  const inbox = open(await connect(url, { auth: bearer(token) }));
  inbox.bind("mine");
  const caller = rawCaller(url, token, { "a2a-version": "" });
  const say = (text) =>
    caller.call("tasks/send", { id: "mine", message: { role: "user", parts: [{ type: "text", text }] } });
  await say("ask");
  const { id: _, ...pushNotificationConfig } = inbox.config;
  for (const _ of [1, 2]) await caller.call("tasks/pushNotification/set", { id: "mine", pushNotificationConfig });
  expect(await caller.call("tasks/pushNotification/get", { id: "mine" })).toMatchObject({
    id: "mine",
    pushNotificationConfig: { url: inbox.config.url },
  });
  await say("yes");
  await completed();
  expect(artifactText(events.at(-1).task)).toBe("yes");
});

test("our receiver follows our agent through a rotation of its token and of the agent's key", async () => {
  const { origin, events, completed, open } = await startReceiver();
  const hook = await startHook();
  const { url, token, alice, storePath } = await startPushing({
    allow: [origin, hook.origin],
    limits: { attempts: 1e6 },
  });
  const peer = await connect(url, { auth: bearer(token) });
  const inbox = open(peer);
  const { id: taskId } = await sendWith(alice, "ask", inbox.config);
  inbox.bind(taskId);
  await expect.poll(() => events.map(stateIn)).toContain("TASK_STATE_INPUT_REQUIRED");

  await inbox.rotate((config) => peer.call("CreateTaskPushNotificationConfig", config));
  const oldKeys = await getJson(`${url}.well-known/jwks.json`);
  for (const step of ["publish", "switch"]) expect((await runCli(["rotate", step, "--store", storePath])).code).toBe(0);
  const signsWithOldKey = async () => {
    const path = `/${randomUUID()}`;
    await sendWith(alice, "hi", { url: hook.origin + path });
    return isSigned((await hook.completed(path))[0]!, oldKeys);
  };
  await expect.poll(signsWithOldKey, { interval: 250 }).toBe(false);

  await alice.send("yes", { taskId });
  await completed();
  expect(events.filter((event) => event.artifactUpdate)).toHaveLength(1);
});

test("a run that is started with an inbox's config is followed to its end", async () => {
  const { origin, events, completed, open } = await startReceiver();
  const { url, token } = await startPushing({ allow: [origin] });
  const peer = await connect(url, { auth: bearer(token) });
  const inbox = open(peer);
  inbox.bind((await peer.send("chunks 3", { push: inbox.config }).started()).taskId!);
  await completed();
  expect(events.flatMap(({ artifactUpdate }) => artifactUpdate?.artifact.parts[0]?.text ?? []).join("")).toBe("0,1,2,");
});

test("a delivery that one receiver got cannot be replayed to another, even with that one's token", async () => {
  const { origin, events, open } = await startReceiver();
  const hook = await startHook();
  const { url, token, alice } = await startPushing({ allow: [origin, hook.origin] });
  const inbox = open(await connect(url, { auth: bearer(token) }));
  inbox.bind((await sendWith(alice, "hi", { url: hook.origin, token: inbox.config.token })).id);
  const { headers, raw } = (await hook.completed()).at(-1)!;
  const copied = Object.entries(headers).filter(([name]) => /webhook|token/.test(name)) as [string, string][];
  const response = await fetch(inbox.config.url, { method: "POST", headers: copied, body: raw });
  expect([response.status, await response.text()]).toEqual([401, expect.stringContaining("another URL")]);
  expect(events).toEqual([]);
});

test("the official client manages configs, and the official types read the bodies", async () => {
  const hook = await startHook();
  const { url, token, alice } = await startPushing({ allow: [hook.origin] });
  const client = await new ClientFactory().createFromUrl(url);
  const options = { serviceParameters: { Authorization: `Bearer ${token}` } };
  const { id: taskId } = await alice.send("ask");
  const config = latest.TaskPushNotificationConfig.fromJSON({ taskId, url: hook.origin });
  const { id } = await client.createTaskPushNotificationConfig(config, options);
  const named = { tenant: "", taskId, id };
  expect(await client.getTaskPushNotificationConfig(named, options)).toMatchObject({ id, url: hook.origin });
  await alice.send("yes", { taskId });
  for (const { body } of await hook.completed()) {
    expect(latest.StreamResponse.fromJSON(body).payload?.value).toMatchObject({ taskId });
  }
  await client.deleteTaskPushNotificationConfig(named, options);
  const listing = latest.ListTaskPushNotificationConfigsRequest.fromJSON({ taskId });
  expect((await client.listTaskPushNotificationConfig(listing, options)).configs).toEqual([]);
});

const UNSIGNED = { url: "https://agent.example/", card: { capabilities: { pushNotifications: true } } };

test("our receiver takes the official SDK's unsigned deliveries", async () => {
  vi.spyOn(console, "info").mockImplementation(() => {});
  const { events, completed, open } = await startReceiver();
  const inbox = open(UNSIGNED);
  const { AgentEvent } = latestServer;
  const handler = new latestServer.DefaultRequestHandler(
    latest.AgentCard.fromJSON(UNSIGNED.card),
    new latestServer.InMemoryTaskStore(),
    {
      async execute({ taskId, contextId }, bus) {
        const artifact = { artifactId: "a", parts: [{ text: "ha" }] };
        const [started, ended] = ["TASK_STATE_WORKING", "TASK_STATE_COMPLETED"].map((state) => ({ status: { state } }));
        bus.publish(AgentEvent.task(latest.Task.fromJSON({ id: taskId, contextId, ...started })));
        for (const append of [false, true, true]) {
          bus.publish(
            AgentEvent.artifactUpdate(latest.TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, append })),
          );
        }
        bus.publish(AgentEvent.statusUpdate(latest.TaskStatusUpdateEvent.fromJSON({ taskId, contextId, ...ended })));
        bus.finished();
      },
      async cancelTask() {},
    },
  );
  const request = { message: userMessage("hi"), configuration: { taskPushNotificationConfig: inbox.config } };
  const context = new latestServer.ServerCallContext({ requestedVersion: "1.0" });
  inbox.bind(((await handler.sendMessage(latest.SendMessageRequest.fromJSON(request), context)) as any).id);
  await completed();
  expect(events.flatMap(({ artifactUpdate }) => artifactUpdate?.artifact.parts[0].text ?? []).join("")).toBe("hahaha");
});

test("our receiver takes the whole tasks of the official SDK 0.3", async () => {
  vi.spyOn(console, "info").mockImplementation(() => {});
  const { events, completed, open } = await startReceiver();
  const inbox = open(UNSIGNED);
  const handler = new olderServer.DefaultRequestHandler(UNSIGNED.card as any, new olderServer.InMemoryTaskStore(), {
    async execute({ taskId, contextId }, bus) {
      const artifact = { artifactId: "a", parts: [{ kind: "text" as const, text: "ha" }] };
      bus.publish({ kind: "task", id: taskId, contextId, status: { state: "working" } });
      bus.publish({ kind: "artifact-update", taskId, contextId, artifact });
      bus.publish({ kind: "status-update", taskId, contextId, status: { state: "completed" }, final: true });
      bus.finished();
    },
    async cancelTask() {},
  });
  const message: any = { kind: "message", messageId: "m", role: "user", parts: [{ kind: "text", text: "hi" }] };
  inbox.bind(
    ((await handler.sendMessage({ message, configuration: { pushNotificationConfig: inbox.config } })) as any).id,
  );
  await completed();
  expect(artifactText(events.at(-1).task)).toBe("ha");
});
