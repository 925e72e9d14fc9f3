// The gRPC binding's methods (specification 10), for the server and the client.

import type { DescMessage } from "@bufbuild/protobuf";
import type { Dialect } from "../dialects/dialect.js";
import { v1 } from "../dialects/v1.js";
import { v03Grpc } from "../dialects/v03-proto.js";
import { badConfiguration } from "../errors.js";
import type { OperationName } from "../operations.js";
import { V1, V03 } from "./messages.js";
import { compile, type Schema } from "./schema.js";

export type Grpc = typeof import("@grpc/grpc-js");

export interface Method {
  path: string;
  operation: OperationName;
  dialect: Dialect;
  request: DescMessage;
  response: DescMessage;
}

/** `name` is given where it is not the operation's. */
type Rows = { [Name in OperationName]?: [request: string, response: string, name?: string] };

function methodsOf(dialect: Dialect, schema: Schema, rows: Rows): Method[] {
  const message = compile(schema);
  return Object.entries(rows).map(([operation, [request, response, name = operation]]) => ({
    path: `/${schema.package}.A2AService/${name}`,
    operation: operation as OperationName,
    dialect,
    request: message(request),
    response: message(response),
  }));
}

const SHARED: Rows = {
  SendMessage: ["Send", "SendResponse"],
  SendStreamingMessage: ["Send", "StreamResponse"],
  GetTask: ["GetTask", "Task"],
};

export const METHODS: readonly Method[] = [
  ...methodsOf(v1, V1, {
    ...SHARED,
    ListTasks: ["ListTasks", "TaskList"],
    CancelTask: ["CancelTask", "Task"],
    SubscribeToTask: ["Subscribe", "StreamResponse"],
    CreateTaskPushNotificationConfig: ["TaskConfig", "TaskConfig"],
    GetTaskPushNotificationConfig: ["OneConfig", "TaskConfig"],
    ListTaskPushNotificationConfigs: ["ListConfigs", "ConfigList"],
    DeleteTaskPushNotificationConfig: ["OneConfig", "Empty"],
    GetExtendedAgentCard: ["GetCard", "Card"],
  }),
  ...methodsOf(v03Grpc, V03, {
    ...SHARED,
    CancelTask: ["Named", "Task"],
    SubscribeToTask: ["Named", "StreamResponse", "TaskSubscription"],
    CreateTaskPushNotificationConfig: ["CreateConfig", "TaskConfig"],
    GetTaskPushNotificationConfig: ["Named", "TaskConfig"],
    ListTaskPushNotificationConfigs: ["ListConfigs", "ConfigList", "ListTaskPushNotificationConfig"],
    DeleteTaskPushNotificationConfig: ["Named", "Empty"],
    GetExtendedAgentCard: ["Empty", "Card", "GetAgentCard"],
  }),
];

export async function loadGrpc(): Promise<Grpc> {
  try {
    return await import("@grpc/grpc-js");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw badConfiguration("gRPC needs an optional package. Install it with: npm install @grpc/grpc-js", error);
  }
}
