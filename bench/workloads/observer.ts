// Detection cannot be switched off, so there is no server to compare with. The observer is run alone instead, which
// takes its internal modules, and its CPU time is set against that of a whole send.

import { join } from "node:path";
import { pino } from "pino";
import { traceInbound } from "../../src/audit/tracing.js";
import type { Exchange } from "../../src/server/exchange.js";
import { Storages } from "../../src/server/storages.js";
import { sqlite } from "../../src/store/providers.js";
import type { Bench } from "../bench.js";
import type { Figure } from "../load.js";
import type { Row } from "../report.js";

const AGENT = "Scripted agent";
const BATCH = 64;

export async function run(bench: Bench): Promise<Row[]> {
  const { alone, whole } = await bench.interleave({
    alone: async () => ({ cpu: await observeSends(bench) }),
    whole: () =>
      bench.withServer("legate", async (server) => ({ cpu: { value: (await bench.warmSends(server)).cpuMicros } })),
  });
  const name = "CPU of detection and metrics for a send, against Legate's whole send";
  return [{ name, unit: " µs", legate: alone.cpu, baseline: whole.cpu, ratio: "cost", goal: 0.05 }];
}

/** With the metrics on, and with the observer's own writes to the store. */
async function observeSends({ scratch, settings }: Bench): Promise<Figure> {
  const storages = new Storages({ metrics: { port: 0 } }, pino({ level: "silent" }));
  const { observer } = await storages.open(sqlite(join(scratch, "observer.db")));
  const exchange = { header: () => undefined } as Partial<Exchange> as Exchange;
  const before = process.cpuUsage();
  let sends = 0;
  for (const end = performance.now() + settings.seconds * 1000; performance.now() < end;) {
    for (let n = 0; n < BATCH; n++, sends++) {
      const audit = {
        ts: "",
        direction: "in",
        caller: "",
        callee: AGENT,
        method: "SendMessage",
        outcome: "ok",
      } as const;
      const startedAt = performance.now() - (sends % 50);
      observer.taskSettled(AGENT, "TASK_STATE_COMPLETED");
      void observer.inbound({ exchange, audit, trace: traceInbound(exchange), startedAt, committed: true });
    }
    await new Promise(setImmediate);
  }
  const { user, system } = process.cpuUsage(before);
  const metrics = await (await fetch(observer.metricsUrl ?? "")).text();
  await storages.close();
  if (!metrics.includes(`outcome="ok"} ${sends}\n`)) throw new Error("The metrics did not count every send");
  return { value: (user + system) / sends };
}
