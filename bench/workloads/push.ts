import { once } from "node:events";
import { createServer, type Server as HttpServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { StreamResponse, Task } from "a2a-legate";
import type { Bench, Server } from "../bench.js";
import { call, checkEcho, payload, sendParams, wrongAnswer } from "../calls.js";
import type { Connection } from "../connection.js";
import { driveHttp, type Figure, percentile } from "../load.js";
import type { Row } from "../report.js";
import { freePort } from "../server-process.js";

const IDLE_SENDS = 100;
const RECEIPT_LIMIT_MS = 30_000;

interface Receiver {
  server: HttpServer;
  url: string;
  /** By the token of each send's config. */
  waiting: Map<string, (event: StreamResponse) => void>;
}

async function startReceiver(): Promise<Receiver> {
  const waiting = new Map<string, (event: StreamResponse) => void>();
  const server = createServer((request, response) => {
    const chunks: Buffer[] = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () => {
      response.writeHead(204).end();
      waiting.get(String(request.headers["x-a2a-notification-token"]))?.(JSON.parse(String(Buffer.concat(chunks))));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, waiting, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

export async function run(bench: Bench): Promise<Row[]> {
  const { connections, seconds } = bench.settings;
  const receiver = await startReceiver();
  const deadUrl = `http://127.0.0.1:${await freePort()}`;
  let deliveries = 0;

  async function sendWithWebhook(connection: Connection, n: number, url: string): Promise<void> {
    const text = payload(n);
    const params = { ...sendParams(text), configuration: { taskPushNotificationConfig: { url, token: `${n}` } } };
    checkEcho((await call<{ task?: Task }>(connection, bench.token(n), "SendMessage", params)).task, text);
  }

  /** Ends when the webhook has the whole task. Gives the milliseconds since the timestamp of its last status. */
  async function sendAndReceive(connection: Connection, n: number): Promise<number> {
    const received = new Promise<number>((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error("A task's last notification did not arrive")), RECEIPT_LIMIT_MS);
      let echoed = false;
      receiver.waiting.set(`${n}`, (event) => {
        deliveries++;
        if ("artifactUpdate" in event) {
          const [part] = event.artifactUpdate.artifact.parts;
          echoed ||= part !== undefined && "text" in part && part.text === payload(n);
        }
        if (!("statusUpdate" in event) || event.statusUpdate.status.state !== "TASK_STATE_COMPLETED") return;
        clearTimeout(timer);
        receiver.waiting.delete(`${n}`);
        if (echoed) resolve(Date.now() - Date.parse(event.statusUpdate.status.timestamp ?? ""));
        else reject(wrongAnswer(event));
      });
    });
    return (await Promise.all([received, sendWithWebhook(connection, n, receiver.url)]))[0];
  }

  async function delivering(server: Server): Promise<Record<"deliveries" | "idle", Figure>> {
    await driveHttp(server, { connections, seconds: bench.settings.warmUpSeconds }, sendAndReceive);
    let tasks = 0;
    deliveries = 0;
    const load = await driveHttp(server, { connections, seconds }, (connection, n) => {
      tasks++;
      return sendAndReceive(connection, n);
    });
    const perTask = deliveries / tasks;
    const delays: number[] = [];
    await driveHttp(server, { connections: 1, seconds: seconds / 3, count: IDLE_SENDS }, async (connection, n) => {
      await sleep(10);
      delays.push(await sendAndReceive(connection, n));
    });
    return {
      deliveries: { ...load, value: load.value * perTask, cpuMicros: load.cpuMicros / perTask },
      // Timestamps are whole milliseconds, so the mean says more than the median.
      idle: { value: delays.reduce((sum, delay) => sum + delay) / delays.length, p99Ms: percentile(delays, 0.99) },
    };
  }

  const backlog = bench.scaled(10_000);

  async function withBacklog(server: Server): Promise<Record<"deliveries" | "idle" | "clear" | "backed", Figure>> {
    const figures = await delivering(server);
    await bench.sends(server, seconds / 3);
    const clear = await bench.sends(server, seconds / 2);
    const bounds = { connections, seconds: 120, count: backlog };
    await driveHttp(server, bounds, (connection, n) => sendWithWebhook(connection, n, deadUrl));
    return { ...figures, clear, backed: await bench.sends(server, seconds / 2) };
  }

  const args = ["--webhook-allow", receiver.url];
  const { legate, secured } = await bench
    .interleave({
      legate: () => bench.withServer("legate", withBacklog, { args: [...args, "--webhook-allow", deadUrl] }),
      secured: () => bench.withServer("secured", delivering, { args }),
    })
    .finally(() => receiver.server.close());
  const idle = { unit: " ms", legate: legate.idle, ratio: "cost" } as const;
  return [
    {
      name: "Push notifications with their sends, against the secured SDK",
      unit: "/s",
      legate: legate.deliveries,
      baseline: secured.deliveries,
      goal: 3,
    },
    { name: "From a status to its receipt when idle, against the secured SDK", ...idle, baseline: secured.idle },
    { name: "From a status to its receipt when idle, against 20 ms", ...idle, baseline: { value: 20 }, goal: 1 },
    {
      name: `Blocking send with ${backlog.toLocaleString("en")} webhooks waiting for a dead receiver, against none`,
      unit: "/s",
      legate: legate.backed,
      baseline: legate.clear,
      goal: 0.9,
    },
  ];
}
