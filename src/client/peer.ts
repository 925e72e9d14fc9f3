import { readCard } from "../protocol/card/index.js";
import type { AgentCard } from "../protocol/card-types.js";
import { badConfiguration } from "../protocol/errors.js";
import type { RequestOf, ResultOf, UnaryOperation } from "../protocol/operations.js";
import type { Content } from "../protocol/parts.js";
import type { ListTasksRequest, ListTasksResponse, SendMessageRequest, Task } from "../protocol/types.js";
import { alertIfViolation } from "./completion.js";
import { choosePresenter } from "./credentials/choose.js";
import type { Endpoint } from "./discovery/discover.js";
import { Link } from "./link.js";
import type { CallOptions, ConnectOptions, FollowOptions, SendOptions } from "./options.js";
import { Run } from "./run.js";
import { sendRequest } from "./send-request.js";

/** An agent that can be called. It is safe to share, and holds nothing that keeps the process alive. */
export class Peer {
  /** The agent, as the operator named it. */
  readonly url: string;
  /** As it was on connecting. Its prose is the peer's: keep it from a model unless it is spotlighted. */
  readonly card: AgentCard;
  /** Frees the connections that are this peer's own. */
  readonly close: () => Promise<void>;
  readonly #link: Link;

  constructor(link: Link, close: () => Promise<void>) {
    this.url = link.parts.url;
    this.card = link.parts.card;
    this.close = close;
    this.#link = link;
  }

  /** Where calls go, and in which binding and version. */
  get endpoint(): Endpoint {
    const { endpoint, dialect } = this.#link.route;
    return { ...endpoint, version: dialect.version };
  }

  /** Whether sending a message again is safe: the agent gives the same task, and runs nothing twice. */
  get deduplicates(): boolean {
    return this.#link.deduplicates;
  }

  /** The same agent, called with other settings. It shares this peer's connections, and needs no closing. */
  with(changes: Pick<ConnectOptions, "auth" | "headers" | "extensions" | "alert" | "audit">): Peer {
    const { parts } = this.#link;
    const presenter = "auth" in changes ? choosePresenter(changes.auth, this.url, this.card) : parts.presenter;
    if (presenter.certificate && presenter.certificate.cert !== parts.presenter.certificate?.cert) {
      throw badConfiguration("A client certificate belongs to a connection. Give it to connect(), not to with().");
    }
    const link = new Link({ ...parts, presenter, options: { ...parts.options, ...changes } });
    return new Peer(link, async () => {});
  }

  send(content: Content, options: SendOptions = {}): Run {
    return this.forward(sendRequest(content, options), options);
  }

  /** As `send`, for a request that is already whole. */
  forward(request: SendMessageRequest, options: FollowOptions = {}): Run {
    return new Run(this.#link, request, options);
  }

  /** Follows a task that exists, whether it is running, paused or over. */
  subscribe(taskId: string, options: FollowOptions = {}): Run {
    return new Run(this.#link, taskId, options);
  }

  getTask(id: string, options: CallOptions & { historyLength?: number | undefined } = {}): Promise<Task> {
    return this.call("GetTask", { id, historyLength: options.historyLength }, options);
  }

  listTasks(query: ListTasksRequest = {}, options?: CallOptions): Promise<ListTasksResponse> {
    return this.call("ListTasks", query, options);
  }

  cancelTask(id: string, options?: CallOptions): Promise<Task> {
    return this.call("CancelTask", { id }, options);
  }

  /** The card that the agent shows to an authenticated caller. It changes nothing about where calls go. */
  async extendedCard(options?: CallOptions): Promise<AgentCard> {
    return readCard(await this.call("GetExtendedAgentCard", {}, options)).card;
  }

  /** Any operation that is not a stream, in the shape of 1.0. The answer is validated, whatever state it reports. */
  async call<Name extends UnaryOperation>(
    operation: Name,
    request: RequestOf<Name>,
    options: CallOptions = {},
  ): Promise<ResultOf<Name>> {
    const { parts } = this.#link;
    const { timeoutMs = operation === "SendMessage" ? parts.limits.runMs : parts.limits.requestMs } = options;
    try {
      return (await this.#link.unary(operation, request, options, timeoutMs)).result;
    } catch (error) {
      alertIfViolation(parts, error);
      throw error;
    }
  }
}
