import { randomUUID } from "node:crypto";
import {
  bodyOf,
  hasReceipt,
  RECEIPT_KEY,
  type Receipt,
  SEQUENCE_KEY,
  standingOf,
  unmark,
} from "../protocol/integrity.js";
import { EventDigest, requestDigest } from "../protocol/integrity-digest.js";
import { isObject } from "../protocol/proto-json.js";
import type { StreamResponse } from "../protocol/types.js";
import type { PeerKeys } from "./peer-keys.js";
import { badReceipt, checkClaims, type Evidence } from "./receipt.js";

/** The client's half of the stream-integrity extension, for the answer to one request. */
export class AnswerCheck {
  /** A message has an id of its own, so only the other requests need a nonce. */
  readonly nonce: string | undefined;
  readonly #keys: PeerKeys;
  readonly #agent: string;
  readonly #operation: string;
  readonly #request: Evidence["request"];
  readonly #requestDigest: string;
  readonly #digest = new EventDigest();
  readonly #events: Evidence["events"] = [];

  constructor(keys: PeerKeys, agent: string, operation: string, request: Evidence["request"]) {
    this.nonce = "message" in request ? undefined : randomUUID();
    this.#keys = keys;
    this.#agent = agent;
    this.#operation = operation;
    this.#request = withoutSecrets(request);
    this.#requestDigest = requestDigest(operation, request);
  }

  /**
   * Takes the extension's metadata out of an event. Gives the evidence when a receipt is due, and that must be awaited
   * before the next event. Throws or rejects with STREAM_VIOLATION.
   */
  accept(event: StreamResponse): Promise<Evidence> | undefined {
    const body = bodyOf(event);
    const marks = body.metadata;
    unmark(body);
    this.#events.push(this.#digest.add(event) ?? event);
    const { count } = this.#digest;
    if ((marks?.[SEQUENCE_KEY] ?? count) !== count) {
      throw badReceipt(`an event is missing, repeated or out of order among the first ${count}`);
    }
    return hasReceipt(event, count) ? this.#verify(event, marks?.[RECEIPT_KEY]) : undefined;
  }

  async #verify(event: StreamResponse, receipt: unknown): Promise<Evidence> {
    if (!isReceipt(receipt)) throw badReceipt("the card promises a receipt, and none came");
    const claims = checkClaims(receipt, await this.#keys.read(receipt.jws), this.#requestDigest, this.#digest);
    const { task, state } = standingOf(event);
    if (claims.nonce !== this.nonce) throw badReceipt("the receipt is for an earlier request");
    if (claims.agent !== this.#agent) throw badReceipt("the receipt is from another agent");
    if (claims.task !== task || claims.state !== state) throw badReceipt("the receipt names another task or state");
    return { receipt, operation: this.#operation, request: this.#request, events: [...this.#events] };
  }
}

/** Evidence is kept and shown, and a receipt covers no more of a webhook than its URL. */
function withoutSecrets(request: Evidence["request"]): Evidence["request"] {
  if (!("message" in request) || !request.configuration?.taskPushNotificationConfig) return request;
  const { url } = request.configuration.taskPushNotificationConfig;
  return { ...request, configuration: { ...request.configuration, taskPushNotificationConfig: { url } } };
}

function isReceipt(value: unknown): value is Receipt {
  return isObject(value) && typeof value.claims === "string" && typeof value.jws === "string";
}
