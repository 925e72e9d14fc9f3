import { hash, randomBytes, randomUUID } from "node:crypto";
import type { JSONWebKeySet } from "jose";
import { within } from "../../net/deadline.js";
import { A2AError, badConfiguration } from "../../protocol/errors.js";
import { isTerminal } from "../../protocol/states.js";
import type { StreamResponse } from "../../protocol/types.js";
import type { ReceiverLimits } from "./limits.js";
import { Handled, type Notification, statusOf, taskIdOf } from "./notification.js";
import type { SenderKeys } from "./signature-check.js";

export interface InboxConfig {
  readonly id: string;
  readonly url: string;
  readonly token: string;
}

export interface InboxOptions {
  /** Gets each event once, in the shape of 1.0, one at a time. If it throws, the agent is told to send it again. */
  onEvent(event: StreamResponse): unknown;
  /** The one task that the inbox is for. If it does not exist yet, call `bind` once it does. */
  taskId?: string;
  /** The `config` of an earlier inbox, to go on after a restart. */
  config?: Pick<InboxConfig, "id" | "token">;
  /** The agent's public keys, in place of fetching them. A signature is then required, whatever the card says. */
  keys?: JSONWebKeySet;
}

/** The notifications of one task. */
export interface Inbox {
  /** What to register with the agent. Its token opens this inbox and nothing else. */
  readonly config: InboxConfig;
  bind(taskId: string): void;
  /** Makes a new token, which `register` gives to the agent. The old one works until `lingerMs` after that. */
  rotate(register: (config: InboxConfig & { taskId: string }) => Promise<unknown>): Promise<void>;
  /** Forgets the tokens. An inbox whose task ends closes by itself. */
  close(): void;
}

/** Tokens are looked up by digest, so that the time a lookup takes says nothing about a token. */
export function tokenDigest(token: string): string {
  return hash("sha256", token, "base64");
}

const newToken = (): string => randomBytes(32).toString("base64url");

export class OpenInbox implements Inbox {
  config: InboxConfig;
  openRequests = 0;
  readonly #handled = new Handled();
  readonly #digests = new Set<string>();
  readonly #bound = Promise.withResolvers<void>();
  #taskId: string | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    url: string,
    readonly keys: SenderKeys | undefined,
    private readonly options: InboxOptions,
    private readonly byToken: Map<string, OpenInbox>,
    private readonly limits: ReceiverLimits,
  ) {
    const { id, token } = options.config ?? { id: randomUUID(), token: newToken() };
    if (!token || byToken.has(tokenDigest(token))) throw badConfiguration("Each inbox needs a token of its own");
    this.config = { id, url, token };
    this.#admit(token);
    this.#taskId = options.taskId;
  }

  bind(taskId: string): void {
    if (this.#taskId !== undefined && this.#taskId !== taskId) {
      throw badConfiguration("This inbox is bound to another task. Open one inbox for each task.");
    }
    this.#taskId = taskId;
    this.#bound.resolve();
  }

  async rotate(register: (config: InboxConfig & { taskId: string }) => Promise<unknown>): Promise<void> {
    if (this.#taskId === undefined) throw badConfiguration("Bind the inbox to its task before rotating its token");
    if (this.#digests.size === 0) throw badConfiguration("This inbox is closed");
    const older = [...this.#digests];
    const config = { ...this.config, token: newToken() };
    this.#admit(config.token);
    // If this throws, nobody knows which token the agent holds, so both stay.
    await register({ ...config, taskId: this.#taskId });
    this.config = config;
    setTimeout(() => this.#forget(older), this.limits.lingerMs).unref();
  }

  close(): void {
    this.#forget([...this.#digests]);
  }

  /** Resolves once the event is handled, now or earlier. */
  async take(notification: Notification): Promise<void> {
    if (this.#taskId === undefined) await within(this.limits.bindMs, this.#bound.promise, notBound);
    const { event } = notification;
    if (taskIdOf(event) !== this.#taskId) {
      throw new A2AError("PERMISSION_DENIED", "The notification is refused: its token is for another task");
    }
    const turn = this.#queue.then(() => this.#handled.once(notification, () => this.#handle(event)));
    this.#queue = turn.catch(() => {});
    await turn;
  }

  async #handle(event: StreamResponse): Promise<void> {
    try {
      await this.options.onEvent(event);
    } catch (cause) {
      throw new A2AError("INTERNAL", "The notification could not be handled", { cause });
    }
    const state = statusOf(event)?.state;
    // The agent repeats the last notification if our answer is lost, and needs another.
    if (state && isTerminal(state)) setTimeout(() => this.close(), this.limits.lingerMs).unref();
  }

  #admit(token: string): void {
    const digest = tokenDigest(token);
    this.#digests.add(digest);
    this.byToken.set(digest, this);
  }

  #forget(digests: readonly string[]): void {
    for (const digest of digests) if (this.#digests.delete(digest)) this.byToken.delete(digest);
  }
}

function notBound(): A2AError {
  return new A2AError("UNAVAILABLE", "The inbox does not know its task yet", { retryAfterSeconds: 1 });
}
