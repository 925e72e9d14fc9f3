// The one operation table. The server's pipeline and the client's transports are both driven by it.

import * as z from "zod";
import type { AuthorizeTaskRequest } from "./authorization.js";
import { A2AError, describeViolations, invalidParams } from "./errors.js";
import {
  protoBool,
  protoEnum,
  protoInt,
  protoList,
  protoMessage,
  protoStruct,
  quickParse,
  toViolations,
} from "./proto-json.js";
import * as schemas from "./schemas.js";
import type * as a2a from "./types.js";
import { TASK_STATES } from "./types.js";

/** Each operation's request, and its result or, for a stream, each of its events. */
export interface Operations {
  SendMessage: [a2a.SendMessageRequest, a2a.SendMessageResponse];
  SendStreamingMessage: [a2a.SendMessageRequest, a2a.StreamResponse];
  GetTask: [a2a.GetTaskRequest, a2a.Task];
  ListTasks: [a2a.ListTasksRequest, a2a.ListTasksResponse];
  CancelTask: [a2a.CancelTaskRequest, a2a.Task];
  SubscribeToTask: [a2a.TaskRequest, a2a.StreamResponse];
  CreateTaskPushNotificationConfig: [a2a.TaskPushNotificationConfig, a2a.TaskPushNotificationConfig];
  GetTaskPushNotificationConfig: [a2a.PushConfigRequest, a2a.TaskPushNotificationConfig];
  ListTaskPushNotificationConfigs: [a2a.ListPushConfigsRequest, a2a.ListPushConfigsResponse];
  DeleteTaskPushNotificationConfig: [a2a.PushConfigRequest, object];
  /** The result is a card as published. `readCard` normalises it. */
  GetExtendedAgentCard: [a2a.Routed, object];
  /** Of our authorization extension. */
  AuthorizeTask: [AuthorizeTaskRequest, a2a.Task];
}

export type OperationName = keyof Operations;
export type StreamingOperation = "SendStreamingMessage" | "SubscribeToTask";
export type UnaryOperation = Exclude<OperationName, StreamingOperation>;
export type RequestOf<Name extends OperationName> = Operations[Name][0];
export type ResultOf<Name extends OperationName> = Operations[Name][1];

interface Operation<Name extends OperationName> {
  /** Decides the default scope. */
  access: "read" | "write";
  request: z.ZodType<RequestOf<Name>>;
  result: z.ZodType<ResultOf<Name>>;
}

const { idSchema: id } = schemas;
const tenant = id.optional();
const metadata = protoStruct.optional();
const historyLength = protoInt(0).optional();
const secret = z
  .string()
  .max(64 * 1024)
  .optional();
const pageToken = id.optional();

const sendRequest = protoMessage({
  tenant,
  message: schemas.messageSchema,
  configuration: protoMessage({
    acceptedOutputModes: protoList(z.string()).optional(),
    taskPushNotificationConfig: schemas.pushConfigSchema.optional(),
    historyLength,
    returnImmediately: protoBool.optional(),
  }).optional(),
  metadata,
});

export const OPERATIONS: { readonly [Name in OperationName]: Operation<Name> } = {
  SendMessage: { access: "write", request: sendRequest, result: schemas.sendResponseSchema },
  SendStreamingMessage: { access: "write", request: sendRequest, result: schemas.streamResponseSchema },
  GetTask: { access: "read", request: protoMessage({ tenant, id, historyLength }), result: schemas.taskSchema },
  ListTasks: {
    access: "read",
    request: protoMessage({
      tenant,
      contextId: id.optional(),
      status: protoEnum(TASK_STATES).optional(),
      pageSize: protoInt(1, 100).optional(),
      pageToken,
      historyLength,
      statusTimestampAfter: z.iso.datetime({ offset: true }).optional(),
      includeArtifacts: protoBool.optional(),
    }),
    result: schemas.taskListSchema,
  },
  CancelTask: { access: "write", request: protoMessage({ tenant, id, metadata }), result: schemas.taskSchema },
  SubscribeToTask: { access: "read", request: protoMessage({ tenant, id }), result: schemas.streamResponseSchema },
  CreateTaskPushNotificationConfig: {
    access: "write",
    request: schemas.pushConfigSchema.refine(({ taskId }) => taskId, { path: ["taskId"], message: "is required" }),
    result: schemas.pushConfigSchema,
  },
  GetTaskPushNotificationConfig: {
    access: "read",
    request: protoMessage({ tenant, taskId: id, id: id.optional() }),
    result: schemas.pushConfigSchema,
  },
  ListTaskPushNotificationConfigs: {
    access: "read",
    request: protoMessage({ tenant, taskId: id, pageSize: protoInt(0).optional(), pageToken }),
    result: protoMessage({ configs: protoList(schemas.pushConfigSchema).default(() => []), nextPageToken: pageToken }),
  },
  DeleteTaskPushNotificationConfig: {
    access: "write",
    request: protoMessage({ tenant, taskId: id, id }),
    result: z.unknown().transform(() => ({})),
  },
  GetExtendedAgentCard: { access: "read", request: protoMessage({ tenant }), result: protoStruct },
  AuthorizeTask: {
    access: "write",
    request: protoMessage({
      tenant,
      id,
      requestId: id,
      grant: secret,
      credential: secret,
      encryptedCredential: secret,
      decline: protoBool.optional(),
    }),
    result: schemas.taskSchema,
  },
};

export function isStreaming(name: OperationName): name is StreamingOperation {
  return name === "SendStreamingMessage" || name === "SubscribeToTask";
}

/** Throws INVALID_PARAMS, naming each bad field. */
export function parseRequest<Name extends OperationName>(name: Name, params: unknown): RequestOf<Name> {
  const parsed = quickParse(OPERATIONS[name].request, params ?? {});
  if (parsed.success) return parsed.data;
  throw invalidParams(...toViolations(parsed.error.issues));
}

/** Throws INVALID_AGENT_RESPONSE, naming each bad field. */
export function parseResult<Name extends OperationName>(name: Name, result: unknown): ResultOf<Name> {
  const parsed = quickParse(OPERATIONS[name].result, result);
  if (parsed.success) return parsed.data;
  const violations = toViolations(parsed.error.issues);
  const message = `The agent's answer to ${name} is not valid A2A: ${describeViolations(violations)}`;
  throw new A2AError("INVALID_AGENT_RESPONSE", message, { violations });
}
