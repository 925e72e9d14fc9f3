// Echoes a message as a completed task and does nothing else, so that the client and not the server sets the pace.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import type { AgentCard, Message, Task } from "a2a-legate";
import { flags } from "./sdk/flags.js";

const card: AgentCard = {
  name: "Instant agent",
  description: "Echoes a message",
  version: "1.0.0",
  supportedInterfaces: [{ url: `http://127.0.0.1:${flags.port}/`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  capabilities: {},
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [{ id: "echo", name: "Echo", description: "Echoes a message", tags: ["benchmark"] }],
};

function echo(message: Message): Task {
  return {
    id: randomUUID(),
    contextId: randomUUID(),
    status: { state: "TASK_STATE_COMPLETED", timestamp: new Date().toISOString() },
    artifacts: [{ artifactId: randomUUID(), parts: message.parts }],
    history: [message],
  };
}

createServer((request, response) => {
  const chunks: Buffer[] = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const call = request.method === "POST" && JSON.parse(Buffer.concat(chunks).toString());
    response.setHeader("content-type", "application/json");
    response.end(
      JSON.stringify(call ? { jsonrpc: "2.0", id: call.id, result: { task: echo(call.params.message) } } : card),
    );
  });
}).listen(Number(flags.port), "127.0.0.1");
