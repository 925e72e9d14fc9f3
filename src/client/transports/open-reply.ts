import type { Dispatcher } from "undici";
import { connectionFailed, describeUrl, type ResponseHeaders } from "../../net/http.js";
import { A2AError } from "../../protocol/errors.js";

/** With this much unread, the socket is no longer read. */
const HIGH_WATER_BYTES = 256 * 1024;

/** An HTTP reply that is read while it arrives, at the reader's pace. */
export class OpenReply implements Dispatcher.DispatchHandler {
  /** Both are set once `read` has returned. */
  status = 0;
  headers: ResponseHeaders = {};
  readonly #url: URL;
  readonly #signal: AbortSignal | undefined;
  #controller: Dispatcher.DispatchController | undefined;
  #chunks: Buffer[] = [];
  #unread = 0;
  #ended = false;
  #failure: { error: unknown } | undefined;
  #wake: (() => void) | undefined;

  constructor(url: URL, signal: AbortSignal | undefined) {
    signal?.throwIfAborted();
    this.#url = url;
    this.#signal = signal;
    signal?.addEventListener("abort", this);
  }

  /** The bytes that have arrived, or undefined at the end. Rejects with TIMEOUT if none come within `waitMs`. */
  async read(waitMs: number): Promise<Buffer | undefined> {
    if (this.#unread === 0 && !this.#ended) {
      const timer = setTimeout(() => {
        this.#abort(new A2AError("TIMEOUT", `${describeUrl(this.#url)} sent nothing for ${Math.round(waitMs)} ms`));
      }, waitMs);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      clearTimeout(timer);
    }
    if (this.#unread === 0) {
      if (this.#failure) throw this.#failure.error;
      return undefined;
    }
    const bytes = Buffer.concat(this.#chunks);
    this.#chunks = [];
    this.#unread = 0;
    if (!this.#ended) this.#controller?.resume();
    return bytes;
  }

  close(): void {
    this.#chunks = [];
    this.#unread = 0;
    if (this.#ended) return;
    this.#end();
    this.#hangUp();
  }

  handleEvent(): void {
    this.#abort(this.#signal?.reason);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#ended) this.#hangUp();
  }

  onResponseStart(_controller: Dispatcher.DispatchController, status: number, headers: ResponseHeaders): void {
    this.status = status;
    this.headers = headers;
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (this.#ended || chunk.length === 0) return;
    this.#chunks.push(chunk);
    this.#unread += chunk.length;
    if (this.#unread >= HIGH_WATER_BYTES) controller.pause();
    this.#wake?.();
  }

  onResponseEnd(): void {
    this.#end();
  }

  onResponseError(_controller: Dispatcher.DispatchController, error: Error): void {
    if (!this.#ended) this.#failure = { error: connectionFailed(this.#url, error) };
    this.#end();
  }

  #abort(error: unknown): void {
    this.#failure = { error };
    this.close();
  }

  #hangUp(): void {
    this.#controller?.abort(new Error("the stream is no longer wanted"));
  }

  #end(): void {
    this.#ended = true;
    this.#signal?.removeEventListener("abort", this);
    this.#wake?.();
  }
}
