import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { jwt, type ServeOptions, serve, sqlite } from "a2a-legate";
import type { AlertRecord } from "a2a-legate/audit";
import { type GatewayOptions, gatewayAgent, type UpstreamOptions } from "a2a-legate/gateway";
import { afterAll, vi } from "vitest";
import { rawCaller } from "../support/agent.js";
import { startIssuer } from "../support/issuer.js";
import { tempDir } from "../support/temp.js";

export const issuer = await startIssuer();

const closers: (() => unknown)[] = [];

afterAll(() => Promise.all(closers.map((close) => close())));

export const eventually = <Value>(check: () => Value | Promise<Value>) => vi.waitFor(check, { timeout: 50_000 });

export async function callersAt(url: string) {
  const token = await issuer.mint();
  const card = async (): Promise<any> =>
    (await fetch(`${url}.well-known/agent-card.json`, { headers: { "a2a-version": "1.0" } })).json();
  return { url, token, card, alice: rawCaller(url, token), bob: rawCaller(url, await issuer.mint({ sub: "bob" })) };
}

export async function startGateway(
  upstream: string | UpstreamOptions,
  definition: Partial<GatewayOptions> = {},
  { dataDir = tempDir(), ...options }: ServeOptions = {},
) {
  const alerts: AlertRecord[] = [];
  const agent = gatewayAgent({
    id: "under-test",
    auth: jwt(issuer.options),
    upstream: typeof upstream === "string" ? { url: upstream } : upstream,
    ...definition,
  });
  const server = await serve(agent, {
    port: 0,
    store: sqlite(join(dataDir, "tasks.db")),
    limits: { shutdownMs: 50 },
    alerts: { onAlert: (alert) => alerts.push(alert) },
    ...options,
  });
  closers.push(server.close);
  return { ...(await callersAt(`http://127.0.0.1:${server.port}/`)), alerts, dataDir, close: server.close };
}

export interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  method: string;
  params: any;
}

export function completed(id: string, { message }: any, fields: object = {}) {
  const artifacts = [{ artifactId: "echo", parts: message.parts }];
  return {
    task: { id, contextId: message.contextId, status: { state: "TASK_STATE_COMPLETED" }, artifacts, ...fields },
  };
}

/**
 * A 1.0 agent by hand that cannot stream, and keeps what it was sent. `answer` gives a result, or writes the response
 * itself. Its card names port 1 of the loopback address, where it is not.
 */
export async function startRecorder(card: object = {}) {
  const recorder = {
    url: "",
    received: [] as Received[],
    documents: {} as Record<string, unknown>,
    card: {
      name: "Recorder",
      description: "Keeps what it is sent",
      version: "2.0.0",
      supportedInterfaces: [{ url: "http://localhost:1/rpc", protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
      capabilities: {},
      defaultInputModes: ["text/plain"],
      defaultOutputModes: ["text/plain"],
      skills: [{ id: "echo", name: "Echo", description: "Echoes", tags: ["test"] }],
      ...card,
    } as any,
    answer: ({ params }: Received, _response: ServerResponse): unknown =>
      completed(`theirs-${recorder.received.length}`, params),
    async listen() {
      await once(server.listen(Number(URL.parse(recorder.url)?.port ?? 0), "127.0.0.1"), "listening");
      recorder.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    },
    async close() {
      if (!server.listening) return;
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
  const server = createServer(async (request, response) => {
    const path = request.url!;
    response.setHeader("content-type", "application/json");
    if (request.method === "GET") return void response.end(JSON.stringify(recorder.documents[path] ?? recorder.card));
    const { id, method, params } = JSON.parse(Buffer.concat(await request.toArray()).toString());
    const received = { path, headers: request.headers, method, params };
    recorder.received.push(received);
    const result: any = await recorder.answer(received, response);
    if (result) response.end(JSON.stringify({ jsonrpc: "2.0", id, ...(result.error ? result : { result }) }));
  });
  await recorder.listen();
  closers.push(recorder.close);
  return recorder;
}

export function statusText(task: any): string {
  return task.status.message?.parts.map(({ text }: any) => text).join("");
}
