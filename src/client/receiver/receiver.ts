import type { IncomingMessage, ServerResponse } from "node:http";
import type { Logger } from "pino";
import { RateLimiterMemory } from "rate-limiter-flexible";
import { defaultLog } from "../../audit/log.js";
import { within } from "../../net/deadline.js";
import { A2AError, isWireCode, WIRE_ERRORS } from "../../protocol/errors.js";
import { resolveLimits } from "../../protocol/limits.js";
import { TOKEN_HEADERS } from "../../protocol/webhook.js";
import { operatorUrl } from "../discovery/origins.js";
import type { TlsOptions } from "../transports/transport.js";
import { type Answer, fetchHandler, type Incoming, nodeHandler } from "./handlers.js";
import { type Inbox, type InboxOptions, OpenInbox, tokenDigest } from "./inbox.js";
import { DEFAULT_RECEIVER_LIMITS, type ReceiverLimits } from "./limits.js";
import { readNotification } from "./notification.js";
import { type Sender, SignatureCheck } from "./signature-check.js";

export interface ReceiverOptions {
  /** The public URL at which agents reach this receiver. A signature made for any other URL is refused. */
  url: string | URL;
  limits?: Partial<ReceiverLimits>;
  /** For fetching an agent's keys. */
  tls?: TlsOptions;
  log?: Logger;
  /** Allows a plain HTTP `url` beyond loopback, where tokens and results can be read on the way. */
  dangerouslyAllowHttp?: boolean;
}

export interface Receiver {
  /** Opens an inbox for one task of one agent. */
  expect(agent: Sender, options: InboxOptions): Inbox;
  /** A request listener for `node:http`, or Express middleware. It needs the body unread. */
  readonly node: (request: IncomingMessage, response: ServerResponse) => void;
  readonly fetch: (request: Request) => Promise<Response>;
}

/** Takes push notifications: each needs its inbox's token, and the agent's signature if its card declares one. */
export function createReceiver(options: ReceiverOptions): Receiver {
  const url = operatorUrl(options.url, "The receiver's URL", options.dangerouslyAllowHttp);
  const limits = resolveLimits(DEFAULT_RECEIVER_LIMITS, options.limits);
  const log = options.log ?? defaultLog();
  const signatures = new SignatureCheck(url, limits.toleranceMs, log, options.tls);
  const rate = new RateLimiterMemory({ points: limits.requestsPerSecond, duration: 1 });
  const byToken = new Map<string, OpenInbox>();

  async function take(inbox: OpenInbox, request: Incoming): Promise<void> {
    if (inbox.openRequests > limits.openRequests) throw tooMany();
    await rate.consume(inbox.config.token).catch(() => Promise.reject(tooMany()));
    const body = await within(limits.bodyMs, readBody(request, limits.bodyBytes), tooSlow);
    const seq = inbox.keys && (await signatures.verify(request.header, body, inbox.keys));
    await inbox.take({ event: readNotification(body, limits.nesting), body, seq });
  }

  async function answer(request: Incoming): Promise<Answer> {
    if (request.method !== "POST") return { status: 405, headers: { allow: "POST" } };
    const token = request.header(TOKEN_HEADERS[0]) ?? request.header(TOKEN_HEADERS[1]) ?? "";
    const inbox = byToken.get(tokenDigest(token));
    // A stranger gets no byte of its body read, and no line in the log.
    if (!inbox) return refusal(new A2AError("UNAUTHENTICATED", "The notification is refused: its token is not known"));
    inbox.openRequests++;
    try {
      await take(inbox, request);
      return { status: 204, headers: {} };
    } catch (error) {
      const refused = refusal(error);
      const level = refused.status === 500 ? "error" : refused.status === 429 ? "debug" : "warn";
      log[level]({ err: error, inbox: inbox.config.id }, "A push notification was not taken");
      return refused;
    } finally {
      inbox.openRequests--;
    }
  }

  return {
    expect: (agent, own) => new OpenInbox(url.href, signatures.keysOf(agent, own.keys), own, byToken, limits),
    node: nodeHandler(answer),
    fetch: fetchHandler(answer),
  };
}

async function readBody(request: Incoming, maxBytes: number): Promise<Buffer> {
  const tooLarge = (): A2AError => new A2AError("TOO_LARGE", `The body is larger than the limit of ${maxBytes} bytes`);
  if (Number(request.header("content-length")) > maxBytes) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of request.body()) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

function refusal(error: unknown): Answer {
  if (!(error instanceof A2AError && isWireCode(error.code))) return { status: 500, headers: {} };
  const headers: Answer["headers"] = {
    "content-type": "text/plain; charset=utf-8",
    "x-content-type-options": "nosniff",
  };
  if (error.retryAfterSeconds) headers["retry-after"] = String(error.retryAfterSeconds);
  return { status: WIRE_ERRORS[error.code].http, headers, text: error.message };
}

function tooMany(): A2AError {
  return new A2AError("RATE_LIMITED", "Too many notifications for this inbox", { retryAfterSeconds: 1 });
}

function tooSlow(): A2AError {
  return new A2AError("TIMEOUT", "The body did not arrive in time");
}
