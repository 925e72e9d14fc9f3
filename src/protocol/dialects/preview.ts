// The April 2025 preview, over JSON-RPC. The client names the task, and messages and artifacts have no ids.

import { randomUUID } from "node:crypto";
import { invalidParams } from "../errors.js";
import { isObject } from "../proto-json.js";
import { MAX_ID_LENGTH } from "../schemas.js";
import type * as a2a from "../types.js";
import { buildDialect } from "./build.js";
import type { Dialect, EventEncoder } from "./dialect.js";
import { defined, type Fields, fieldsOf, mapList, onObject } from "./fields.js";
import * as tagged from "./tagged-model.js";

/** The nearest state that the preview has. Neither is a success. */
const NEAREST: Partial<Record<a2a.TaskState, a2a.TaskState>> = {
  TASK_STATE_REJECTED: "TASK_STATE_FAILED",
  TASK_STATE_AUTH_REQUIRED: "TASK_STATE_INPUT_REQUIRED",
};

const encodeParts = (parts: a2a.Part[]): Fields[] => parts.map((part) => tagged.encodePart(part, "type"));

function encodeMessage({ role, parts, metadata }: a2a.Message): Fields {
  return { role: tagged.encodeRole(role), parts: encodeParts(parts), metadata };
}

function encodeStatus({ state, message, timestamp }: a2a.TaskStatus): Fields {
  return { state: tagged.encodeState(NEAREST[state] ?? state), message: message && encodeMessage(message), timestamp };
}

function encodeArtifact({ name, description, parts, metadata }: a2a.Artifact, index: number): Fields {
  return { name, description, parts: encodeParts(parts), index, metadata };
}

function encodeTask(task: a2a.Task, alias = task.id): Fields {
  return {
    id: alias,
    sessionId: task.contextId,
    status: encodeStatus(task.status),
    artifacts: task.artifacts?.map(encodeArtifact),
    history: task.history?.map(encodeMessage),
    metadata: task.metadata,
  };
}

/** Every answer is a task, so a plain reply is a completed one. */
function asTask(answer: a2a.SendMessageResponse): a2a.Task {
  if ("task" in answer) return answer.task;
  const { message } = answer;
  const { taskId: id = message.messageId, contextId = "" } = message;
  return { id, contextId, status: { state: "TASK_STATE_COMPLETED", message } };
}

/** A stream has only updates, so a whole task goes as its artifacts and then its status. */
function eventEncoder(alias?: string): EventEncoder {
  const indexes = new Map<string, number>();
  const numbered = (artifact: a2a.Artifact): Fields => {
    const index = indexes.get(artifact.artifactId) ?? indexes.size;
    indexes.set(artifact.artifactId, index);
    return encodeArtifact(artifact, index);
  };
  return (event, final) => {
    if ("statusUpdate" in event) {
      const { taskId, status, metadata } = event.statusUpdate;
      return [{ id: alias ?? taskId, status: encodeStatus(status), final, metadata }];
    }
    if ("artifactUpdate" in event) {
      const { taskId, artifact, append, lastChunk, metadata } = event.artifactUpdate;
      return [{ id: alias ?? taskId, artifact: { ...numbered(artifact), append, lastChunk }, metadata }];
    }
    const { id: taskId, artifacts = [], status, metadata } = asTask(event);
    const id = alias ?? taskId;
    const updates = artifacts.map((artifact) => ({ id, artifact: numbered(artifact) }));
    return [...updates, { id, status: encodeStatus(status), final, metadata }];
  };
}

const decodeMessage = onObject(({ role, parts, metadata }) =>
  defined({
    messageId: randomUUID(),
    role: tagged.decodeRole(role),
    parts: mapList(parts, tagged.decodePart),
    metadata,
  }),
);

const decodeStatus = onObject(({ state, message, timestamp }) =>
  defined({ state: tagged.decodeState(state), message: decodeMessage(message), timestamp }),
);

function decodeArtifact(value: unknown): Fields & { artifactId: string } {
  const { index, name, description, parts, metadata } = fieldsOf(value);
  const artifactId = `${typeof index === "number" ? index : 0}`;
  return { artifactId, ...defined({ name, description, parts: mapList(parts, tagged.decodePart), metadata }) };
}

/** Agents list a task's chunks one by one, and give unrelated artifacts the same default index. */
function decodeArtifacts(list: unknown): unknown {
  if (!Array.isArray(list)) return list;
  const artifacts: Fields[] = [];
  const latest = new Map<string, Fields>();
  for (const item of list) {
    const artifact = decodeArtifact(item);
    const { artifactId: index, parts } = artifact;
    const earlier = latest.get(index);
    if (fieldsOf(item).append === true && Array.isArray(earlier?.parts) && Array.isArray(parts)) {
      for (const part of parts) earlier.parts.push(part);
      continue;
    }
    if (earlier) artifact.artifactId = `${index}.${artifacts.length}`;
    latest.set(index, artifact);
    artifacts.push(artifact);
  }
  return artifacts;
}

const decodeTask = onObject(({ id, sessionId, status, artifacts, history, metadata }) =>
  defined({
    id,
    contextId: sessionId,
    status: decodeStatus(status),
    artifacts: decodeArtifacts(artifacts),
    history: mapList(history, decodeMessage),
    metadata,
  }),
);

const decodeEvent = onObject((event) => {
  const { id: taskId, status, artifact, metadata } = event;
  if (event.artifacts != null || event.sessionId != null) return { task: decodeTask(event) };
  if (!isObject(artifact)) return { statusUpdate: defined({ taskId, status: decodeStatus(status), metadata }) };
  const { append, lastChunk } = artifact;
  return { artifactUpdate: defined({ taskId, artifact: decodeArtifact(artifact), append, lastChunk, metadata }) };
});

/** A new task is named after its first message, so that a retry names the same task. */
function encodeSend({ message, configuration = {}, metadata }: a2a.SendMessageRequest): Fields {
  const { acceptedOutputModes, historyLength, taskPushNotificationConfig: push } = configuration;
  return {
    id: message.taskId ?? message.messageId,
    sessionId: message.contextId,
    message: encodeMessage(message),
    acceptedOutputModes,
    pushNotification: push && tagged.encodePushConfig(push),
    historyLength,
    metadata,
  };
}

function decodeSend(params: Fields): Fields {
  const { sessionId, acceptedOutputModes, pushNotification: push, historyLength, metadata } = params;
  const message = decodeMessage(params.message);
  const taskPushNotificationConfig = isObject(push) ? tagged.decodePushConfig(push) : push;
  return defined({
    message: isObject(message) ? defined({ ...message, contextId: sessionId }) : message,
    configuration: defined({ acceptedOutputModes, historyLength, taskPushNotificationConfig }),
    metadata,
  });
}

function alias({ id }: Fields): string {
  if (typeof id === "string" && id !== "" && id.length <= MAX_ID_LENGTH) return id;
  throw invalidParams({ field: "id", description: `expected the task's name, of 1 to ${MAX_ID_LENGTH} characters` });
}

function encodeTaskConfig(config: a2a.TaskPushNotificationConfig, id = config.taskId): Fields {
  return { id, pushNotificationConfig: { ...tagged.encodePushConfig(config), id: undefined } };
}

function decodeTaskConfig(value: unknown): Fields {
  const { id, pushNotificationConfig } = fieldsOf(value);
  return tagged.decodePushConfig(pushNotificationConfig, id);
}

const send = { alias, encodeRequest: encodeSend, decodeRequest: decodeSend };
const ofTask = { alias, encodeResult: encodeTask, decodeResult: decodeTask };
const ofConfig = { alias, encodeResult: encodeTaskConfig, decodeResult: decodeTaskConfig };

const codec = buildDialect("0.1", [], eventEncoder, {
  SendMessage: {
    method: "tasks/send",
    ...send,
    encodeResult: (answer, name) => encodeTask(asTask(answer), name),
    decodeResult: (task) => ({ task: decodeTask(task) }),
  },
  SendStreamingMessage: { method: "tasks/sendSubscribe", ...send, decodeResult: decodeEvent },
  GetTask: { method: "tasks/get", ...ofTask },
  CancelTask: { method: "tasks/cancel", ...ofTask },
  SubscribeToTask: { method: "tasks/resubscribe", alias, decodeResult: decodeEvent },
  CreateTaskPushNotificationConfig: {
    method: "tasks/pushNotification/set",
    encodeRequest: (config) => encodeTaskConfig(config),
    decodeRequest: decodeTaskConfig,
    ...ofConfig,
  },
  GetTaskPushNotificationConfig: {
    method: "tasks/pushNotification/get",
    encodeRequest: ({ taskId }) => ({ id: taskId }),
    decodeRequest: ({ id }) => ({ taskId: id }),
    ...ofConfig,
  },
});

export const preview: Dialect = { ...codec, alwaysBlocks: true };
