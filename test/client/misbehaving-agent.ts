import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type ConnectOptions, connect } from "a2a-legate/client";
import { onTestFinished } from "vitest";

export const task = (state: string, fields: object = {}) => ({
  id: "t1",
  contextId: "c1",
  status: { state: `TASK_STATE_${state}` },
  ...fields,
});

export const holding = (...texts: string[]) => ({
  artifacts: [{ artifactId: "a", parts: texts.map((text) => ({ text })) }],
});

export const status = (state: string, taskId = "t1") => ({
  statusUpdate: { taskId, contextId: "c1", status: { state: `TASK_STATE_${state}` } },
});

export const chunk = (text: string, append = true, fields: object = {}) => ({
  artifactUpdate: {
    taskId: "t1",
    contextId: "c1",
    artifact: { artifactId: "a", parts: [{ text }] },
    append,
    ...fields,
  },
});

/** One JSON-RPC request, and the ways to answer it. */
export class Turn {
  constructor(
    readonly request: IncomingMessage,
    readonly response: ServerResponse,
    readonly body: any,
    /** How many requests for this method came before. */
    readonly earlier: number,
  ) {}

  json(body: unknown, status = 200, headers: object = {}) {
    this.response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  }

  result(result: unknown) {
    this.json({ jsonrpc: "2.0", id: this.body.id, result });
  }

  error(code: number) {
    this.json({ jsonrpc: "2.0", id: this.body.id, error: { code, message: "No" } });
  }

  /** Leaves the stream open. */
  events(...events: unknown[]) {
    if (!this.response.headersSent) this.response.writeHead(200, { "content-type": "text/event-stream" });
    const frames = events.map((result) => `data: ${JSON.stringify({ jsonrpc: "2.0", id: this.body.id, result })}\n\n`);
    this.response.write(frames.join(""));
    return this.response;
  }

  hangUp() {
    this.response.destroy();
  }
}

/** Listens on loopback until the test ends. */
export async function listen(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/` };
}

/** An agent that answers each method as the test says, and a client of it. */
export async function misbehaving(
  script: Record<string, (turn: Turn) => unknown>,
  { shape = {}, ...options }: ConnectOptions & { shape?: object | ((url: string) => object) } = {},
) {
  const calls: string[] = [];
  const alerts: string[] = [];
  const { url, server } = await listen(async (request, response) => {
    if (request.method === "GET") return response.end(JSON.stringify(card));
    const body = JSON.parse(await text(request));
    const turn = new Turn(request, response, body, calls.filter((method) => method === body.method).length);
    calls.push(body.method);
    (script[body.method] ?? (() => turn.error(-32601)))(turn);
  });
  const card = {
    name: "Misbehaving",
    description: "Does what a test says",
    version: "1",
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming: true },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "only", name: "Only", description: "The only skill", tags: [] }],
    ...(typeof shape === "function" ? shape(url) : shape),
  };
  const peer = await connect(url, { alert: ({ type }) => alerts.push(type), ...options });
  return { peer, calls, alerts, server, url };
}

export const declaring = (uri: string, params?: object) => ({
  shape: { capabilities: { streaming: true, extensions: [{ uri, params }] } },
});
