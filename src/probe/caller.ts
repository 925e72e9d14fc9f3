import type { Presenter } from "../client/credentials/credential.js";
import type { Endpoint } from "../client/discovery/endpoints.js";
import { DEFAULT_CLIENT_LIMITS } from "../client/limits.js";
import { Link, type OpenedStream } from "../client/link.js";
import { isTransient } from "../client/retry.js";
import { openRoutes } from "../client/route.js";
import { newDispatcher } from "../net/http.js";
import { quote } from "../protocol/card/fault.js";
import { A2AError, hasCode } from "../protocol/errors.js";
import { MAX_MS } from "../protocol/limits.js";
import {
  isStreaming,
  type OperationName,
  type RequestOf,
  type ResultOf,
  type StreamingOperation,
  type UnaryOperation,
} from "../protocol/operations.js";
import { textOf } from "../protocol/parts.js";
import { isTerminal, stateName } from "../protocol/states.js";
import type { SendMessageRequest, StreamResponse, TaskPushNotificationConfig } from "../protocol/types.js";
import { type Answer, describeAnswer, errorText } from "./answer.js";
import type { Target } from "./target.js";
import { WireTap } from "./wire-tap.js";

const MAX_ANSWER_BYTES = 4 * 1024 * 1024;

/** Retries ride out an agent's rate limit, and count against the budget. Checks time their own streams. */
const limits = {
  ...DEFAULT_CLIENT_LIMITS,
  attempts: 3,
  responseBytes: MAX_ANSWER_BYTES,
  streamBytes: MAX_ANSWER_BYTES,
  streamIdleMs: MAX_MS,
};

/** What all callers of one interface have seen. */
export interface Sightings {
  tasks: { id: string; messageId: string }[];
  errors: { source: string; text: string }[];
}

export async function openCaller(
  target: Target,
  endpoint: Endpoint,
  presenter: Presenter,
  seen: Sightings,
): Promise<Caller> {
  const { url, card, options, budget } = target;
  const tls = { ca: options.tls?.ca, ...presenter.certificate };
  const tap = new WireTap();
  const connections = await newDispatcher(tls);
  const routes = await openRoutes([endpoint], { limits, tls, dispatcher: connections.compose(tap.intercept) });
  const counted: Presenter = {
    refused: (sent, responseHeader) => presenter.refused?.(sent, responseHeader) === true,
    headers(request) {
      budget.spend();
      return presenter.headers(request);
    },
  };
  const { tenant, headers } = options;
  const link = new Link({
    url,
    card,
    routes,
    limits,
    presenter: counted,
    keys: undefined,
    options: { tenant, headers },
  });
  return new Caller(target, link, tap, seen, async () => {
    routes.close();
    await connections.destroy();
  });
}

/**
 * The client's link to one interface, as one identity. The agent's errors are answers. A failure
 * that says nothing about the agent is thrown. Every task and webhook that a call makes is owed to the budget.
 */
export class Caller {
  constructor(
    private readonly target: Target,
    readonly link: Link,
    readonly tap: WireTap,
    private readonly seen: Sightings,
    readonly close: () => Promise<void>,
  ) {}

  call<Name extends UnaryOperation>(operation: Name, request: RequestOf<Name>): Promise<Answer<ResultOf<Name>>> {
    return this.#answer(operation, request, async (timeoutMs) => {
      const { result, event } = await this.link.unary(operation, request, {}, timeoutMs);
      if (event) this.#track(request, event);
      if (operation === "CreateTaskPushNotificationConfig") {
        const { taskId = "", id } = { ...request, ...result } as TaskPushNotificationConfig;
        this.#oweDeletion(taskId, id);
      }
      return result;
    });
  }

  /** The caller must close the stream. */
  open<Name extends StreamingOperation>(operation: Name, request: RequestOf<Name>): Promise<Answer<OpenedStream>> {
    return this.#answer(operation, request, async (timeoutMs) => {
      const opened = await this.link.stream(operation, request, {}, timeoutMs);
      if (opened.first[0]) this.#track(request, opened.first[0].event);
      return opened;
    });
  }

  /** Any operation. A stream is closed after its first events. */
  async attempt(operation: OperationName, request: object): Promise<Answer> {
    if (!isStreaming(operation)) return this.call(operation, request as never);
    const answer = await this.open(operation, request as never);
    answer.value?.stream.close();
    return answer;
  }

  /** A failed task's last words are an error too. */
  observe(event: StreamResponse): void {
    const { status } = "task" in event ? event.task : "statusUpdate" in event ? event.statusUpdate : { status: null };
    if (status?.state !== "TASK_STATE_FAILED" || !status.message) return;
    this.seen.errors.push({ source: "a failed task's status", text: textOf(status.message.parts, "\n") });
  }

  async #answer<Value>(
    operation: OperationName,
    request: object,
    exchange: (timeoutMs: number) => Promise<Value>,
  ): Promise<Answer<Value>> {
    const { budget } = this.target;
    const before = budget.used;
    this.tap.reply = undefined;
    try {
      return { value: await exchange(this.target.limits.requestMs), reply: this.tap.reply };
    } catch (error) {
      if (!(error instanceof A2AError) || budget.used === before || error.code === "INVALID_CONFIGURATION") throw error;
      const { code, cause } = error;
      const answer = { error, reply: this.tap.reply };
      if (answer.reply || this.link.route.endpoint.binding === "GRPC") {
        this.seen.errors.push({ source: `the answer to ${operation}`, text: errorText(answer) });
      }
      if (code === "TIMEOUT" && "message" in request) {
        budget.owe(async () => `${operation} got no answer, so it may have started a task whose id is not known`);
      }
      // With no cause, the connection held: the agent ended a stream that had no event.
      const emptyStream = code === "CONNECTION_FAILED" && cause === undefined;
      if (isTransient(error) && !emptyStream) throw error;
      return answer;
    }
  }

  #track(request: object, event: StreamResponse): void {
    this.observe(event);
    const { message, configuration } = request as Partial<SendMessageRequest>;
    if (!message || "message" in event) return;
    const id = taskIdOf(event);
    if (id === message.taskId && this.seen.tasks.some((task) => task.id === id)) return;
    if (!message.taskId) this.seen.tasks.push({ id, messageId: message.messageId });
    if (configuration?.taskPushNotificationConfig) this.#oweDeletion(id, configuration.taskPushNotificationConfig.id);
    const ended = "task" in event && isTerminal(event.task.status.state);
    this.target.budget.owe(async () => (ended ? undefined : this.#end(id)));
  }

  #oweDeletion(taskId: string, id: string | undefined): void {
    this.target.budget.owe(async () => {
      const operation = "DeleteTaskPushNotificationConfig";
      const { error } = await this.call(operation, { taskId, id: id ?? taskId }).catch((error) => ({ error }));
      const gone = !error || hasCode(error, "TASK_NOT_FOUND");
      return gone ? undefined : `A webhook of task ${quote(taskId)} was not deleted: ${describeAnswer({ error })}`;
    });
  }

  async #end(id: string): Promise<string | undefined> {
    try {
      const canceled = await this.call("CancelTask", { id });
      if (canceled.value && isTerminal(canceled.value.status.state)) return undefined;
      const { value: task, error } = await this.call("GetTask", { id });
      if (task && isTerminal(task.status.state)) return undefined;
      const standing = error ? `cannot be read (${error.code})` : `is still ${stateName(task.status.state)}`;
      return `Task ${quote(id)} ${standing}. CancelTask got ${describeAnswer({ ...canceled, reply: undefined })}`;
    } catch (error) {
      return `Task ${quote(id)} may still be running: ${(error as Error).message}`;
    }
  }
}

export function taskIdOf(event: Exclude<StreamResponse, { message: unknown }>): string {
  return "task" in event ? event.task.id : ("statusUpdate" in event ? event.statusUpdate : event.artifactUpdate).taskId;
}
