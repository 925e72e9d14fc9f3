import type { X509Certificate } from "node:crypto";
import { A2AError } from "../../protocol/errors.js";
import type { Limits } from "../limits.js";

export type ResponseHeaders = Record<string, string | string[]>;

/** One HTTP request and its response, on any runtime. The port enforces the limits on size and pace. */
export interface HttpPort {
  readonly method: string;
  /** The path and query, as they arrived. */
  readonly target: string;
  readonly remoteAddress: string | undefined;
  /** Sent with the response. */
  readonly headers: ResponseHeaders;
  header(name: string): string | undefined;
  allHeaders(): [string, string][];
  certificates(): readonly X509Certificate[];
  /** Rejects with TOO_LARGE or TIMEOUT, or with INVALID_REQUEST if the sender goes away. */
  readBody(): Promise<Uint8Array>;
  /** Calls `listener` if the caller goes away, or is dropped, before the response ends. The latest listener is kept. */
  onAbort(listener: () => void): void;
  respond(status: number, body?: string | Uint8Array): void;
  /**
   * Adds to a streamed 200 response, after `onAbort`. The first call opens it. While the reader is behind, it gives a promise that
   * resolves once the reader has caught up or is gone.
   */
  write(text: string): Promise<void> | undefined;
  end(text: string): void;
}

export function tooLarge({ requestBytes }: Limits): A2AError {
  const message = `The request is larger than the limit of ${requestBytes} bytes. Send large files as URL parts.`;
  return new A2AError("TOO_LARGE", message, { metadata: { limit: "requestBytes" } });
}

export function senderLeft(): A2AError {
  return new A2AError("INVALID_REQUEST", "The request ended before all of it had arrived");
}

/** Collects a body within the limits, and calls `fail` when it passes one. `stop` must follow in every case. */
export class BodyBuffer {
  readonly #limits: Limits;
  readonly #fail: (error: A2AError) => void;
  readonly #timer: NodeJS.Timeout;
  readonly #started = Date.now();
  #bytes: Uint8Array = EMPTY;
  #size = 0;

  constructor(limits: Limits, fail: (error: A2AError) => void) {
    this.#limits = limits;
    this.#fail = fail;
    // Node keeps the list of an unreferenced timer, and would build it anew for each request otherwise.
    this.#timer = setTimeout(() => fail(tooSlow(limits)), Math.min(limits.senderIdleMs, limits.requestMs)).unref();
  }

  add(chunk: Uint8Array): void {
    const size = this.#size + chunk.length;
    if (size > this.#limits.requestBytes) this.#fail(tooLarge(this.#limits));
    else if (this.#size === 0) this.#keep(chunk, size);
    else if (Date.now() - this.#started > this.#limits.requestMs) this.#fail(tooSlow(this.#limits));
    else {
      // One growing buffer: a list of one-byte chunks would take a hundred times the body's size.
      const room = Math.min(2 * size, this.#limits.requestBytes);
      const bytes = size > this.#bytes.length ? Buffer.concat([this.#bytes], room) : this.#bytes;
      bytes.set(chunk, this.#size);
      this.#keep(bytes, size);
    }
  }

  /** Gives what has arrived. */
  stop(): Uint8Array {
    clearTimeout(this.#timer);
    return this.#size === this.#bytes.length ? this.#bytes : this.#bytes.subarray(0, this.#size);
  }

  #keep(bytes: Uint8Array, size: number): void {
    this.#bytes = bytes;
    this.#size = size;
    this.#timer.refresh();
  }
}

export const EMPTY: Uint8Array = new Uint8Array();

export function tooSlow({ senderIdleMs, requestMs }: Limits): A2AError {
  const message = `The request came too slowly: the limits are ${senderIdleMs} ms of silence and ${requestMs} ms in all`;
  return new A2AError("TIMEOUT", message);
}
