import { createParser, type EventSourceMessage, type EventSourceParser } from "eventsource-parser";
import { A2AError } from "../../protocol/errors.js";
import { type ClientLimits, tooLarge } from "../limits.js";
import type { OpenReply } from "./open-reply.js";
import type { IncomingEvent, IncomingStream } from "./transport.js";

/** Server-sent events, from a reply whose first bytes were read. An event that is cut short is never given. */
export class SseStream implements IncomingStream {
  readonly #reply: OpenReply;
  readonly #decode: (data: string) => unknown;
  readonly #limits: ClientLimits;
  readonly #parser: EventSourceParser;
  readonly #utf8 = new TextDecoder("utf-8", { fatal: true });
  /** Until the first event, heartbeats do not extend the wait. */
  #firstEventBy: number | undefined;
  #events: IncomingEvent[] = [];
  #bytes = 0;
  #failure: unknown;

  constructor(
    reply: OpenReply,
    first: Buffer | undefined,
    firstEventBy: number,
    decode: (data: string) => unknown,
    limits: ClientLimits,
  ) {
    this.#reply = reply;
    this.#firstEventBy = firstEventBy;
    this.#decode = decode;
    this.#limits = limits;
    this.#parser = createParser({
      maxBufferSize: limits.responseBytes,
      onEvent: (event) => this.#take(event),
      onError({ type }) {
        if (type === "max-buffer-size-exceeded") throw tooLarge("responseBytes", limits);
      },
    });
    if (first) this.#feed(first);
  }

  async next(): Promise<readonly IncomingEvent[] | undefined> {
    while (this.#events.length === 0) {
      if (this.#failure) throw this.#failure;
      const waitMs = this.#firstEventBy ? Math.max(this.#firstEventBy - Date.now(), 1) : this.#limits.streamIdleMs;
      const bytes = await this.#reply.read(waitMs);
      if (!bytes) return undefined;
      this.#feed(bytes);
    }
    const events = this.#events;
    this.#events = [];
    this.#firstEventBy = undefined;
    return events;
  }

  close(): void {
    this.#events = [];
    this.#failure = undefined;
    this.#reply.close();
  }

  #feed(bytes: Buffer): void {
    try {
      this.#bytes += bytes.length;
      if (this.#bytes > this.#limits.streamBytes) throw tooLarge("streamBytes", this.#limits);
      this.#parser.feed(this.#utf8.decode(bytes, { stream: true }));
    } catch (cause) {
      const message = `The agent's stream cannot be read: ${(cause as Error).message}`;
      this.#failure = cause instanceof A2AError ? cause : new A2AError("INVALID_AGENT_RESPONSE", message, { cause });
      this.#reply.close();
    }
  }

  #take({ data, id, event }: EventSourceMessage): void {
    if (data.length > this.#limits.responseBytes) throw tooLarge("responseBytes", this.#limits);
    // Some servers send their heartbeats as events.
    if (data === "" || event === "ping" || event === "heartbeat") return;
    this.#events.push({ value: this.#decode(data), id });
  }
}
