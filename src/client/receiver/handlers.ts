// The receiver's two faces. They only carry bytes: every check is in the receiver.

import type { IncomingMessage, ServerResponse } from "node:http";
import { badConfiguration } from "../../protocol/errors.js";

export interface Incoming {
  readonly method: string | undefined;
  /** `name` is in lower case. */
  readonly header: (name: string) => string | undefined;
  /** Leaving it early keeps the connection, so that a refusal can still be sent. */
  body(): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export interface Answer {
  status: number;
  headers: Record<string, string>;
  text?: string;
}

/** It never rejects. */
type Answerer = (request: Incoming) => Promise<Answer>;

export function nodeHandler(answer: Answerer): (request: IncomingMessage, response: ServerResponse) => void {
  return async (request, response) => {
    const { status, headers, text } = await answer({
      method: request.method,
      header: (name) => request.headers[name]?.toString(),
      body: () => (request.readableEnded ? alreadyRead() : request.iterator({ destroyOnReturn: false })),
    });
    if (response.headersSent) return;
    response.writeHead(status, request.complete ? headers : { ...headers, connection: "close" }).end(text);
  };
}

export function fetchHandler(answer: Answerer): (request: Request) => Promise<Response> {
  return async (request) => {
    const { status, headers, text } = await answer({
      method: request.method,
      header: (name) => request.headers.get(name) ?? undefined,
      body: () => (request.bodyUsed ? alreadyRead() : (request.body?.values({ preventCancel: true }) ?? [])),
    });
    return new Response(text, { status, headers });
  };
}

function alreadyRead(): never {
  throw badConfiguration("The signature covers the raw body, so mount the receiver before any body parser");
}
