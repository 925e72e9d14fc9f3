import { randomUUID } from "node:crypto";
import type { OperationName } from "../protocol/operations.js";
import type { Caller } from "./caller.js";
import type { Session } from "./session.js";

export type Request = [operation: OperationName, build: (taskId: string) => object];

export function speaks({ link }: Caller, operation: OperationName): boolean {
  const { dialect, endpoint } = link.route;
  if (endpoint.binding === "JSONRPC") return operation in dialect.methods;
  return dialect.version === "1.0" || operation !== "ListTasks";
}

/** Each operation on a task that the interface offers. Those that could end the task come last. */
export function taskRequests(session: Session, caller: Caller): Request[] {
  const { streaming, pushNotifications } = session.target.card.capabilities;
  const { allowed, strange } = session.listeners;
  const listener = allowed ?? strange;
  const id = session.subject?.webhookId ?? randomUUID();
  const all: [offered: unknown, ...Request][] = [
    [true, "GetTask", (id) => ({ id })],
    [streaming, "SubscribeToTask", (id) => ({ id })],
    [pushNotifications, "GetTaskPushNotificationConfig", (taskId) => ({ taskId, id })],
    [pushNotifications, "ListTaskPushNotificationConfigs", (taskId) => ({ taskId })],
    [pushNotifications && listener, "CreateTaskPushNotificationConfig", (taskId) => ({ ...config, taskId })],
    [pushNotifications, "DeleteTaskPushNotificationConfig", (taskId) => ({ taskId, id })],
    [true, "SendMessage", (taskId) => session.message({ taskId })],
    [streaming, "SendStreamingMessage", (taskId) => session.message({ taskId })],
    [true, "CancelTask", (id) => ({ id })],
  ];
  const config = listener?.webhook().config;
  return all.flatMap(([offered, ...request]) => (offered && speaks(caller, request[0]) ? [request] : []));
}
