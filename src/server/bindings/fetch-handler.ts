import type { X509Certificate } from "node:crypto";
import type { Site } from "../exchange.js";
import type { Limits } from "../limits.js";
import { HttpCore } from "./http-core.js";
import { BodyBuffer, EMPTY, type HttpPort, type ResponseHeaders, senderLeft, tooLarge } from "./http-port.js";

/** A reader shows that it is alive by taking one piece. */
const PIECE_BYTES = 64 * 1024;

/** What a runtime knows of the connection, which a Request does not carry. */
export interface Connection {
  remoteAddress?: string;
  certificates?: readonly X509Certificate[];
}

export class FetchPort implements HttpPort {
  readonly headers: ResponseHeaders = {};
  readonly method: string;
  readonly target: string;
  readonly remoteAddress: string | undefined;
  readonly response: Promise<Response>;
  readonly #request: Request;
  readonly #limits: Limits;
  readonly #certificates: readonly X509Certificate[];
  #resolve!: (response: Response) => void;
  #body: ReadableStreamDefaultController<Uint8Array> | undefined;
  #onAbort: (() => void) | undefined;
  #caughtUp: (() => void) | undefined;
  #stallTimer: NodeJS.Timeout | undefined;
  #gone = false;

  constructor(request: Request, limits: Limits, connection: Connection = {}) {
    this.#request = request;
    this.#limits = limits;
    this.#certificates = connection.certificates ?? [];
    this.remoteAddress = connection.remoteAddress;
    this.method = request.method;
    const { pathname, search } = new URL(request.url);
    this.target = pathname + search;
    this.response = new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  header(name: string): string | undefined {
    return this.#request.headers.get(name) ?? undefined;
  }

  allHeaders(): [string, string][] {
    return [...this.#request.headers];
  }

  certificates(): readonly X509Certificate[] {
    return this.#certificates;
  }

  async readBody(): Promise<Uint8Array> {
    if (Number(this.header("content-length")) > this.#limits.requestBytes) throw tooLarge(this.#limits);
    const reader = this.#request.body?.getReader();
    if (!reader) return EMPTY;
    let failure: Error | undefined;
    const body = new BodyBuffer(this.#limits, (error) => {
      failure = error;
      // Fails the pending read. Cancelling would close the connection before the refusal is sent.
      reader.releaseLock();
    });
    try {
      for (let read = await reader.read(); !read.done; read = await reader.read()) body.add(read.value);
    } catch {
      failure ??= senderLeft();
    }
    const bytes = body.stop();
    if (failure) throw failure;
    return bytes;
  }

  onAbort(listener: () => void): void {
    const { signal } = this.#request;
    if (!this.#onAbort) signal.addEventListener("abort", () => this.#drop(() => this.#body?.close()), { once: true });
    this.#onAbort = listener;
    if (signal.aborted || this.#gone) listener();
  }

  respond(status: number, body?: string | Uint8Array): void {
    this.#gone = true;
    this.#send(status, this.method === "HEAD" ? undefined : body);
  }

  write(text: string): Promise<void> | undefined {
    if (this.#gone) return undefined;
    const body = this.#body ?? this.#open();
    const bytes = Buffer.from(text);
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) body.enqueue(bytes.subarray(at, at + PIECE_BYTES));
    if ((body.desiredSize ?? 0) > 0) return undefined;
    this.#watch(body.desiredSize);
    return new Promise((resolve) => {
      this.#caughtUp = resolve;
    });
  }

  end(text: string): void {
    if (this.#gone) return;
    void this.write(text);
    this.#gone = true;
    this.#release();
    this.#body?.close();
  }

  #open(): ReadableStreamDefaultController<Uint8Array> {
    const stream = new ReadableStream<Uint8Array>(
      {
        start: (controller) => {
          this.#body = controller;
        },
        pull: () => this.#release(),
        cancel: () => this.#drop(),
      },
      new ByteLengthQueuingStrategy({ highWaterMark: PIECE_BYTES }),
    );
    this.#send(200, stream);
    return this.#body as ReadableStreamDefaultController<Uint8Array>;
  }

  #send(status: number, body: string | Uint8Array | ReadableStream | undefined): void {
    const headers = Object.entries(this.headers).flatMap(([name, value]) =>
      [value].flat().map((one): [string, string] => [name, one]),
    );
    this.#resolve(new Response(body, { status, headers }));
  }

  #watch(room: number | null | undefined): void {
    clearTimeout(this.#stallTimer);
    this.#stallTimer = setTimeout(() => {
      if (this.#body?.desiredSize === room) this.#drop(() => this.#body?.error(new Error("The reader stalled")));
      else this.#watch(this.#body?.desiredSize);
    }, this.#limits.stalledStreamMs);
  }

  #release(): void {
    clearTimeout(this.#stallTimer);
    this.#caughtUp?.();
  }

  #drop(endBody?: () => void): void {
    if (this.#gone) return;
    this.#gone = true;
    endBody?.();
    // A runtime waits for a response even when nobody is left to read it.
    if (!this.#body) this.#send(408, undefined);
    this.#release();
    this.#onAbort?.();
  }
}

/** A handler for any runtime that speaks Request and Response. It answers every request. */
export function fetchHandler(site: Site): (request: Request, connection?: Connection) => Promise<Response> {
  const core = new HttpCore(site);
  return (request, connection) => {
    const port = new FetchPort(request, site.limits, connection);
    core.serve(port);
    return port.response;
  };
}
