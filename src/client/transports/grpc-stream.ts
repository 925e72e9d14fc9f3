import type { ClientReadableStream, ServiceError } from "@grpc/grpc-js";
import { A2AError } from "../../protocol/errors.js";
import { type ClientLimits, tooLarge } from "../limits.js";
import type { Attempt, IncomingEvent, IncomingStream } from "./transport.js";

interface Reader {
  event(bytes: Buffer): unknown;
  failure(error: ServiceError): A2AError;
}

/** The messages of a streaming call, read at the caller's pace. */
export class GrpcStream implements IncomingStream {
  readonly #call: ClientReadableStream<Buffer>;
  readonly #signal: AbortSignal | undefined;
  readonly #limits: ClientLimits;
  readonly #reader: Reader;
  readonly #firstEventTimer: NodeJS.Timeout;
  #bytes = 0;
  #ended = false;
  #closed = false;
  #failure: { error: unknown } | undefined;
  #wake: (() => void) | undefined;

  constructor(
    call: ClientReadableStream<Buffer>,
    { signal, timeoutMs }: Attempt,
    limits: ClientLimits,
    reader: Reader,
  ) {
    this.#call = call;
    this.#signal = signal;
    this.#limits = limits;
    this.#reader = reader;
    const late = (): void => this.#fail(new A2AError("TIMEOUT", `The agent sent no event within ${timeoutMs} ms`));
    this.#firstEventTimer = setTimeout(late, timeoutMs);
    signal?.addEventListener("abort", this);
    call.on("readable", () => this.#wake?.());
    call.on("error", (error: ServiceError) => {
      if (!this.#closed) this.#failure = { error: reader.failure(error) };
    });
    call.on("status", () => this.#end());
  }

  async next(): Promise<readonly IncomingEvent[] | undefined> {
    for (;;) {
      const events = this.#read();
      if (events.length > 0) return events;
      if (this.#failure) throw this.#failure.error;
      if (this.#ended) return undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  close(): void {
    this.#failure = undefined;
    this.#closed = true;
    this.#call.cancel();
    this.#end();
  }

  handleEvent(): void {
    this.#fail(this.#signal?.reason);
  }

  #read(): IncomingEvent[] {
    const events: IncomingEvent[] = [];
    try {
      for (let bytes = this.#call.read(); bytes && !this.#closed; bytes = this.#call.read()) {
        clearTimeout(this.#firstEventTimer);
        this.#bytes += bytes.length;
        if (this.#bytes > this.#limits.streamBytes) throw tooLarge("streamBytes", this.#limits);
        events.push({ value: this.#reader.event(bytes) });
      }
    } catch (error) {
      this.#fail(error);
    }
    return events;
  }

  #fail(error: unknown): void {
    this.close();
    this.#failure = { error };
  }

  #end(): void {
    this.#ended = true;
    clearTimeout(this.#firstEventTimer);
    this.#signal?.removeEventListener("abort", this);
    this.#wake?.();
  }
}
