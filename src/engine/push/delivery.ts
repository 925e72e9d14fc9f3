import type { Logger } from "pino";
import type { AlertSink } from "../../audit/alert.js";
import type { SigningKeys } from "../../identity/signing-keys.js";
import type { OutboundGuard } from "../../net/guard.js";
import { describeUrl } from "../../net/http.js";
import type { AuditRecord } from "../../store/audit-contract.js";
import type { Store } from "../../store/contract.js";
import type { ClaimedWebhook, Settlement } from "../../store/webhook-contract.js";
import { timestamp } from "../task-log.js";
import { blockedWebhookAlert } from "./blocked-alert.js";
import { type PushLimits, retryDelay } from "./limits.js";
import { notificationsFor } from "./notifications.js";
import { openRegistration, type Registration } from "./registration.js";
import { type Failure, SignedPost } from "./signed-post.js";

/** How much of a task's log one claim covers. The webhook then queues again behind the others. */
const PAGE_BYTES = 64 * 1024;

export interface DeliveryContext {
  /** As in `Owner`. */
  readonly agent: string;
  /** The agent's readable name, for the audit record. */
  readonly name: string;
  readonly store: Store;
  readonly keys: SigningKeys;
  readonly limits: PushLimits;
  readonly log: Logger;
  readonly alert: AlertSink;
  /** Takes a record without blocking, and never throws. */
  readonly audit: (record: AuditRecord) => void;
  guardFor(tenant: string | undefined): OutboundGuard;
}

/**
 * One claim of one webhook. Each notification is sent only after the one before it was recorded, so a crash repeats
 * at most one, and a deletion on any replica stops the rest.
 */
export class Delivery {
  #delivered: number;
  #failures: number;
  #heldAt = performance.now();
  #stopped = false;
  #settled = false;
  #renewal: Promise<void> | undefined;

  constructor(
    readonly webhook: ClaimedWebhook,
    private readonly context: DeliveryContext,
  ) {
    this.#delivered = webhook.delivered;
    this.#failures = webhook.failures;
  }

  /** Gives whether the receiver took all that was sent. It rejects only when the store does: the claim then runs out. */
  async run(): Promise<boolean> {
    const failure = await this.#sendPage();
    this.#settled = true;
    // A renewal that landed after the last word would claim the webhook again.
    await this.#renewal;
    if (!failure) {
      await this.#settle("release");
      return true;
    }
    const { limits, log } = this.context;
    const failures = ++this.#failures;
    const givenUp = failure.gone || failures >= limits.attempts;
    const next = givenUp ? "give-up" : { retryInMs: retryDelay(failures, limits, failure.retryAfterMs) };
    if (await this.#settle(next, failure.message)) {
      const fields = { webhook: this.webhook.key, taskId: this.webhook.taskId, failures, reason: failure.message };
      if (givenUp) log.warn(fields, "A webhook was given up. `legate webhooks retry` takes it up again.");
      else log.debug(fields, "A push notification failed, and will be tried again");
    }
    return false;
  }

  /** No further notification is sent, and one that fails from now on does not count against the receiver. */
  stop(): void {
    this.#stopped = true;
  }

  /** Keeps the claim while a receiver is slow. */
  async renew(): Promise<void> {
    if (this.#settled || this.#renewal || performance.now() - this.#heldAt < this.context.limits.claimMs / 3) return;
    this.#renewal = this.#hold().finally(() => {
      this.#renewal = undefined;
    });
    await this.#renewal;
  }

  async #sendPage(): Promise<Failure | undefined> {
    const { webhook, context } = this;
    const { store, limits } = context;
    let registration: Registration;
    try {
      registration = openRegistration(store.keyring, webhook);
    } catch (error) {
      return { outcome: "INTERNAL", message: (error as Error).message };
    }
    const page = await store.tasks.events(webhook.owner, webhook.taskKey, webhook.delivered, PAGE_BYTES);
    const post = new SignedPost(webhook, registration, context.guardFor(registration.tenant), limits.timeoutMs);
    let taken = 0;
    try {
      for await (const notification of notificationsFor(page, webhook, registration, store.tasks)) {
        if (taken > 0) await this.#hold();
        const { ed25519 } = await context.keys.get();
        if (this.#stopped) return undefined;
        const failure = await post.send(notification, ed25519.privateKey);
        if (failure) {
          this.#report(registration, post.url, taken, failure);
          taken = 0;
          return this.#stopped ? undefined : failure;
        }
        taken++;
        this.#delivered = notification.seq;
        this.#failures = 0;
      }
      this.#delivered = page.at(-1)?.seq ?? this.#delivered;
      return undefined;
    } finally {
      this.#report(registration, post.url, taken);
    }
  }

  #report(registration: Registration, url: URL, taken: number, failure?: Failure): void {
    const { name, audit, alert } = this.context;
    const record = (outcome: string, count: number): AuditRecord => ({
      ts: timestamp(Date.now()),
      direction: "out",
      caller: name,
      callee: url.origin,
      method: "PushNotification",
      outcome,
      task_id: this.webhook.taskId,
      tenant: registration.tenant,
      on_behalf_of: registration.caller,
      outbound_urls: [describeUrl(url)],
      count: count > 1 ? count : undefined,
    });
    if (taken > 0) audit(record("ok", taken));
    if (failure) audit(record(failure.outcome, 1));
    if (failure?.outcome === "URL_BLOCKED") alert(blockedWebhookAlert(registration, "delivery", failure.message));
  }

  async #hold(): Promise<void> {
    this.#heldAt = performance.now();
    if (!(await this.#settle({ holdMs: this.context.limits.claimMs }))) this.stop();
  }

  #settle(next: Settlement["next"], error?: string): Promise<boolean> {
    const lastError = error ?? (this.#failures > 0 ? this.webhook.lastError : undefined);
    const settlement = { delivered: this.#delivered, failures: this.#failures, lastError, next };
    return this.context.store.webhooks.settle(this.webhook, settlement);
  }
}
