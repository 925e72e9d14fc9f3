// A2A 0.3 and 0.2 over JSON-RPC.

import { randomUUID } from "node:crypto";
import { isObject } from "../proto-json.js";
import type * as a2a from "../types.js";
import { buildDialect } from "./build.js";
import type { Dialect } from "./dialect.js";
import { defined, type Fields, fieldsOf, mapList, onObject } from "./fields.js";
import * as tagged from "./tagged-model.js";

const encodeParts = (parts: a2a.Part[]): Fields[] => parts.map((part) => tagged.encodePart(part, "kind"));

function encodeMessage(message: a2a.Message): Fields {
  return { kind: "message", ...message, role: tagged.encodeRole(message.role), parts: encodeParts(message.parts) };
}

function encodeArtifact(artifact: a2a.Artifact): Fields {
  return { ...artifact, parts: encodeParts(artifact.parts) };
}

function encodeStatus({ state, message, timestamp }: a2a.TaskStatus): Fields {
  return { state: tagged.encodeState(state), message: message && encodeMessage(message), timestamp };
}

function encodeTask(task: a2a.Task): Fields {
  return {
    kind: "task",
    id: task.id,
    contextId: task.contextId,
    status: encodeStatus(task.status),
    artifacts: task.artifacts?.map(encodeArtifact),
    history: task.history?.map(encodeMessage),
    metadata: task.metadata,
  };
}

function encodeEvent(event: a2a.StreamResponse, final = false): Fields {
  if ("task" in event) return encodeTask(event.task);
  if ("message" in event) return encodeMessage(event.message);
  if ("statusUpdate" in event) {
    return { kind: "status-update", ...event.statusUpdate, status: encodeStatus(event.statusUpdate.status), final };
  }
  const { artifactUpdate } = event;
  return { kind: "artifact-update", ...artifactUpdate, artifact: encodeArtifact(artifactUpdate.artifact) };
}

const decodeMessage = onObject((message) => ({
  ...message,
  role: tagged.decodeRole(message.role),
  parts: mapList(message.parts, tagged.decodePart),
}));

/** Clients that were written for the preview and later renamed their method send its messages, which have no id. */
const decodeSentMessage = onObject((message) => {
  const unnamed = message.messageId == null && message.message_id == null;
  const isPreview = unnamed && Array.isArray(message.parts) && message.parts.some((part) => fieldsOf(part).type);
  return decodeMessage(isPreview ? { ...message, messageId: randomUUID() } : message);
});

const decodeArtifact = onObject((artifact) => ({ ...artifact, parts: mapList(artifact.parts, tagged.decodePart) }));

const decodeStatus = onObject(({ state, message, timestamp }) =>
  defined({ state: tagged.decodeState(state), message: decodeMessage(message), timestamp }),
);

const decodeTask = onObject((task) =>
  defined({
    id: task.id,
    contextId: task.contextId ?? task.context_id,
    status: decodeStatus(task.status),
    artifacts: mapList(task.artifacts, decodeArtifact),
    history: mapList(task.history, decodeMessage),
    metadata: task.metadata,
  }),
);

/** Early 0.2 peers leave `kind` out. */
function kindOf(event: Fields): unknown {
  if (event.kind != null) return event.kind;
  if ("parts" in event) return "message";
  return "artifact" in event ? "artifact-update" : "id" in event ? "task" : "status-update";
}

const decodeEvent = onObject((event) => {
  const kind = kindOf(event);
  if (kind === "task") return { task: decodeTask(event) };
  if (kind === "message") return { message: decodeMessage(event) };
  if (kind === "status-update") return { statusUpdate: { ...event, status: decodeStatus(event.status) } };
  return kind === "artifact-update" ? { artifactUpdate: { ...event, artifact: decodeArtifact(event.artifact) } } : {};
});

function encodeSend({ message, configuration = {}, metadata }: a2a.SendMessageRequest): Fields {
  const { acceptedOutputModes, historyLength, returnImmediately, taskPushNotificationConfig: push } = configuration;
  return {
    message: encodeMessage(message),
    configuration: {
      // 0.2 requires the list, and peers differ on what a missing `blocking` means.
      acceptedOutputModes: acceptedOutputModes ?? [],
      blocking: !returnImmediately,
      historyLength,
      pushNotificationConfig: push && tagged.encodePushConfig(push),
    },
    metadata,
  };
}

const decodeConfiguration = onObject((given) => {
  const { blocking } = given;
  const push = given.pushNotificationConfig ?? given.push_notification_config;
  return defined({
    acceptedOutputModes: given.acceptedOutputModes ?? given.accepted_output_modes,
    historyLength: given.historyLength ?? given.history_length,
    returnImmediately: tagged.negated(blocking),
    taskPushNotificationConfig: isObject(push) ? tagged.decodePushConfig(push) : push,
  });
});

function decodeSend({ message, configuration, metadata }: Fields): Fields {
  return defined({ message: decodeSentMessage(message), configuration: decodeConfiguration(configuration), metadata });
}

function encodeTaskConfig(config: a2a.TaskPushNotificationConfig): Fields {
  return { taskId: config.taskId, pushNotificationConfig: tagged.encodePushConfig(config) };
}

function decodeTaskConfig(value: unknown): Fields {
  const { taskId, task_id, id, pushNotificationConfig, push_notification_config } = fieldsOf(value);
  return tagged.decodePushConfig(pushNotificationConfig ?? push_notification_config, taskId ?? task_id ?? id);
}

/** Hand-written scripts say `taskId` for `id`. */
const withTaskId = (params: Fields): Fields => (params.id == null ? { ...params, id: params.taskId } : params);

const send = { encodeRequest: encodeSend, decodeRequest: decodeSend, decodeResult: decodeEvent };
const ofTask = { decodeRequest: withTaskId, encodeResult: encodeTask, decodeResult: decodeTask };
const configResult = { encodeResult: encodeTaskConfig, decodeResult: decodeTaskConfig };
const configRequest = {
  encodeRequest: ({ taskId, id }: a2a.PushConfigRequest): Fields => ({ id: taskId, pushNotificationConfigId: id }),
  decodeRequest: (params: Fields): Fields =>
    defined({
      taskId: params.id ?? params.taskId,
      id: params.pushNotificationConfigId ?? params.push_notification_config_id,
    }),
};

export const v03: Dialect = buildDialect("0.3", [], () => (event, final) => [encodeEvent(event, final)], {
  SendMessage: { method: "message/send", ...send, encodeResult: (result) => encodeEvent(result) },
  SendStreamingMessage: { method: "message/stream", ...send },
  GetTask: { method: "tasks/get", ...ofTask },
  CancelTask: { method: "tasks/cancel", ...ofTask },
  SubscribeToTask: { method: "tasks/resubscribe", decodeRequest: withTaskId, decodeResult: decodeEvent },
  CreateTaskPushNotificationConfig: {
    method: "tasks/pushNotificationConfig/set",
    encodeRequest: encodeTaskConfig,
    decodeRequest: decodeTaskConfig,
    ...configResult,
  },
  GetTaskPushNotificationConfig: { method: "tasks/pushNotificationConfig/get", ...configRequest, ...configResult },
  ListTaskPushNotificationConfigs: {
    method: "tasks/pushNotificationConfig/list",
    ...configRequest,
    encodeResult: ({ configs }) => configs.map(encodeTaskConfig),
    decodeResult: (configs) => ({ configs: mapList(configs, decodeTaskConfig) }),
  },
  DeleteTaskPushNotificationConfig: {
    method: "tasks/pushNotificationConfig/delete",
    ...configRequest,
    encodeResult: () => null,
  },
  GetExtendedAgentCard: { method: "agent/getAuthenticatedExtendedCard" },
});
