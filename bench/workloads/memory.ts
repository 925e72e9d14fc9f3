import type { Bench, Server } from "../bench.js";
import { sendEcho } from "../calls.js";
import { driveHttp, type Figure } from "../load.js";
import type { Row } from "../report.js";

export async function run(bench: Bench): Promise<Row[]> {
  const count = bench.scaled(50_000);

  /** Runs half of the tasks, and gives the resident megabytes after them, with no collection forced. */
  async function afterHalf(server: Server): Promise<Figure> {
    const bounds = { connections: bench.settings.connections, seconds: 600, count };
    await driveHttp(server, bounds, (connection, n) => sendEcho(connection, bench.token(n), n));
    return { value: (await server.usage()).rssBytes / 1e6 };
  }

  async function growth(server: Server): Promise<Record<"half" | "all" | "heap", Figure>> {
    const [half, all] = [await afterHalf(server), await afterHalf(server)];
    return { half, all, heap: { value: (await server.usage({ collectGarbage: true })).heapBytes / 1e6 } };
  }

  const { legate, bare } = await bench.interleave({
    legate: () => bench.withServer("legate", growth),
    bare: () => bench.withServer("bare", growth),
  });
  const name = `Resident memory after ${(2 * count).toLocaleString("en")} tasks`;
  const size = { unit: " MB", ratio: "cost", legate: legate.all } as const;
  return [
    { name: `${name}, against the bare SDK`, ...size, baseline: bare.all, goal: 0.25 },
    { name: `${name}, against Legate's after half of them`, ...size, baseline: legate.half, goal: 1.1 },
    { name: "Live heap after those tasks, against the bare SDK", ...size, legate: legate.heap, baseline: bare.heap },
  ];
}
