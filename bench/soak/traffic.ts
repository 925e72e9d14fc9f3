// The kinds of call in a soak. Each checks what it gets, and leaves no task running for long.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type A2AError, bearer, connect, type Peer } from "a2a-legate/client";
import { checkEcho, payload, wrongAnswer } from "../calls.js";
import { openStream } from "../streams.js";

/** Longer than `limits.stalledStreamMs`, so that it is the server that drops the reader. */
const STALL_MS = 20_000;
const PUSH_LIMIT_MS = 60_000;

export interface Webhook {
  url: string;
  /** Resolves at the first notification that carries this token. */
  next(token: string): Promise<unknown>;
  close(): void;
}

export async function startWebhook(): Promise<Webhook> {
  const server = createServer((request, response) => {
    server.emit(`token ${request.headers["x-a2a-notification-token"]}`);
    request.resume().on("end", () => response.writeHead(204).end());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    next: (token) => once(server, `token ${token}`, { signal: AbortSignal.timeout(PUSH_LIMIT_MS) }),
    close: () => server.close().closeAllConnections(),
  };
}

export function openPeers(url: string, token: string): Promise<Peer[]> {
  const bindings = ["JSONRPC", "HTTP+JSON", "GRPC"] as const;
  const versions = ["1.0", "0.3"] as const;
  const auth = bearer(token);
  return Promise.all(
    versions.flatMap((version) => bindings.map((binding) => connect(url, { auth, binding, version }))),
  );
}

function expectEqual(given: unknown, expected: unknown): void {
  if (given !== expected) throw wrongAnswer({ given, expected });
}

async function expectRefusal(call: PromiseLike<unknown>, ...codes: string[]): Promise<void> {
  const code = await call.then(String, (error: A2AError) => error.code);
  if (!codes.includes(code)) throw wrongAnswer({ code, expected: codes });
}

export type Kind = (peer: Peer, n: number, webhook: Webhook) => Promise<void>;

export const KINDS: Record<string, Kind> = {
  async send(peer, n) {
    const { task } = await peer.send(payload(n));
    checkEcho(task, payload(n));
    checkEcho(await peer.getTask(task.id), payload(n));
  },
  async "large send"(peer, n) {
    const text = payload(n).padEnd(20_000, ".");
    checkEcho((await peer.send(text)).task, text);
  },
  async "read stream"(peer) {
    let text = "";
    for await (const piece of peer.send("chunks 5").text()) text += piece;
    expectEqual(text, "0,1,2,3,4,");
  },
  async "dropped stream"(peer) {
    for await (const _ of peer.send("wait 500").events()) break;
  },
  async question(peer, n) {
    const run = peer.send("ask");
    expectEqual((await run.settled()).state, "TASK_STATE_INPUT_REQUIRED");
    expectEqual((await run.answer(payload(n))).text, payload(n));
  },
  async cancel(peer) {
    const { taskId = "" } = await peer.send("wait 600000").started();
    expectEqual((await peer.cancelTask(taskId)).status.state, "TASK_STATE_CANCELED");
  },
  async failure(peer) {
    await expectRefusal(peer.send("throw"), "TASK_FAILED");
  },
  async list(peer) {
    if (peer.endpoint.version !== "1.0") return;
    const { tasks, totalSize } = await peer.listTasks({ pageSize: 10, historyLength: 0 });
    if (tasks.length > 10 || (totalSize > 20 && tasks.length === 0)) throw wrongAnswer({ totalSize, tasks });
  },
  async push(peer, n, { url, next }) {
    await Promise.all([next(`${n}`), peer.send(payload(n), { push: { url, token: `${n}` } })]);
  },
  async refusal(peer, n, { url }) {
    await expectRefusal(peer.getTask(`unknown-${n}`), "TASK_NOT_FOUND");
    await expectRefusal(peer.getTask("x".repeat(513)), "INVALID_PARAMS");
    await expectRefusal(
      peer.with({ auth: bearer(`bad.token.${n}`) }).call("CreateTaskPushNotificationConfig", { taskId: "t", url }),
      "UNAUTHENTICATED",
      "RATE_LIMITED",
    );
  },
};

/** Reads nothing of a stream that is larger than the sockets' buffers. */
export async function stall(url: string, token: string, signal: AbortSignal): Promise<void> {
  const response = await openStream(url, token, "chunks 30000", () => {});
  response.pause().on("error", () => {});
  await sleep(STALL_MS, undefined, { signal }).catch(() => {});
  response.destroy();
}
