import { randomUUID } from "node:crypto";
import { Role, TaskState } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import { bearer, connect } from "a2a-legate/client";
import type { Bench, Server } from "../bench.js";
import { checkEcho, payload, wrongAnswer } from "../calls.js";
import { drive, type Figure, type Throughput } from "../load.js";
import type { Row } from "../report.js";

/** Makes the blocking call number `n`, and checks its answer. */
type Caller = (n: number) => Promise<void>;

async function legateClient(url: string, token: string): Promise<Caller> {
  const peer = await connect(url, { auth: bearer(token) });
  return async (n) => checkEcho((await peer.send(payload(n))).task, payload(n));
}

async function officialClient(url: string, token: string): Promise<Caller> {
  const client = await new ClientFactory().createFromUrl(url);
  const options = { serviceParameters: { Authorization: `Bearer ${token}` } };
  const unset = { contextId: "", taskId: "", metadata: undefined, extensions: [], referenceTaskIds: [] };
  return async (n) => {
    const value = payload(n);
    const part = { content: { $case: "text", value } as const, metadata: undefined, filename: "", mediaType: "" };
    const message = { ...unset, messageId: randomUUID(), role: Role.ROLE_USER, parts: [part] };
    const task = await client.sendMessage(
      { tenant: "", message, configuration: undefined, metadata: undefined },
      options,
    );
    const completed = "status" in task && task.status?.state === TaskState.TASK_STATE_COMPLETED;
    if (!completed || task.artifacts[0]?.parts[0]?.content?.value !== value) throw wrongAnswer(task);
  };
}

/** Here the load is what is measured, so the CPU time is this process's. */
function ofClient({ value, loadShare, p99Ms }: Throughput): Record<"rate" | "perCore", Figure> {
  const cpuMicros = (loadShare / value) * 1e6;
  return { rate: { value, cpuMicros, p99Ms }, perCore: { value: value / loadShare, cpuMicros, p99Ms } };
}

export async function run(bench: Bench): Promise<Row[]> {
  const { connections, seconds, warmUpSeconds } = bench.settings;
  const warmed = new Set<unknown>();

  const calling = (open: typeof legateClient) => async (server: Server) => {
    const workers = await Promise.all(Array.from({ length: connections }, (_, n) => open(server.url, bench.token(n))));
    // The servers are fresh for each run, but the clients' code stays warm.
    await drive(server, workers, { seconds: warmed.has(open) ? warmUpSeconds / 8 : warmUpSeconds });
    warmed.add(open);
    return ofClient(await drive(server, workers, { seconds }));
  };

  const instant = { program: "instant-agent" };
  const { legate, official, legateSigned, officialUnsigned } = await bench.interleave({
    legate: () => bench.withServer(instant, calling(legateClient)),
    official: () => bench.withServer(instant, calling(officialClient)),
    legateSigned: () => bench.withServer("legate", calling(legateClient)),
    officialUnsigned: () => bench.withServer("legate", calling(officialClient)),
  });
  return [
    {
      name: "Client calls, to an agent that answers at once",
      unit: "/s",
      legate: legate.rate,
      baseline: official.rate,
      goal: 5,
    },
    {
      name: "Client calls for each second of the client's CPU, to a Legate agent; only Legate verifies receipts",
      unit: "/s",
      legate: legateSigned.perCore,
      baseline: officialUnsigned.perCore,
      goal: 5,
    },
  ];
}
