import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import type { StreamResponse } from "a2a-legate";
import { createParser } from "eventsource-parser";
import { sendParams, wrongAnswer } from "./calls.js";

const STREAM_LIMIT_MS = 600_000;

/** Sends `text` as a streaming message on a connection of its own. An error from `onEvent` destroys the response. */
export async function openStream(
  url: string,
  token: string,
  text: string,
  onEvent: (event: StreamResponse) => void,
): Promise<IncomingMessage> {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json", "a2a-version": "1.0" };
  const call = request(url, { method: "POST", headers, agent: false, signal: AbortSignal.timeout(STREAM_LIMIT_MS) });
  call.end(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendStreamingMessage", params: sendParams(text) }));
  const response: IncomingMessage = (await once(call, "response"))[0];
  if (!response.headers["content-type"]?.startsWith("text/event-stream")) {
    throw wrongAnswer((await response.toArray()).join(""));
  }
  const parser = createParser({ onEvent: ({ data }) => onEvent(JSON.parse(data).result) });
  return response.setEncoding("utf8").on("data", (piece) => {
    try {
      parser.feed(piece);
    } catch (error) {
      response.destroy(error as Error);
    }
  });
}

/** Streams `count` chunks, checks that each came once and in order, and gives the time taken in milliseconds. */
export async function streamChunks(url: string, token: string, count: number): Promise<number> {
  const start = performance.now();
  let received = 0;
  let state: string | undefined;
  const response = await openStream(url, token, `chunks ${count}`, (event) => {
    if ("statusUpdate" in event) state = event.statusUpdate.status.state;
    if (!("artifactUpdate" in event)) return;
    for (const part of event.artifactUpdate.artifact.parts) {
      if ("text" in part && part.text === `${received},`) received++;
      else if (!("text" in part) || part.text !== "") throw wrongAnswer(event);
    }
  });
  await once(response, "end");
  if (received !== count || state !== "TASK_STATE_COMPLETED") throw wrongAnswer({ received, state });
  return performance.now() - start;
}
