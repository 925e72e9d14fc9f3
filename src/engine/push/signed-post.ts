import type { KeyObject } from "node:crypto";
import type { OutboundGuard } from "../../net/guard.js";
import { describeUrl, retryAfterSeconds } from "../../net/http.js";
import { A2AError } from "../../protocol/errors.js";
import { deliveryIdPrefix, signatureHeaders, TOKEN_HEADERS } from "../../protocol/webhook.js";
import type { Webhook } from "../../store/webhook-contract.js";
import type { Notification } from "./notifications.js";
import { configIdOf, type Registration } from "./registration.js";

/** A reply's body is read only so that its connection can be used again. */
const MAX_REPLY_BYTES = 16 * 1024;

export interface Failure {
  /** For the audit record: an error code, or `HTTP_503`. */
  outcome: string;
  message: string;
  retryAfterMs?: number;
  /** The receiver wants no more. */
  gone?: boolean;
}

/** Posts one webhook's notifications. */
export class SignedPost {
  readonly url: URL;
  readonly #idPrefix: string;
  readonly #credentials: Record<string, string> = {};

  constructor(
    webhook: Webhook,
    { url, token, authentication }: Registration,
    private readonly guard: OutboundGuard,
    private readonly timeoutMs: number,
  ) {
    this.url = new URL(url);
    this.#idPrefix = deliveryIdPrefix(this.url, webhook.taskId, configIdOf(webhook));
    if (token) for (const name of TOKEN_HEADERS) this.#credentials[name] = token;
    if (authentication?.credentials) {
      this.#credentials.authorization = `${authentication.scheme} ${authentication.credentials}`;
    }
  }

  /** Gives nothing if the receiver took the notification. */
  async send(notification: Notification, key: KeyObject): Promise<Failure | undefined> {
    const body = Buffer.from(notification.body);
    const headers = {
      ...this.#credentials,
      "content-type": notification.mediaType,
      ...signatureHeaders(this.#idPrefix + notification.seq, body, key),
    };
    try {
      const { timeoutMs } = this;
      const request = { method: "POST", headers, body, timeoutMs, maxBytes: MAX_REPLY_BYTES, statusOnly: true };
      const { status, headers: answer } = await this.guard.request(this.url, request);
      if (status >= 200 && status < 300) return undefined;
      const hint = status >= 300 && status < 400 ? ", and redirects are not followed" : "";
      return {
        outcome: `HTTP_${status}`,
        message: `${describeUrl(this.url)} answered HTTP ${status}${hint}`,
        retryAfterMs: (retryAfterSeconds(answer) ?? 0) * 1000,
        gone: status === 410,
      };
    } catch (error) {
      if (error instanceof A2AError) return { outcome: error.code, message: error.message };
      throw error;
    }
  }
}
