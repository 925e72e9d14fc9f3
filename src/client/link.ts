import { type Traced, traceOutbound } from "../audit/tracing.js";
import { describeUrl } from "../net/http.js";
import type { AgentCard } from "../protocol/card-types.js";
import { A2AError, hasCode } from "../protocol/errors.js";
import { DEDUPLICATION_EXTENSION, declares, RESUME_EXTENSION } from "../protocol/extensions.js";
import { INTEGRITY_EXTENSION, NONCE_HEADER, RECEIPTED } from "../protocol/integrity.js";
import { MAX_MS } from "../protocol/limits.js";
import {
  type OperationName,
  parseRequest,
  parseResult,
  type RequestOf,
  type ResultOf,
  type StreamingOperation,
  type UnaryOperation,
} from "../protocol/operations.js";
import type { StreamResponse, Task } from "../protocol/types.js";
import { AnswerCheck } from "./answer-check.js";
import { addHeaders, CredentialAttempt } from "./attempt.js";
import type { CardWatch } from "./card-watch.js";
import { type CheckedEvent, CheckedStream } from "./checked-stream.js";
import type { Presenter } from "./credentials/credential.js";
import type { ClientLimits } from "./limits.js";
import type { CallOptions, ConnectOptions } from "./options.js";
import { outboundRecord } from "./outbound-record.js";
import type { PeerKeys } from "./peer-keys.js";
import type { Evidence } from "./receipt.js";
import { isSafeToRetry, isTransient, pause, retryDelayMs } from "./retry.js";
import { explainMismatch, isVersionMismatch, type Route, type Routes } from "./route.js";
import type { RequestHeaders, Transport } from "./transports/transport.js";

export interface LinkParts {
  /** The agent, as the operator named it. */
  url: string;
  card: AgentCard;
  routes: Routes;
  presenter: Presenter;
  /** Set when receipts are required. */
  keys: PeerKeys | undefined;
  limits: ClientLimits;
  watch?: CardWatch;
  options: ConnectOptions;
}

/** `event` is the answer as an event, for the operations that answer with a task or a message. */
export interface Answer<Result> {
  result: Result;
  event?: StreamResponse | undefined;
  evidence?: Evidence | undefined;
}

export interface OpenedStream {
  stream: CheckedStream;
  first: CheckedEvent[];
}

type Exchange<Name extends OperationName, Result> = (
  transport: Transport,
  request: RequestOf<Name>,
  attempt: CredentialAttempt,
  check: AnswerCheck | undefined,
) => Promise<Answer<Result>>;

/** The one way that every request takes: validate, ask the watch, present the credential, send, retry if safe, check, record. */
export class Link {
  readonly deduplicates: boolean;
  readonly resumes: boolean;
  readonly #headers: RequestHeaders;

  constructor(readonly parts: LinkParts) {
    this.deduplicates = declares(parts.card, DEDUPLICATION_EXTENSION) && this.route.dialect.version !== "0.1";
    this.resumes = declares(parts.card, RESUME_EXTENSION);
    this.#headers = addHeaders({}, parts.options.headers);
  }

  get route(): Route {
    return this.parts.routes.current;
  }

  unary<Name extends UnaryOperation>(
    operation: Name,
    params: RequestOf<Name>,
    options: CallOptions,
    timeoutMs: number,
  ): Promise<Answer<ResultOf<Name>>> {
    return this.#request(operation, params, options, timeoutMs, async (transport, request, attempt, check) => {
      const result = parseResult(operation, await transport.unary(operation, request, attempt));
      if (!RECEIPTED.has(operation)) return { result };
      const event = operation === "SendMessage" ? (result as StreamResponse) : { task: result as Task };
      if ("id" in request && "task" in event && event.task.id !== request.id) {
        throw new A2AError("STREAM_VIOLATION", `The agent answered ${operation} for ${request.id} with another task`);
      }
      return { result, event, evidence: check && (await check.accept(event)) };
    });
  }

  /** Resolves with the first events, so that a refusal is handled like any other. */
  async stream<Name extends StreamingOperation>(
    operation: Name,
    params: RequestOf<Name>,
    options: CallOptions,
    timeoutMs: number,
  ): Promise<OpenedStream> {
    const open: Exchange<Name, OpenedStream> = async (transport, request, attempt, check) => {
      const stream = new CheckedStream(operation, await transport.stream(operation, request, attempt), attempt, check);
      const first = await stream.next();
      if (!first) throw new A2AError("CONNECTION_FAILED", "The agent closed the stream before its first event");
      return { result: { stream, first }, event: first[0]?.event };
    };
    return (await this.#request(operation, params, options, timeoutMs, open)).result;
  }

  async #request<Name extends OperationName, Result>(
    operation: Name,
    params: RequestOf<Name>,
    options: CallOptions,
    timeoutMs: number,
    exchange: Exchange<Name, Result>,
  ): Promise<Answer<Result>> {
    const { card, keys, limits, presenter, routes, watch } = this.parts;
    const tenant = this.parts.options.tenant ?? this.route.endpoint.tenant;
    const request = parseRequest(operation, tenant ? { tenant, ...params } : params);
    const deadline = Date.now() + Math.min(timeoutMs, MAX_MS);
    try {
      const admitting = watch?.admit(operation, request, deadline, options.signal);
      if (admitting) await admitting;
    } catch (error) {
      this.#record(operation, request, undefined, undefined, error);
      throw error;
    }
    for (let failures = 0, renewed = false; ;) {
      const route = this.route;
      const trace = traceOutbound(options.trace);
      const signs = keys && route.dialect.version === "1.0" && RECEIPTED.has(operation);
      const check = signs ? new AnswerCheck(keys, card.name, operation, request as Evidence["request"]) : undefined;
      const headers = this.#headersFor(route, options, trace, check);
      const attempt = new CredentialAttempt(presenter, headers, Math.max(deadline - Date.now(), 1), options.signal);
      try {
        const answer = await exchange(route.transport, request, attempt, check);
        if ("message" in request) routes.confirm();
        this.#record(operation, request, trace, answer.event);
        return answer;
      } catch (error) {
        this.#record(operation, request, trace, undefined, error);
        if (hasCode(error, "UNAUTHENTICATED") && !renewed && attempt.renew(error)) {
          renewed = true;
          continue;
        }
        const mismatch = isVersionMismatch(error);
        if (mismatch && "message" in request && routes.leave(route)) continue;
        if (mismatch) throw explainMismatch(error, operation, route);
        if (!isTransient(error) || !isSafeToRetry(operation, error, this.deduplicates)) throw error;
        const waitMs = retryDelayMs(failures, error);
        if (++failures >= limits.attempts || waitMs > limits.retryWaitMs || Date.now() + waitMs >= deadline)
          throw error;
        await pause(waitMs, options.signal);
      }
    }
  }

  #headersFor({ dialect }: Route, options: CallOptions, trace?: Traced, check?: AnswerCheck): RequestHeaders {
    const headers: RequestHeaders = { ...this.#headers, ...trace?.context };
    if (options.headers) addHeaders(headers, options.headers);
    if (dialect.version !== "0.1") headers["a2a-version"] = dialect.version;
    const name = dialect.version === "1.0" ? "a2a-extensions" : "x-a2a-extensions";
    const chosen = [...(this.parts.options.extensions ?? []), ...(options.extensions ?? [])];
    if (chosen.length > 0) addHeaders(headers, { [name]: chosen.join(",") });
    if (check) headers[name] = headers[name] ? `${headers[name]},${INTEGRITY_EXTENSION}` : INTEGRITY_EXTENSION;
    if (check?.nonce) headers[NONCE_HEADER] = check.nonce;
    return headers;
  }

  #record(operation: OperationName, request: object, trace?: Traced, first?: StreamResponse, error?: unknown): void {
    const { presenter, options } = this.parts;
    const { audit } = options;
    if (!audit && !trace?.span) return;
    const callee = describeUrl(new URL(this.route.endpoint.url));
    const record = outboundRecord({ callee, operation, request, schemes: presenter.schemes, trace }, first, error);
    audit?.(record);
  }
}
