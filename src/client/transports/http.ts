import type { Dispatcher } from "undici";
import {
  describeUrl,
  type HttpResponse,
  httpRequest,
  type ResponseHeaders,
  retryAfterSeconds,
} from "../../net/http.js";
import { parseJson } from "../../net/json.js";
import { A2AError, hasCode } from "../../protocol/errors.js";
import type { OperationName, RequestOf, StreamingOperation, UnaryOperation } from "../../protocol/operations.js";
import { fromWireError } from "../../protocol/wire-errors.js";
import { tooLarge } from "../limits.js";
import { checkValues } from "./answer-values.js";
import { type Framed, type Framing, jsonRpcFraming, restFraming } from "./framing.js";
import { OpenReply } from "./open-reply.js";
import { SseStream } from "./sse-stream.js";
import type { Attempt, IncomingStream, RequestHeaders, Transport, TransportOptions } from "./transport.js";

/** JSON-RPC and REST. The dispatcher holds the connections, and belongs to whoever made it. */
export class HttpTransport implements Transport {
  readonly #options: TransportOptions;
  readonly #dispatcher: Dispatcher;
  readonly #frame: Framing;

  constructor(binding: "JSONRPC" | "HTTP+JSON", options: TransportOptions, dispatcher: Dispatcher) {
    this.#options = options;
    this.#dispatcher = dispatcher;
    this.#frame = (binding === "JSONRPC" ? jsonRpcFraming : restFraming)(new URL(options.url), options.dialect);
  }

  async unary<Name extends UnaryOperation>(
    operation: Name,
    request: RequestOf<Name>,
    attempt: Attempt,
  ): Promise<unknown> {
    const framed = this.#frame(operation, request);
    const { method, url, target, body } = framed;
    const pending = attempt.headers(method, target);
    const response = await httpRequest(url, {
      method,
      headers: withTypes(pending instanceof Promise ? await pending : pending, framed, "application/json"),
      body,
      timeoutMs: attempt.timeoutMs,
      maxBytes: this.#options.limits.responseBytes,
      signal: attempt.signal,
      dispatcher: this.#dispatcher,
    });
    return this.#read(operation, framed, response, attempt);
  }

  async stream<Name extends StreamingOperation>(
    operation: Name,
    request: RequestOf<Name>,
    attempt: Attempt,
  ): Promise<IncomingStream> {
    const framed = this.#frame(operation, request);
    const { method, url, target, body } = framed;
    const { limits } = this.#options;
    const headers = withTypes(await attempt.headers(method, target), framed, "text/event-stream");
    const deadline = Date.now() + attempt.timeoutMs;
    const reply = new OpenReply(url, attempt.signal);
    const path = url.pathname + url.search;
    this.#dispatcher.dispatch(
      { origin: url.origin, path, method, headers, body, headersTimeout: 0, bodyTimeout: 0 },
      reply,
    );
    const first = await reply.read(attempt.timeoutMs);
    if (reply.status === 200 && mediaType(reply.headers) === "text/event-stream") {
      return new SseStream(reply, first, deadline, (data) => this.#decode(operation, framed, data), limits);
    }
    // A refusal, or an agent that answers in one piece.
    const response = await this.#whole(reply, first, deadline);
    const batches = [[{ value: this.#read(operation, framed, response, attempt) }]];
    return { next: async () => batches.pop(), close: () => batches.pop() };
  }

  close(): void {}

  async #whole(reply: OpenReply, first: Buffer | undefined, deadline: number): Promise<HttpResponse> {
    const { limits } = this.#options;
    const chunks: Buffer[] = [];
    try {
      if (reply.status === 200 && !/[/+]json$/.test(mediaType(reply.headers))) {
        const message = `The agent answered a streaming call with ${mediaType(reply.headers)}, not text/event-stream`;
        throw new A2AError("INVALID_AGENT_RESPONSE", message);
      }
      for (let chunk = first, size = 0; chunk; chunk = await reply.read(Math.max(deadline - Date.now(), 1))) {
        size += chunk.length;
        if (size > limits.responseBytes) throw tooLarge("responseBytes", limits);
        chunks.push(chunk);
      }
    } finally {
      reply.close();
    }
    return { status: reply.status, headers: reply.headers, body: Buffer.concat(chunks) };
  }

  #read(operation: OperationName, framed: Framed, response: HttpResponse, attempt: Attempt): unknown {
    const { status, headers, body } = response;
    if (status < 300) return this.#decode(operation, framed, body.length > 0 ? body : "{}", headers);
    if (status < 400) {
      const message = `${describeUrl(framed.url)} answered with a redirect (HTTP ${status}), which is never followed`;
      throw new A2AError("INVALID_AGENT_RESPONSE", `${message}. The card must name the endpoint itself`);
    }
    if (status === 401) attempt.refused?.((name) => headers[name]?.toString());
    const challenges = headers["www-authenticate"];
    const wait = retryAfterSeconds(headers);
    let json: unknown;
    try {
      json = this.#parse(body);
    } catch {
      // A proxy's error page says no more than its status.
    }
    throw fromWireError(json, status, {
      ...(challenges && { challenges: [challenges].flat() }),
      ...(wait !== undefined && { retryAfterSeconds: wait }),
    });
  }

  #parse(data: string | Buffer): unknown {
    const { limits } = this.#options;
    return parseJson(data, limits.nesting, (_, values) => checkValues(values, limits));
  }

  #decode(operation: OperationName, framed: Framed, data: string | Buffer, headers?: ResponseHeaders): unknown {
    const { dialect } = this.#options;
    let json: unknown;
    try {
      json = this.#parse(data);
    } catch (cause) {
      if (hasCode(cause, "TOO_LARGE")) throw cause;
      const what = headers ? `answer (${mediaType(headers)})` : "event";
      const message = `The agent's ${what} cannot be read. ${(cause as Error).message}`;
      throw new A2AError("INVALID_AGENT_RESPONSE", message, { cause });
    }
    return dialect.decodeResult(operation, framed.unwrap(json));
  }
}

function withTypes(headers: RequestHeaders, { body }: Framed, accept: string): RequestHeaders {
  headers.accept = accept;
  if (body !== undefined) headers["content-type"] = "application/json";
  return headers;
}

function mediaType(headers: ResponseHeaders): string {
  return /^[\w.+-]{1,64}\/[\w.+-]{1,64}/.exec(String(headers["content-type"]))?.[0].toLowerCase() ?? "no content type";
}
