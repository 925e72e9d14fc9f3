// Streams chunks at a steady pace, each holding the time at which it was written. It runs in the process that reads
// them, so both use one clock.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentCard, StreamResponse } from "a2a-legate";

const TICK_MS = 10;

async function tick(response: ServerResponse, id: unknown, chunks: number): Promise<void> {
  const ids = { taskId: randomUUID(), contextId: randomUUID() };
  const send = (result: StreamResponse): void =>
    void response.write(`data: ${JSON.stringify({ jsonrpc: "2.0", id, result })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  send({ task: { id: ids.taskId, contextId: ids.contextId, status: { state: "TASK_STATE_WORKING" } } });
  for (let n = 0; n < chunks; n++) {
    await sleep(TICK_MS);
    const artifact = { artifactId: "times", parts: [{ text: String(performance.now()) }] };
    send({ artifactUpdate: { ...ids, artifact, append: n > 0 } });
  }
  send({ statusUpdate: { ...ids, status: { state: "TASK_STATE_COMPLETED" } } });
  response.end();
}

export async function startTickingAgent(chunks: number): Promise<{ url: string; close(): void }> {
  const server = createServer(async (request, response) => {
    if (request.method === "GET") response.end(JSON.stringify(card));
    else await tick(response, JSON.parse((await request.toArray()).join("")).id, chunks);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const card: AgentCard = {
    name: "Ticking agent",
    description: "Streams the time",
    version: "1.0.0",
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming: true },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "tick", name: "Tick", description: "Streams the time", tags: ["benchmark"] }],
  };
  return { url, close: () => server.close().closeAllConnections() };
}
