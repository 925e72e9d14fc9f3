import type { KeyObject } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { describeUrl, httpRequest } from "../net/http.js";
import { A2AError, badConfiguration } from "../protocol/errors.js";
import { isLoopbackHost } from "../protocol/loopback.js";
import { audiencePrefix, signatureHeaders } from "../protocol/webhook.js";
import type { AlertRecord } from "./alert.js";

export interface AlertWebhookOptions {
  url: string;
  /** For a receiver that wants a credential as well as the signature. */
  headers?: Record<string, string>;
  /** Sends alerts in the clear to a host that is not loopback. */
  dangerouslyAllowHttp?: boolean;
}

/** The wait before each attempt after the first. */
const RETRY_MS = [500, 2000, 10_000, 60_000, 300_000];
const TIMEOUT_MS = 5000;

/** Posts each alert to the operator's URL, signed as a push notification is. */
export class AlertWebhook {
  readonly #url: URL;
  readonly #closing = new AbortController();
  readonly #deliveries = new Set<Promise<void>>();

  constructor(
    private readonly options: AlertWebhookOptions,
    private readonly key: () => Promise<KeyObject>,
  ) {
    const url = URL.parse(options.url);
    const plainAllowed = url?.protocol === "http:" && (isLoopbackHost(url.hostname) || options.dangerouslyAllowHttp);
    if (!url || !(url.protocol === "https:" || plainAllowed) || url.username || url.password) {
      throw badConfiguration(
        "alerts.webhook.url must be an https URL with no user name or password. Put a credential in " +
          "alerts.webhook.headers. Plain HTTP beyond loopback takes alerts.webhook.dangerouslyAllowHttp.",
      );
    }
    this.#url = url;
  }

  /** Rejects once the last attempt has failed. */
  send(alert: AlertRecord): Promise<void> {
    const delivery = this.#deliver(alert).finally(() => this.#deliveries.delete(delivery));
    this.#deliveries.add(delivery);
    return delivery;
  }

  /** Gives each undelivered alert one last attempt. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#deliveries);
  }

  async #deliver(alert: AlertRecord): Promise<void> {
    const { signal } = this.#closing;
    for (const waitMs of RETRY_MS) {
      try {
        return await this.#post(alert);
      } catch (error) {
        if (signal.aborted) throw error;
      }
      // A signal of its own keeps many waiting alerts from piling listeners on one.
      await sleep(waitMs, undefined, { signal: AbortSignal.any([signal]), ref: false }).catch(() => {});
    }
    return this.#post(alert);
  }

  async #post(alert: AlertRecord): Promise<void> {
    const body = Buffer.from(JSON.stringify(alert));
    const signature = signatureHeaders(audiencePrefix(this.#url) + alert.id, body, await this.key());
    const headers = { ...this.options.headers, "content-type": "application/json", ...signature };
    const request = { method: "POST", headers, body, timeoutMs: TIMEOUT_MS, statusOnly: true };
    const { status } = await httpRequest(this.#url, request);
    if (status < 200 || status > 299) {
      throw new A2AError("CONNECTION_FAILED", `${describeUrl(this.#url)} answered HTTP ${status} to alert ${alert.id}`);
    }
  }
}
