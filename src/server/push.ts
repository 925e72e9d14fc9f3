import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import { blockedWebhookAlert } from "../engine/push/blocked-alert.js";
import type { DeliveryContext } from "../engine/push/delivery.js";
import { DEFAULT_PUSH_LIMITS, type PushLimits } from "../engine/push/limits.js";
import { configIdOf, DEFAULT_CONFIG, openRegistration, sealRegistration } from "../engine/push/registration.js";
import { PushWorker } from "../engine/push/worker.js";
import type { Caller } from "../identity/contract.js";
import type { AgentExtension } from "../protocol/card-types.js";
import type { Dialect } from "../protocol/dialects/dialect.js";
import { A2AError, hasCode, invalidParams, taskNotFound } from "../protocol/errors.js";
import { resolveLimits } from "../protocol/limits.js";
import type * as a2a from "../protocol/types.js";
import { WEBHOOK_SIGNATURE_EXTENSION } from "../protocol/webhook.js";
import type { Owner, TaskRow } from "../store/contract.js";
import type { NewWebhook, Webhook } from "../store/webhook-contract.js";
import { checkConfig, shownConfig } from "./push-config.js";
import { type PushDestinations, PushGuards } from "./push-guards.js";

export interface PushOptions extends PushDestinations {
  limits?: Partial<PushLimits>;
}

export interface PushContext extends Omit<DeliveryContext, "limits" | "guardFor"> {
  /** The agent's public URL, with a slash at its end. */
  readonly url: string | URL;
}

export interface PushCall {
  owner: Owner;
  caller: Caller;
  dialect: Dialect;
  /** The name that a preview client gave the task. */
  alias?: string;
}

type Config = a2a.TaskPushNotificationConfig;

/** Undefined when nothing is allowed: the card then declares no push notifications. */
export function openPush(options: PushOptions | undefined, context: PushContext): Push | undefined {
  const { limits, ...destinations } = options ?? {};
  const guards = new PushGuards(destinations);
  return guards.allowSome
    ? new Push(guards, resolveLimits(DEFAULT_PUSH_LIMITS, limits, "push.limits"), context)
    : undefined;
}

/** One agent's push notifications: the config operations, and the worker that delivers. */
export class Push {
  readonly extension: AgentExtension;
  readonly #worker: PushWorker;
  /** Counting a long backlog is too slow for every request, so the cap can be overshot by a second's worth. */
  readonly #backlogs = new LRUCache<string, number>({ max: 10_000, ttl: 1000 });

  constructor(
    private readonly guards: PushGuards,
    private readonly limits: PushLimits,
    private readonly context: PushContext,
  ) {
    this.#worker = new PushWorker({ ...context, limits, guardFor: (tenant) => guards.for(tenant) });
    this.extension = {
      uri: WEBHOOK_SIGNATURE_EXTENSION,
      description: "Push notifications carry a Standard Webhooks signature (v1a, Ed25519)",
      params: { jwksUrl: new URL(".well-known/jwks.json", context.url).href },
    };
  }

  start(): void {
    this.#worker.start();
  }

  close(): Promise<void> {
    return this.#worker.close(() => this.guards.close());
  }

  /**
   * Checks a config that came inside a message, and gives the webhook to commit with the turn. Without an id it is
   * the task's default config, so a client that sends it with every turn has one webhook.
   */
  async admit(call: PushCall, config: Config, taskId?: string): Promise<NewWebhook> {
    const id = storedId(config.id, taskId);
    if (taskId !== undefined) {
      const others = (await this.#webhooksOf(call, taskId)).filter((webhook) => webhook.id !== id);
      if (others.length >= this.limits.configsPerTask) throw this.#tooMany();
    }
    return this.#vet(call, config, id, "configuration.taskPushNotificationConfig.");
  }

  async create(call: PushCall, config: Config): Promise<Config> {
    const task = await this.#task(call, config.taskId as string);
    // The older dialects "set" the task's one config, where 1.0 creates another.
    const id = storedId(config.id ?? (call.dialect.version === "1.0" ? randomUUID() : undefined), task.id);
    const webhook = await this.#vet(call, config, id, "");
    const stored = await this.context.store.webhooks.put(call.owner, task.key, webhook, this.limits.configsPerTask);
    if (!stored) throw this.#tooMany();
    return shownConfig({ id, taskId: task.id }, config);
  }

  async get(call: PushCall, { taskId, id }: a2a.PushConfigRequest): Promise<Config> {
    const webhooks = await this.#webhooksOf(call, taskId);
    const wanted = storedId(id, taskId);
    const webhook = webhooks.find((each) => each.id === wanted) ?? (id === undefined ? webhooks[0] : undefined);
    if (webhook) return this.#show(webhook);
    throw new A2AError("TASK_NOT_FOUND", "Push notification config not found", { metadata: { taskId } });
  }

  async list(call: PushCall, request: a2a.ListPushConfigsRequest): Promise<a2a.ListPushConfigsResponse> {
    const { taskId, pageSize, pageToken } = request;
    const webhooks = await this.#webhooksOf(call, taskId);
    // The token is the next config's id. The store's keys would tell of other owners' activity.
    const start = pageToken ? webhooks.findIndex(({ id }) => id === storedId(pageToken, taskId)) : 0;
    if (start < 0) throw invalidParams({ field: "pageToken", description: "not valid any more; list from the start" });
    const end = pageSize ? start + pageSize : webhooks.length;
    const next = webhooks[end];
    return {
      configs: webhooks.slice(start, end).map((webhook) => this.#show(webhook)),
      nextPageToken: next ? configIdOf(next) : "",
    };
  }

  async delete(call: PushCall, { taskId, id }: a2a.PushConfigRequest): Promise<object> {
    const task = await this.#task(call, taskId);
    await this.context.store.webhooks.delete(call.owner, task.key, storedId(id, taskId));
    this.#worker.halt(task.key, storedId(id, taskId));
    return {};
  }

  async #vet(
    { owner, caller, dialect, alias }: PushCall,
    config: Config,
    id: string,
    root: string,
  ): Promise<NewWebhook> {
    checkConfig(config, root);
    const { url, token, authentication } = config;
    const { tenant, name } = caller;
    const registration = { url, token, authentication, version: dialect.version, alias, tenant, caller: name };
    try {
      await this.guards.for(tenant).check(url);
    } catch (error) {
      const { message } = error as Error;
      if (hasCode(error, "URL_BLOCKED")) this.context.alert(blockedWebhookAlert(registration, "registration", message));
      throw invalidParams({ field: `${root}url`, description: message });
    }
    await this.#checkBacklog(owner);
    return sealRegistration(this.context.store.keyring, owner, id, registration);
  }

  async #checkBacklog(owner: Owner): Promise<void> {
    const max = this.limits.backlogPerOwner;
    let backlog = this.#backlogs.get(owner.id);
    if (backlog === undefined) {
      backlog = await this.context.store.webhooks.backlog(owner, max);
      this.#backlogs.set(owner.id, backlog);
    }
    if (backlog < max) return;
    const message = `You have ${max} webhooks with undelivered events. Repair their receivers, or delete their configs.`;
    throw new A2AError("RATE_LIMITED", message, { retryAfterSeconds: 30 });
  }

  async #task({ owner }: PushCall, taskId: string): Promise<TaskRow> {
    const task = await this.context.store.tasks.find(owner, taskId);
    if (!task || task.hidden) throw taskNotFound(taskId);
    return task;
  }

  async #webhooksOf(call: PushCall, taskId: string): Promise<Webhook[]> {
    return this.context.store.webhooks.list(call.owner, (await this.#task(call, taskId)).key);
  }

  #show(webhook: Webhook): Config {
    return shownConfig(webhook, openRegistration(this.context.store.keyring, webhook));
  }

  #tooMany(): A2AError {
    const description = `a task can have ${this.limits.configsPerTask} push notification configs; delete or replace one`;
    return invalidParams({ field: "", description });
  }
}

function storedId(id: string | undefined, taskId: string | undefined): string {
  return id === undefined || id === taskId ? DEFAULT_CONFIG : id;
}
