import type { EventBatch, EventStream } from "../../engine/event-stream.js";
import type { Dialect, EventEncoder } from "../../protocol/dialects/dialect.js";
import type { A2AError } from "../../protocol/errors.js";
import type { Site } from "../exchange.js";
import type { HttpPort } from "./http-port.js";
import { unexpected } from "./unexpected.js";

const NONE: readonly unknown[] = [];

interface Envelope {
  readonly dialect: Dialect;
  readonly alias: string | undefined;
  wrap(json: string): string;
  wrapError(error: A2AError): string;
  refuse(error: A2AError): void;
}

/** JSON has no raw line breaks, so an event's data is always one line. Without `encode` it goes out as it was stored. */
function frame({ events, final }: EventBatch, envelope: Envelope, encode: EventEncoder | undefined): string {
  let text = "";
  for (const event of events) {
    const encoded = encode?.(JSON.parse(event.json), final && event === events.at(-1));
    // Where one event becomes several, the id goes with the last: a reader that has the id has all of them.
    for (const earlier of encoded?.slice(0, -1) ?? NONE) text += `data: ${envelope.wrap(JSON.stringify(earlier))}\n\n`;
    if (event.seq !== undefined) text += `id: ${event.seq}\n`;
    text += `data: ${envelope.wrap(encoded ? JSON.stringify(encoded.at(-1)) : event.json)}\n\n`;
  }
  return text;
}

/**
 * Sends a stream as Server-Sent Events, at the reader's pace. The response opens with the first event or heartbeat,
 * so that an error before then is an ordinary error response.
 */
export async function sendEvents(stream: EventStream, port: HttpPort, envelope: Envelope, site: Site): Promise<void> {
  const { dialect, alias } = envelope;
  const encode = dialect.version === "1.0" ? undefined : dialect.eventEncoder(alias);
  let opened = false;
  let behind = false;
  const open = (): void => {
    if (opened) return;
    opened = true;
    port.headers["content-type"] = "text/event-stream";
    // `no-transform` keeps compressing middleware, and this header keeps nginx, from holding events back.
    port.headers["cache-control"] = "no-cache, no-store, no-transform";
    port.headers["x-accel-buffering"] = "no";
  };
  const write = (text: string): Promise<false> | undefined => {
    const caughtUp = port.write(text);
    behind = caughtUp !== undefined;
    return caughtUp?.then(() => {
      behind = false;
      return false;
    });
  };
  const heartbeat = setInterval(() => {
    open();
    if (!behind) void write(":\n\n");
  }, site.limits.heartbeatMs);
  /** Its own function, so that a waiting stream holds no batch. True after the last one. */
  const send = (batch: EventBatch | undefined): boolean | Promise<boolean> => {
    const text = batch ? frame(batch, envelope, encode) : "";
    open();
    if (!batch || batch.final) {
      port.end(text);
      return true;
    }
    heartbeat.refresh();
    return write(text) ?? false;
  };
  port.onAbort(() => stream.close());
  try {
    while (!(await stream.next().then(send)));
  } catch (cause) {
    const error = unexpected(cause, site.log);
    if (opened) port.end(`event: error\ndata: ${envelope.wrapError(error)}\n\n`);
    else envelope.refuse(error);
  } finally {
    clearInterval(heartbeat);
    stream.close();
  }
}
