import { OPERATIONS } from "../operations.js";
import type { Dialect } from "./dialect.js";

const configs = "/tasks/{taskId}/pushNotificationConfigs";

/** A2A 1.0, whose JSON is our own model. */
export const v1: Dialect = {
  version: "1.0",
  methods: Object.fromEntries(Object.keys(OPERATIONS).map((name) => [name, name])),
  routes: [
    { operation: "SendMessage", method: "POST", path: "/message:send" },
    { operation: "SendStreamingMessage", method: "POST", path: "/message:stream" },
    { operation: "CancelTask", method: "POST", path: "/tasks/{id}:cancel" },
    // The specification's prose says POST and its proto says GET.
    { operation: "SubscribeToTask", method: "POST", path: "/tasks/{id}:subscribe" },
    { operation: "SubscribeToTask", method: "GET", path: "/tasks/{id}:subscribe" },
    { operation: "AuthorizeTask", method: "POST", path: "/tasks/{id}:authorize" },
    { operation: "GetTask", method: "GET", path: "/tasks/{id}" },
    { operation: "ListTasks", method: "GET", path: "/tasks" },
    { operation: "CreateTaskPushNotificationConfig", method: "POST", path: configs },
    { operation: "GetTaskPushNotificationConfig", method: "GET", path: `${configs}/{id}` },
    { operation: "ListTaskPushNotificationConfigs", method: "GET", path: configs },
    { operation: "DeleteTaskPushNotificationConfig", method: "DELETE", path: `${configs}/{id}` },
    { operation: "GetExtendedAgentCard", method: "GET", path: "/extendedAgentCard" },
  ],
  decodeRequest: (_operation, params) => ({ params }),
  encodeResult: (_operation, result) => result,
  eventEncoder: () => (event) => [event],
  encodeRequest: (_operation, request) => request,
  decodeResult: (_operation, result) => result,
};
