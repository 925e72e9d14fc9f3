import { text } from "node:stream/consumers";
import { Agent } from "undici";
import { listen } from "./misbehaving-agent.js";

/** One SSE event, or a whole answer that is not a stream. */
export interface Frame {
  id?: string;
  body: any;
}

export interface Passing {
  method: string;
  /** How many JSON-RPC requests came before. */
  earlier: number;
}

export interface Tampering {
  request?(body: any, headers: Record<string, string>, passing: Passing): void;
  /** Gets the whole answer, so it suits only streams that end by themselves. */
  answer?(frames: Frame[], passing: Passing): Frame[] | undefined;
  /** Lets this many events of a live stream through, then cuts it. */
  cutAfter?(passing: Passing): number | undefined;
}

export function framesOf(stream: string): Frame[] {
  return [...stream.matchAll(/(?:id: (.*)\n)?data: (.*)\n\n/g)].map(([, id, data]) => ({
    id,
    body: JSON.parse(data!),
  }));
}

const sse = (frames: Frame[]) =>
  frames.map(({ id, body }) => `${id ? `id: ${id}\n` : ""}data: ${JSON.stringify(body)}\n\n`).join("");

/** A loopback proxy in front of `target`, with the dispatcher that sends a client's requests through it. */
export async function tamperingProxy(target: string, tampering: Tampering) {
  const calls: string[] = [];
  const { url } = await listen(async (request, response) => {
    const { host: _, connection: __, "content-length": ___, ...headers } = request.headers as Record<string, string>;
    const to = new URL(request.url!, target);
    if (request.method === "GET") return response.end(await (await fetch(to, { headers })).text());
    const body = JSON.parse(await text(request));
    const passing = { method: body.method, earlier: calls.push(body.method) - 1 };
    tampering.request?.(body, headers, passing);
    const answer = await fetch(to, { method: "POST", headers, body: JSON.stringify(body) });
    const type = answer.headers.get("content-type")!;
    const tamper = (frames: Frame[]) => tampering.answer?.(frames, passing) ?? frames;
    response.writeHead(answer.status, { "content-type": type });
    if (type !== "text/event-stream")
      return response.end(JSON.stringify(tamper([{ body: await answer.json() }])[0]!.body));
    const limit = tampering.cutAfter?.(passing) ?? Infinity;
    let stream = "";
    for await (const piece of answer.body!.pipeThrough(new TextDecoderStream())) {
      stream += piece;
      if (limit < Infinity && framesOf(stream).length >= limit) break;
    }
    response.end(sse(tamper(framesOf(stream).slice(0, limit))));
  });
  const { origin } = new URL(url);
  const dispatcher = new Agent().compose((dispatch) => (options, handler) => dispatch({ ...options, origin }, handler));
  return { dispatcher, calls };
}
