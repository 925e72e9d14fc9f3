// The official SDK's objects, built with the copy that the application installed, so that its executor sees its own classes.

import { v03 } from "../../protocol/dialects/v03.js";
import { badConfiguration } from "../../protocol/errors.js";
import { parseResult } from "../../protocol/operations.js";
import type { SendMessageRequest, StreamResponse, Task } from "../../protocol/types.js";

export interface EventBus {
  on(name: "event" | "finished", listener: (event: unknown) => void): unknown;
}

export interface ExecutorRequest {
  request: SendMessageRequest;
  taskId: string;
  contextId: string;
  /** Only from the second turn on. */
  task: Task | undefined;
  references: Task[] | undefined;
  user: { isAuthenticated: boolean; userName: string };
  extensions: string[];
}

export interface Sdk {
  /** From 1.0 on, a turn is over when `execute` returns. Before that, an executor could go on publishing. */
  endsOnReturn: boolean;
  newBus(): EventBus;
  newContext(request: ExecutorRequest): unknown;
  readEvent(event: unknown): StreamResponse;
}

type Server = typeof import("@a2a-js/sdk/server");
type Older = Record<"RequestContext" | "ServerCallContext", new (...args: unknown[]) => unknown>;

export async function loadSdk(): Promise<Sdk> {
  const server = await import("@a2a-js/sdk/server").catch((error) => {
    throw badConfiguration(
      "fromExecutor() needs the package @a2a-js/sdk, in the version that the executor uses.",
      error,
    );
  });
  return "AgentEvent" in server ? current(server, await import("@a2a-js/sdk")) : older(server);
}

function current(server: Server, model: typeof import("@a2a-js/sdk")): Sdk {
  return {
    endsOnReturn: true,
    newBus: () => new server.DefaultExecutionEventBus() as EventBus,
    newContext: ({ request, taskId, contextId, task, references, user, extensions }) =>
      new server.RequestContext(
        model.SendMessageRequest.fromJSON(request),
        taskId,
        contextId,
        new server.ServerCallContext({ user, requestedExtensions: extensions, requestedVersion: "1.0" }),
        task && model.Task.fromJSON(task),
        references?.map((one) => model.Task.fromJSON(one)),
      ),
    readEvent(event) {
      const { kind, data } = event as { kind: string; data: unknown };
      const json = model.StreamResponse.toJSON({ payload: { $case: kind, value: data } } as never);
      return parseResult("SendStreamingMessage", json);
    },
  };
}

function older(server: Server): Sdk {
  const classes = server as unknown as Older;
  const encode = (task: Task): unknown => v03.encodeResult("GetTask", task);
  return {
    endsOnReturn: false,
    newBus: () => new server.DefaultExecutionEventBus() as EventBus,
    newContext: ({ request, taskId, contextId, task, references, user, extensions }) =>
      new classes.RequestContext(
        (v03.encodeRequest("SendMessage", request) as { message: unknown }).message,
        taskId,
        contextId,
        task && encode(task),
        references?.map(encode),
        "ServerCallContext" in server ? new classes.ServerCallContext(extensions, user) : undefined,
      ),
    readEvent: (event) => parseResult("SendStreamingMessage", v03.decodeResult("SendStreamingMessage", event)),
  };
}
