import { Connection } from "./connection.js";
import type { ServerProcess } from "./server-process.js";

/** One figure of a run, with what it cost where it came from load. */
export interface Figure {
  value: number;
  /** The server's CPU time for one request. */
  cpuMicros?: number;
  p99Ms?: number;
  /** The share of a core that made the load. Near 1, the load and not the server set the pace. */
  loadShare?: number;
}

/** `value` is requests a second. */
export interface Throughput extends Required<Figure> {
  medianMs: number;
}

/** The load ends at whichever bound it reaches first. */
export interface Bounds {
  seconds: number;
  count?: number;
}

export function percentile(values: readonly number[], share: number): number {
  return Float64Array.from(values).sort()[Math.ceil(values.length * share) - 1] ?? Number.NaN;
}

/** A closed loop: each worker makes its next request, number `n`, once its last was answered and checked. */
export async function drive(
  server: Pick<ServerProcess, "usage">,
  workers: readonly ((n: number) => Promise<unknown>)[],
  { seconds, count = Number.POSITIVE_INFINITY }: Bounds,
): Promise<Throughput> {
  const latencies: number[] = [];
  const before = await server.usage();
  const ownBefore = process.cpuUsage();
  const start = performance.now();
  const deadline = start + seconds * 1000;
  let next = 0;
  await Promise.all(
    workers.map(async (work) => {
      for (let sent = performance.now(); sent < deadline && next < count;) {
        await work(next++);
        const answered = performance.now();
        latencies.push(answered - sent);
        sent = answered;
      }
    }),
  );
  const elapsedMs = performance.now() - start;
  const own = process.cpuUsage(ownBefore);
  const after = await server.usage();
  return {
    value: (latencies.length / elapsedMs) * 1000,
    cpuMicros: (after.cpuMicros - before.cpuMicros) / latencies.length,
    p99Ms: percentile(latencies, 0.99),
    medianMs: percentile(latencies, 0.5),
    loadShare: (own.user + own.system) / 1000 / elapsedMs,
  };
}

/** `drive`, with one HTTP connection for each worker. */
export async function driveHttp(
  server: ServerProcess,
  { connections, ...bounds }: Bounds & { connections: number },
  work: (connection: Connection, n: number) => Promise<unknown>,
): Promise<Throughput> {
  const open = await Promise.all(Array.from({ length: connections }, () => Connection.open(server.port)));
  try {
    const workers = open.map((connection) => (n: number) => work(connection, n));
    return await drive(server, workers, bounds);
  } finally {
    for (const connection of open) connection.close();
  }
}

/** The same run, with its median latency in milliseconds as the value. */
export function asLatency({ medianMs, ...run }: Throughput): Figure {
  return { ...run, value: medianMs };
}
