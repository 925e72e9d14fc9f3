import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { Agent } from "undici";
import { afterAll } from "vitest";
import { DEFAULT_CLIENT_LIMITS } from "../../src/client/limits.js";
import { openGrpcTransport } from "../../src/client/transports/grpc.js";
import { HttpTransport } from "../../src/client/transports/http.js";
import type { TlsOptions } from "../../src/client/transports/transport.js";
import type { Binding } from "../../src/protocol/card-types.js";
import { DIALECTS } from "../../src/protocol/dialects/index.js";
import { parseResult } from "../../src/protocol/operations.js";
import { userMessage } from "../support/agent.js";

/** Every binding in every dialect that it has. */
export const WIRES = Object.entries(DIALECTS).flatMap(([binding, dialects]) =>
  dialects.map((dialect) => ({ name: `${binding} ${dialect.version}`, binding: binding as Binding, dialect })),
);

export type Wire = (typeof WIRES)[number];

export const wire = (name: string) => WIRES.find((candidate) => candidate.name === name)!;

const open: { close(): unknown }[] = [];

afterAll(() => Promise.all(open.map((item) => item.close())));

/** One caller on one wire, with no retries or other policy in between. Answers are validated and in 1.0's shape. */
export async function callerOn(
  { binding, dialect }: Wire,
  server: { url: string; grpcPort?: number },
  token: string | undefined,
  { headers = {}, tls }: { headers?: Record<string, string>; tls?: TlsOptions } = {},
) {
  const { protocol, hostname } = new URL(server.url);
  const url = binding === "GRPC" ? `${protocol}//${hostname}:${server.grpcPort}` : server.url;
  const options = { url, dialect, limits: DEFAULT_CLIENT_LIMITS, tls };
  const dispatcher = new Agent({ connect: tls });
  const transport =
    binding === "GRPC" ? await openGrpcTransport(options) : new HttpTransport(binding, options, dispatcher);
  open.push(transport, { close: () => dispatcher.destroy() });
  const attempt = {
    timeoutMs: 50_000,
    // Clients of the older dialects name no version.
    headers: () => ({
      ...(token && { authorization: `Bearer ${token}` }),
      ...(dialect.version === "1.0" && { "a2a-version": "1.0" }),
      ...headers,
    }),
  };
  const call = async (operation: any, request: any): Promise<any> =>
    parseResult(operation, await transport.unary(operation, request, attempt));
  async function* stream(operation: any, request: any): AsyncGenerator<any> {
    const incoming = await transport.stream(operation, request, attempt);
    try {
      for (let events = await incoming.next(); events; events = await incoming.next()) {
        for (const { value } of events) yield parseResult(operation, value);
      }
    } finally {
      incoming.close();
    }
  }
  const send = async (content: string | object[], fields?: object) =>
    (await call("SendMessage", { message: userMessage(content, fields) })).task;
  /** Starts a task on a stream, which every dialect can, and hangs up. Gives the task's id. */
  const start = async (content: string): Promise<string> => {
    for await (const event of stream("SendStreamingMessage", { message: userMessage(content) })) {
      return event.task?.id ?? event.statusUpdate.taskId;
    }
    throw new Error("The stream had no event");
  };
  return { call, stream, send, start };
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Listens on loopback until the test file ends, and gives the origin. */
export async function listenOn(server: Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  open.push({ close: () => server.close().closeAllConnections() });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A webhook that takes anything. */
export const startReceiver = () => listenOn(createServer((_request, response) => response.end()));
