// The seam between the client and the bindings. A transport encodes, sends and decodes. It holds no policy:
// it never retries, never follows a redirect, and leaves the validation of results to its caller.

import type { Dialect } from "../../protocol/dialects/dialect.js";
import { A2AError } from "../../protocol/errors.js";
import type { OperationName, RequestOf, StreamingOperation, UnaryOperation } from "../../protocol/operations.js";
import type { ClientLimits } from "../limits.js";

/** By lower-case name. In gRPC these are the metadata. */
export type RequestHeaders = Record<string, string>;

/** PEM. `ca` replaces the default roots; `cert` and `key` are the client's own certificate. */
export interface TlsOptions {
  ca?: string | Buffer | (string | Buffer)[];
  cert?: string | Buffer;
  key?: string | Buffer;
}

export interface TransportOptions {
  /** The interface's URL, as the card gives it. */
  readonly url: string;
  readonly dialect: Dialect;
  readonly limits: ClientLimits;
  readonly tls?: TlsOptions | undefined;
}

export interface Attempt {
  /**
   * Every header but the binding's own (`content-type`, `accept`), in an object that the transport may add to.
   * A proof of possession is bound to the method and the URL, which has no query. gRPC gives POST and the method's URL.
   */
  headers(method: string, url: string): RequestHeaders | Promise<RequestHeaders>;
  /** Takes the headers of a 401, where a credential may find a nonce. */
  refused?(responseHeader: (name: string) => string | undefined): void;
  /** For a whole unary answer, or for a stream's first event. Past it the call fails with TIMEOUT. */
  readonly timeoutMs: number;
  /** Aborting rejects the call, or the stream's `next`, with the signal's reason. */
  readonly signal?: AbortSignal | undefined;
}

export interface IncomingEvent {
  /** What `dialect.decodeResult` gave. */
  readonly value: unknown;
  /** The SSE id. */
  readonly id?: string | undefined;
}

/** Events, pulled at the reader's pace. A reader must reach the end or an error, or call `close`. */
export interface IncomingStream {
  /**
   * The events that have arrived, at least one; undefined once the peer has closed the stream, or after `close`.
   * Events that came before a failure are given before it.
   */
  next(): Promise<readonly IncomingEvent[] | undefined>;
  close(): void;
}

/**
 * Failures are A2AErrors: the peer's own, TIMEOUT, TOO_LARGE, INVALID_AGENT_RESPONSE, or `connectionFailed`.
 * A stream's refusal may come from `stream` or from the first `next`.
 */
export interface Transport {
  /** Resolves to what `dialect.decodeResult` gave. */
  unary<Name extends UnaryOperation>(operation: Name, request: RequestOf<Name>, attempt: Attempt): Promise<unknown>;
  stream<Name extends StreamingOperation>(
    operation: Name,
    request: RequestOf<Name>,
    attempt: Attempt,
  ): Promise<IncomingStream>;
  /** Frees the connections. An idle transport never keeps the process alive. */
  close(): void;
}

const unsent = new WeakSet<object>();

/** `sent` is false only when it is certain that no byte of the request left, which makes any retry safe. */
export function connectionFailed(url: string, cause: Error, sent: boolean): A2AError {
  const reason = cause.message || (cause as NodeJS.ErrnoException).code;
  const message = sent ? `The connection to ${url} broke: ${reason}` : `Cannot connect to ${url}: ${reason}`;
  const error = new A2AError("CONNECTION_FAILED", message, { cause });
  if (!sent) unsent.add(error);
  return error;
}

const BEFORE_CONNECTING = new Set<unknown>(["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"]);

export function wasNeverSent(error: A2AError): boolean {
  return unsent.has(error) || BEFORE_CONNECTING.has((error.cause as NodeJS.ErrnoException | undefined)?.code);
}

export function notInDialect(operation: OperationName, { version }: Dialect): A2AError {
  return new A2AError(
    "UNSUPPORTED_OPERATION",
    `The agent speaks A2A ${version}, where this binding has no ${operation}`,
  );
}
