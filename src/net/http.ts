import type { Agent, Dispatcher } from "undici";
import { A2AError } from "../protocol/errors.js";

export type ResponseHeaders = Record<string, string | string[] | undefined>;

export interface HttpOptions {
  /** GET by default. */
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** For the whole exchange, from connecting to the last byte. 10 seconds by default. */
  timeoutMs?: number;
  /** The largest reply body. 1 MiB by default. */
  maxBytes?: number;
  /** For a reply whose body does not matter: past `maxBytes`, hang up and give the status with an empty body. */
  statusOnly?: boolean;
  /** Aborting rejects with the signal's reason. */
  signal?: AbortSignal;
  /** For a client certificate, a private CA or a proxy. */
  dispatcher?: Dispatcher;
}

export interface HttpResponse {
  status: number;
  /** Names are in lower case. */
  headers: ResponseHeaders;
  body: Buffer;
}

const DEFAULT_TIMEOUT_MS = 10_000;
const DEFAULT_MAX_BYTES = 1024 * 1024;

let shared: Dispatcher | undefined;

/** undici is slow to import, and many programs never make a request. */
export function loadUndici(): Promise<typeof import("undici")> {
  return import("undici");
}

/** HTTP/1.1 only. Over HTTP/2, a peer's limit on open streams would let long tasks hold up every other call. */
export async function newDispatcher(connect?: Agent.Options["connect"]): Promise<Dispatcher> {
  return new (await loadUndici()).Agent({ connect, allowH2: false });
}

/** Not undici's global dispatcher, which other code in the process may have made follow redirects or use a proxy. */
export async function defaultDispatcher(): Promise<Dispatcher> {
  if (shared) return shared;
  const made = await newDispatcher();
  shared ??= made;
  return shared;
}

/**
 * One request to a URL that the operator wrote; another party's URL goes through `OutboundGuard`. Every status is a
 * result, and a redirect is not followed. Throws CONNECTION_FAILED, TIMEOUT or TOO_LARGE.
 */
export async function httpRequest(target: string | URL, options: HttpOptions = {}): Promise<HttpResponse> {
  const url = typeof target === "string" ? new URL(target) : target;
  const dispatcher = options.dispatcher ?? shared ?? (await defaultDispatcher());
  options.signal?.throwIfAborted();
  const { method = "GET", headers, body } = options;
  // undici's own timers are off, since the reply has one deadline for everything.
  const request = { origin: url.origin, path: url.pathname + url.search, method, headers, body, ...NO_TIMERS };
  return new Promise((resolve, reject) =>
    dispatcher.dispatch(request, new BoundedReply(url, options, resolve, reject)),
  );
}

const NO_TIMERS = { headersTimeout: 0, bodyTimeout: 0 };

/** A URL as it may appear in a message or a log: a query or user name can hold a secret. */
export function describeUrl(url: URL): string {
  return url.origin + url.pathname;
}

/** Reads `Retry-After`, which is a number of seconds or a date (RFC 9110 10.2.3). */
export function retryAfterSeconds(headers: ResponseHeaders): number | undefined {
  const value = String(headers["retry-after"]);
  const seconds = /^\d+$/.test(value) ? Number(value) : (Date.parse(value) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}

const CAUSES: Record<string, string> = {
  ECONNREFUSED: "the connection was refused",
  ECONNRESET: "the connection was reset",
  ENOTFOUND: "the name does not resolve",
  EAI_AGAIN: "the name could not be looked up",
  UND_ERR_SOCKET: "the connection was closed early",
  UND_ERR_CONNECT_TIMEOUT: "connecting timed out",
};

/** Turns a failure of the network or of undici into CONNECTION_FAILED. The original is its `cause`. */
export function connectionFailed(url: URL, error: unknown): A2AError {
  if (error instanceof A2AError) return error;
  const { code = "", message } = error as NodeJS.ErrnoException;
  const reason = CAUSES[code] ?? (message || code);
  return new A2AError("CONNECTION_FAILED", `The request to ${describeUrl(url)} failed: ${reason}`, { cause: error });
}

class BoundedReply implements Dispatcher.DispatchHandler {
  private readonly timer: NodeJS.Timeout;
  private readonly chunks: Buffer[] = [];
  private controller?: Dispatcher.DispatchController;
  private status = 0;
  private headers: ResponseHeaders = {};
  private size = 0;
  private ended = false;

  constructor(
    private readonly url: URL,
    private readonly options: HttpOptions,
    private readonly resolve: (response: HttpResponse) => void,
    private readonly reject: (error: unknown) => void,
  ) {
    const { timeoutMs = DEFAULT_TIMEOUT_MS, signal } = options;
    this.timer = setTimeout(() => {
      this.fail(new A2AError("TIMEOUT", `${describeUrl(url)} did not answer within ${timeoutMs} ms`));
    }, timeoutMs);
    signal?.addEventListener("abort", this);
  }

  handleEvent(): void {
    this.fail(this.options.signal?.reason);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    // A request that was given up while it waited for its connection is never sent.
    if (this.ended) this.hangUp();
  }

  onResponseStart(_controller: Dispatcher.DispatchController, status: number, headers: ResponseHeaders): void {
    this.status = status;
    this.headers = headers;
  }

  onResponseData(_controller: Dispatcher.DispatchController, chunk: Buffer): void {
    const { maxBytes = DEFAULT_MAX_BYTES, statusOnly } = this.options;
    this.size += chunk.length;
    if (this.size <= maxBytes) {
      if (!statusOnly) this.chunks.push(chunk);
    } else if (statusOnly) {
      this.onResponseEnd();
      this.hangUp();
    } else {
      const message = `The reply from ${describeUrl(this.url)} is larger than the limit of ${maxBytes} bytes`;
      this.fail(new A2AError("TOO_LARGE", message));
    }
  }

  onResponseEnd(): void {
    this.end();
    this.resolve({ status: this.status, headers: this.headers, body: Buffer.concat(this.chunks) });
  }

  onResponseError(_controller: Dispatcher.DispatchController, error: Error): void {
    this.end();
    this.reject(connectionFailed(this.url, error));
  }

  private fail(error: unknown): void {
    this.end();
    this.reject(error);
    this.hangUp();
  }

  private hangUp(): void {
    this.controller?.abort(new Error("the reply is no longer wanted"));
  }

  private end(): void {
    this.ended = true;
    clearTimeout(this.timer);
    this.options.signal?.removeEventListener("abort", this);
  }
}
