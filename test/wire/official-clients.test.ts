// The official SDK's clients, of three versions, against our server with no option set.

import { randomUUID } from "node:crypto";
import { SendMessageRequest, StreamResponse, Task, TaskState } from "@a2a-js/sdk";
import * as latest from "@a2a-js/sdk/client";
import * as latestGrpc from "@a2a-js/sdk/client/grpc";
import { A2AClient } from "a2a-sdk-0.2/client";
import * as older from "a2a-sdk-0.3/client";
import * as olderGrpc from "a2a-sdk-0.3/client/grpc";
import { describe, expect, it, vi } from "vitest";
import { artifactText, startAgent, userMessage } from "../support/agent.js";
import { collect, startReceiver } from "./wires.js";

const hooks = await startReceiver();
const { url, token } = await startAgent({ push: { allow: [hooks] } }, { grpcPort: 0 });
const asAlice = { serviceParameters: { authorization: `Bearer ${token}` } };
const BINDINGS = ["JSONRPC", "HTTP+JSON", "GRPC"];

const olderMessage = (parts: string | object[], fields = {}): any => ({
  message: {
    kind: "message",
    messageId: randomUUID(),
    role: "user",
    parts: typeof parts === "string" ? [{ kind: "text", text: parts }] : parts,
    ...fields,
  },
});

function factory(sdk: any, grpc: any, binding: string) {
  const options = { transports: [new grpc.GrpcTransportFactory()], preferredTransports: [binding] };
  return new sdk.ClientFactory(sdk.ClientFactoryOptions.createFrom(sdk.ClientFactoryOptions.default, options));
}

describe.each(BINDINGS)("the 1.0 client over %s", async (binding) => {
  const client = await factory(latest, latestGrpc, binding).createFromUrl(url);
  const request = (content: string | object[], fields?: object, configuration?: object) =>
    SendMessageRequest.fromJSON({ message: userMessage(content, fields), configuration });

  it("sends, gets and lists", async () => {
    expect(client.transport.protocolName).toBe(binding);
    const parts = [{ text: "é😀" }, { data: { a: [1, null] } }, { raw: "AAEC/w==", filename: "a", mediaType: "b/c" }];
    const task = await client.sendMessage(request(parts), asAlice);
    expect(Task.toJSON(task)).toMatchObject({ status: { state: "TASK_STATE_COMPLETED" }, artifacts: [{ parts }] });
    expect(await client.getTask({ id: task.id }, asAlice)).toEqual(task);
    const filter = { tenant: "", contextId: task.contextId, status: 0, pageToken: "" };
    expect((await client.listTasks(filter, asAlice)).tasks).toMatchObject([{ id: task.id }]);
  });

  it("streams, and answers a question", async () => {
    const events: any[] = (await collect<any>(client.sendMessageStream(request("chunks 3"), asAlice))).map(
      StreamResponse.toJSON,
    );
    expect(artifactText({ artifacts: events.flatMap((event) => event.artifactUpdate?.artifact ?? []) })).toBe("0,1,2,");
    const { id: taskId } = await client.sendMessage(request("ask"), asAlice);
    expect(artifactText(Task.toJSON(await client.sendMessage(request("this", { taskId }), asAlice)))).toBe("this");
  });

  it("subscribes and cancels", async () => {
    const { id } = await client.sendMessage(request("ask"), asAlice);
    const events = client.resubscribeTask({ id }, asAlice);
    await events.next();
    expect((await client.cancelTask({ id }, asAlice)).status.state).toBe(TaskState.TASK_STATE_CANCELED);
    expect((await collect<any>(events)).at(-1).payload.value.status.state).toBe(TaskState.TASK_STATE_CANCELED);
  });

  it("keeps push configs, and reads the extended card", async () => {
    const { id: taskId } = await client.sendMessage(request("ask"), asAlice);
    const config = { tenant: "", taskId, id: "one", url: hooks, token: "" };
    expect(await client.createTaskPushNotificationConfig(config, asAlice)).toMatchObject({ taskId, id: "one" });
    expect(await client.getTaskPushNotificationConfig(config, asAlice)).toMatchObject({ url: hooks });
    await client.deleteTaskPushNotificationConfig(config, asAlice);
    const list = { tenant: "", taskId, pageSize: 0, pageToken: "" };
    expect((await client.listTaskPushNotificationConfig(list, asAlice)).configs).toEqual([]);
    expect((await client.getAgentCard(asAlice)).skills).toHaveLength(2);
  });

  it("tells our errors apart", async () => {
    await expect(client.getTask({ id: "missing" }, asAlice)).rejects.toMatchObject({ name: "TaskNotFoundError" });
    const { id } = await client.sendMessage(request("done"), asAlice);
    await expect(client.cancelTask({ id }, asAlice)).rejects.toMatchObject({ name: "TaskNotCancelableError" });
    await expect(collect(client.resubscribeTask({ id: "missing" }, asAlice))).rejects.toThrow("Task not found");
  });
});

describe.each(BINDINGS)("the 0.3 client over %s", async (binding) => {
  const client = await factory(older, olderGrpc, binding).createFromUrl(url);

  it("sends and gets", async () => {
    expect(client.transport.constructor.name).toMatch({ JSONRPC: /JsonRpc/, GRPC: /Grpc/ }[binding] ?? /Rest/);
    const parts = [
      { kind: "text", text: "é😀" },
      { kind: "data", data: { a: [1, "b"] } },
      { kind: "file", file: { bytes: "AAEC/w==", mimeType: "b/c" } },
    ];
    const task = await client.sendMessage(olderMessage(parts), asAlice);
    expect(task).toMatchObject({ kind: "task", status: { state: "completed" }, artifacts: [{ parts }] });
    expect(await client.getTask({ id: task.id }, asAlice)).toEqual(task);
    expect(await client.sendMessage(olderMessage("reply"), asAlice)).toMatchObject({ kind: "message", role: "agent" });
  });

  it("streams up to a final event", async () => {
    const events = await collect<any>(client.sendMessageStream(olderMessage("chunks 3"), asAlice));
    expect(artifactText({ artifacts: events.flatMap((event) => event.artifact ?? []) })).toBe("0,1,2,");
    expect(events.filter((event) => event.final)).toEqual([events.at(-1)]);
  });

  it("subscribes and cancels", async () => {
    const { id } = await client.sendMessage(olderMessage("ask"), asAlice);
    const events = client.resubscribeTask({ id }, asAlice);
    await events.next();
    expect((await client.cancelTask({ id }, asAlice)).status.state).toBe("canceled");
    expect((await collect(events)).at(-1)).toMatchObject({ status: { state: "canceled" }, final: true });
  });

  it("keeps push configs, and reads the extended card", async () => {
    const { id } = await client.sendMessage(olderMessage("ask"), asAlice);
    const config = { taskId: id, pushNotificationConfig: { id: "one", url: hooks } };
    expect(await client.setTaskPushNotificationConfig(config, asAlice)).toMatchObject(config);
    const one = { id, pushNotificationConfigId: "one" };
    expect(await client.getTaskPushNotificationConfig(one, asAlice)).toMatchObject(config);
    await client.deleteTaskPushNotificationConfig(one, asAlice);
    expect(await client.listTaskPushNotificationConfig({ id }, asAlice)).toEqual([]);
    const { skills, security } = await client.getAgentCard(asAlice);
    expect([skills.length, security.length > 0]).toEqual([2, true]);
  });

  it("tells our errors apart", async () => {
    await expect(client.getTask({ id: "missing" }, asAlice)).rejects.toBeInstanceOf(older.TaskNotFoundError);
    const { id } = await client.sendMessage(olderMessage("done"), asAlice);
    await expect(client.cancelTask({ id }, asAlice)).rejects.toBeInstanceOf(older.TaskNotCancelableError);
  });
});

it("the 0.2 client sends, streams, gets and cancels", async () => {
  // That client has no way to add a header.
  const plain = fetch;
  vi.stubGlobal("fetch", (target, init) =>
    plain(target, { ...init, headers: { ...init.headers, ...asAlice.serviceParameters } }),
  );
  const client: any = new A2AClient(url);
  const { result: asked } = await client.sendMessage(olderMessage("ask"));
  expect((await client.getTask({ id: asked.id })).result.status.state).toBe("input-required");
  expect((await client.cancelTask({ id: asked.id })).result.status.state).toBe("canceled");
  const events = await collect<any>(client.sendMessageStream(olderMessage("chunks 2")));
  expect(artifactText({ artifacts: events.flatMap((event) => event.artifact ?? []) })).toBe("0,1,");
  expect((await client.getTask({ id: "missing" })).error.code).toBe(-32001);
  vi.unstubAllGlobals();
});
