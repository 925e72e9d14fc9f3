// The scripted agent's `chunks N`, `wait MS` and echo on the official SDK, with the events that Legate sends.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { AgentCard, type Artifact, type Part, TaskState, type TaskStatus } from "@a2a-js/sdk";
import {
  AgentEvent,
  type AgentExecutor,
  DefaultRequestHandler,
  type PushNotificationStore,
  type TaskStore,
} from "@a2a-js/sdk/server";

function status(state: TaskState): TaskStatus {
  return { state, message: undefined, timestamp: new Date().toISOString() };
}

function textPart(value: string): Part {
  return { content: { $case: "text", value }, metadata: undefined, filename: "", mediaType: "" };
}

const executor: AgentExecutor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const artifactId = randomUUID();
    function publish(parts: Part[], append = false, lastChunk = true): void {
      const artifact: Artifact = { artifactId, name: "", description: "", parts, metadata: undefined, extensions: [] };
      bus.publish(AgentEvent.artifactUpdate({ taskId, contextId, artifact, append, lastChunk, metadata: undefined }));
    }

    const task = { id: taskId, contextId, artifacts: [], history: [userMessage], metadata: undefined };
    bus.publish(AgentEvent.task({ ...task, status: status(TaskState.TASK_STATE_WORKING) }));
    const content = userMessage.parts[0]?.content;
    const [, command, number] = /^(chunks|wait) (\d+)$/.exec(content?.$case === "text" ? content.value : "") ?? [];
    const amount = Number(number);
    if (command === "chunks") {
      for (let n = 0; n < amount; n++) publish([textPart(`${n},`)], n > 0, n === amount - 1);
    } else if (command === "wait") {
      await sleep(amount);
      publish([textPart("done")]);
    } else {
      publish(userMessage.parts);
    }
    const completed = status(TaskState.TASK_STATE_COMPLETED);
    bus.publish(AgentEvent.statusUpdate({ taskId, contextId, status: completed, metadata: undefined }));
    bus.finished();
  },
  cancelTask: () => Promise.reject(new Error("No workload cancels a task")),
};

export function scriptedHandler(
  store: TaskStore,
  port: string,
  grpcPort = "",
  pushStore?: PushNotificationStore,
): DefaultRequestHandler {
  const jsonRpc = { url: `http://127.0.0.1:${port}/`, protocolBinding: "JSONRPC", protocolVersion: "1.0" };
  const grpc = { url: `127.0.0.1:${grpcPort}`, protocolBinding: "GRPC", protocolVersion: "1.0" };
  const card = AgentCard.fromJSON({
    name: "Scripted agent",
    description: "Does what its first text part says",
    version: "1.0.0",
    supportedInterfaces: grpcPort ? [jsonRpc, grpc] : [jsonRpc],
    capabilities: { streaming: true, pushNotifications: pushStore !== undefined },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "script", name: "Script", description: "Follows the script", tags: ["benchmark"] }],
  });
  return new DefaultRequestHandler(card, store, executor, undefined, pushStore);
}
