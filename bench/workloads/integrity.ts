import { bearer, connect, type Peer } from "a2a-legate/client";
import type { Bench, Server } from "../bench.js";
import { wrongAnswer } from "../calls.js";
import { type Figure, percentile } from "../load.js";
import type { Row } from "../report.js";

const WARM_UP_PAIRS = 3;
const PAIRS = 7;

interface Cost {
  ms: number;
  /** Of the server and the client together. */
  cpuMs: number;
}

export async function run(bench: Bench): Promise<Row[]> {
  const count = bench.scaled(10_000);
  const expected = Array.from({ length: count }, (_, n) => `${n},`).join("");

  async function stream(server: Server, peer: Peer, signed: boolean): Promise<Cost> {
    const before = await server.usage();
    const ownBefore = process.cpuUsage();
    const start = performance.now();
    const run = peer.send(`chunks ${count}`);
    let text = "";
    for await (const piece of run.text()) text += piece;
    const { evidence } = await run;
    const ms = performance.now() - start;
    const { user, system } = process.cpuUsage(ownBefore);
    if (text !== expected || (evidence !== undefined) !== signed) throw wrongAnswer({ signed, text });
    return { ms, cpuMs: (user + system + (await server.usage()).cpuMicros - before.cpuMicros) / 1000 };
  }

  /** Streams take turns on one server, so that its state and the machine's noise fall on both alike. */
  async function pairs(server: Server): Promise<Record<"onMs" | "offMs" | "onCpu" | "offCpu", Figure>> {
    const auth = bearer(bench.token(0));
    const checking = await connect(server.url, { auth });
    const trusting = await connect(server.url, { auth, dangerouslyIgnoreReceipts: true });
    const [on, off]: [Cost[], Cost[]] = [[], []];
    for (let pair = 0; pair < WARM_UP_PAIRS + PAIRS; pair++) {
      on.push(await stream(server, checking, true));
      off.push(await stream(server, trusting, false));
    }
    const median = (costs: Cost[], field: keyof Cost): Figure => {
      const values = costs.slice(WARM_UP_PAIRS).map((cost) => cost[field]);
      return { value: percentile(values, 0.5) };
    };
    return {
      onMs: median(on, "ms"),
      offMs: median(off, "ms"),
      onCpu: median(on, "cpuMs"),
      offCpu: median(off, "cpuMs"),
    };
  }

  const { legate } = await bench.interleave({ legate: () => bench.withServer("legate", pairs) });
  const name = `One stream of ${count.toLocaleString("en")} chunks with the integrity extension, against Legate without`;
  const cost = { unit: " ms", ratio: "cost", goal: 1.15 } as const;
  return [
    { name, ...cost, legate: legate.onMs, baseline: legate.offMs },
    { name: `${name}: CPU time of both sides`, ...cost, legate: legate.onCpu, baseline: legate.offCpu },
  ];
}
