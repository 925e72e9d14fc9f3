// A2A 0.3 over REST and gRPC. Both carry the messages of its proto, where a resource's name holds its ids.

import { isObject } from "../proto-json.js";
import type * as a2a from "../types.js";
import { buildDialect, type Codecs } from "./build.js";
import type { Dialect, EventEncoder, Route } from "./dialect.js";
import { defined, type Fields, mapList, onObject } from "./fields.js";
import * as tagged from "./tagged-model.js";
import { v1 } from "./v1.js";
import * as model from "./v03-proto-model.js";

const ROUTES: readonly Route[] = v1.routes
  .filter(({ operation }) => operation !== "ListTasks" && operation !== "AuthorizeTask")
  .map((route) => ({ ...route, path: route.operation === "GetExtendedAgentCard" ? "/v1/card" : `/v1${route.path}` }));

const CONFIGS = "/pushNotificationConfigs";

function configName({ taskId, id = "" }: { taskId?: string; id?: string }): string {
  return `tasks/${taskId}${CONFIGS}/${id}`;
}

/** The ids in `tasks/{taskId}` or `tasks/{taskId}/pushNotificationConfigs/{id}`. */
function idsIn(name: unknown): { taskId?: string; id?: string } {
  if (typeof name !== "string" || !name.startsWith("tasks/")) return {};
  const at = name.indexOf(CONFIGS);
  if (at === -1) return { taskId: name.slice("tasks/".length) };
  return defined({ taskId: name.slice("tasks/".length, at), id: name.slice(at + CONFIGS.length + 1) || undefined });
}

function encodeConfig(config: a2a.TaskPushNotificationConfig): Fields {
  // Peers cannot read a name without an id. A task's default config has the task's own.
  const name = configName({ taskId: config.taskId, id: config.id ?? config.taskId });
  return { name, pushNotificationConfig: tagged.encodePushConfig(config) };
}

function decodeConfig(value: unknown): Fields {
  const { name, pushNotificationConfig } = model.camelCased(value);
  const { taskId, id } = idsIn(name);
  const config = tagged.decodePushConfig(pushNotificationConfig, taskId);
  return defined({ ...config, id: config.id || id });
}

/** Over REST the body is the whole request for some SDKs, and only its `config` for others. */
function decodeCreate(params: Fields): Fields {
  const { taskId, parent, configId, config = params } = model.camelCased(params);
  const decoded = decodeConfig(config);
  return defined({ ...decoded, taskId: taskId ?? idsIn(parent).taskId ?? decoded.taskId, id: configId || decoded.id });
}

function encodeSend({ message, configuration = {}, metadata }: a2a.SendMessageRequest): Fields {
  const { acceptedOutputModes, historyLength, returnImmediately, taskPushNotificationConfig: push } = configuration;
  const pushNotification = push && tagged.encodePushConfig(push);
  return {
    message: model.encodeMessage(message),
    configuration: { acceptedOutputModes, pushNotification, historyLength, blocking: !returnImmediately },
    metadata,
  };
}

/** These fields have no presence: a missing `blocking` is false, and a history length of 0 is no limit. */
const decodeConfiguration = onObject((given) => {
  const { acceptedOutputModes, historyLength, blocking, pushNotification: push } = model.camelCased(given);
  return defined({
    acceptedOutputModes,
    historyLength: historyLength || undefined,
    returnImmediately: tagged.negated(blocking ?? false),
    taskPushNotificationConfig: isObject(push) ? tagged.decodePushConfig(push) : push,
  });
});

function decodeSend({ message, request, configuration, metadata }: Fields): Fields {
  return defined({
    message: model.decodeMessage(message ?? request),
    configuration: decodeConfiguration(configuration),
    metadata,
  });
}

const send = { encodeRequest: encodeSend, decodeRequest: decodeSend, decodeResult: model.decodeEvent };
const ofTask = { encodeResult: model.encodeTask, decodeResult: model.decodeTask };
const ofConfig = { encodeResult: encodeConfig, decodeResult: decodeConfig };

/** REST has the ids in its path, as 1.0 does. */
const REST = {
  SendMessage: { ...send, encodeResult: (result) => model.encodeEvent(result) },
  SendStreamingMessage: send,
  GetTask: ofTask,
  CancelTask: { ...ofTask, encodeRequest: ({ id }) => ({ id }) },
  SubscribeToTask: { decodeResult: model.decodeEvent },
  CreateTaskPushNotificationConfig: {
    ...ofConfig,
    encodeRequest: (config) => ({
      parent: `tasks/${config.taskId}`,
      configId: config.id,
      config: encodeConfig(config),
    }),
    decodeRequest: decodeCreate,
  },
  GetTaskPushNotificationConfig: ofConfig,
  ListTaskPushNotificationConfigs: {
    encodeResult: (list) => ({ ...list, configs: list.configs.map(encodeConfig) }),
    decodeResult: onObject((list) => ({ ...list, configs: mapList(list.configs, decodeConfig) })),
  },
  DeleteTaskPushNotificationConfig: {},
  GetExtendedAgentCard: { encodeResult: model.encodeCard },
} satisfies Codecs;

const taskName = {
  encodeRequest: ({ id, historyLength }: a2a.GetTaskRequest): Fields => ({ name: `tasks/${id}`, historyLength }),
  decodeRequest: ({ name, historyLength }: Fields): Fields => defined({ id: idsIn(name).taskId, historyLength }),
};

const byConfigName = {
  encodeRequest: ({ taskId, id = taskId }: a2a.PushConfigRequest): Fields => ({ name: configName({ taskId, id }) }),
  decodeRequest: ({ name }: Fields): Fields => idsIn(name),
};

const eventEncoder = (): EventEncoder => (event, final) => [model.encodeEvent(event, final)];

export const v03Rest: Dialect = buildDialect("0.3", ROUTES, eventEncoder, REST);

export const v03Grpc: Dialect = buildDialect("0.3", [], eventEncoder, {
  ...REST,
  GetTask: { ...ofTask, ...taskName },
  CancelTask: { ...ofTask, ...taskName },
  SubscribeToTask: { ...REST.SubscribeToTask, ...taskName },
  GetTaskPushNotificationConfig: { ...ofConfig, ...byConfigName },
  ListTaskPushNotificationConfigs: {
    ...REST.ListTaskPushNotificationConfigs,
    encodeRequest: ({ taskId, pageSize, pageToken }) => ({ parent: `tasks/${taskId}`, pageSize, pageToken }),
    decodeRequest: ({ parent, ...paging }) => defined({ ...paging, taskId: idsIn(parent).taskId }),
  },
  DeleteTaskPushNotificationConfig: byConfigName,
});
