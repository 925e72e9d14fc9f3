import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { Bench, Server } from "../bench.js";
import { sendEcho, wrongAnswer } from "../calls.js";
import { asLatency, driveHttp, type Figure, percentile } from "../load.js";
import type { Row } from "../report.js";
import { programFile, startServer } from "../server-process.js";
import { openStream } from "../streams.js";
import { startTickingAgent } from "../ticking-agent.js";

type Sends = Record<"sends" | "latency", Figure>;

export async function run(bench: Bench): Promise<Row[]> {
  const chunks = Math.max(bench.scaled(500), 50);

  function withGateway<Result>(upstream: string, use: (server: Server) => Promise<Result>): Promise<Result> {
    return bench.withServer({ program: "gateway-agent" }, use, { env: { UPSTREAM_URL: upstream } });
  }

  async function sends(server: Server): Promise<Sends> {
    const many = await bench.warmSends(server);
    const alone = await driveHttp(server, { connections: 1, seconds: bench.settings.seconds / 2 }, (connection, n) =>
      sendEcho(connection, bench.token(n), n),
    );
    return { sends: many, latency: asLatency(alone) };
  }

  /** The gateway gets the servers' core, so the upstream shares the load's. */
  async function relayed(program: string): Promise<Sends> {
    const folder = mkdtempSync(join(bench.scratch, "upstream-"));
    const upstream = await startServer([process.execPath, ...process.execArgv], [programFile(program)], folder);
    return withGateway(upstream.url, sends).finally(upstream.stop);
  }

  async function chunkDelay(server: Server): Promise<Figure> {
    const delays: number[] = [];
    const response = await openStream(server.url, bench.token(0), "tick", (event) => {
      const [part] = "artifactUpdate" in event ? event.artifactUpdate.artifact.parts : [];
      if (part && "text" in part) delays.push(performance.now() - Number(part.text));
    });
    await once(response, "end");
    if (delays.length !== chunks) throw wrongAnswer({ chunks: delays.length });
    return { value: percentile(delays, 0.5), p99Ms: percentile(delays, 0.99) };
  }

  async function ticks(): Promise<{ delay: Figure }> {
    const upstream = await startTickingAgent(chunks);
    const warmThenMeasure = async (server: Server): Promise<Figure> => (await chunkDelay(server)) && chunkDelay(server);
    return { delay: await withGateway(upstream.url, warmThenMeasure).finally(upstream.close) };
  }

  const { sdk, viaSdk, instant, viaInstant, streamed } = await bench.interleave({
    sdk: () => bench.withServer("bare", sends),
    viaSdk: () => relayed("sdk/bare"),
    instant: () => bench.withServer({ program: "instant-agent" }, sends),
    viaInstant: () => relayed("instant-agent"),
    streamed: ticks,
  });
  const within = (ms: number): Omit<Row, "name" | "legate"> => ({
    unit: " ms",
    baseline: { value: ms },
    ratio: "cost",
    goal: 1,
  });
  const added = (via: Sends, direct: Sends): Figure => ({ value: via.latency.value - direct.latency.value });
  const rate = (via: Sends, direct: Sends): Omit<Row, "name"> => ({
    unit: "/s",
    legate: via.sends,
    baseline: direct.sends,
  });
  return [
    {
      name: "Gateway: time added to a send to the bare SDK, against 1.5 ms",
      legate: added(viaSdk, sdk),
      ...within(1.5),
    },
    {
      name: "Gateway: time added to a send to an agent that does no work, against 1.5 ms",
      legate: added(viaInstant, instant),
      ...within(1.5),
    },
    { name: "Gateway: from an upstream's chunk to the caller, against 5 ms", legate: streamed.delay, ...within(5) },
    { name: "Gateway: blocking sends, against the bare SDK called directly", ...rate(viaSdk, sdk), goal: 0.334 },
    {
      name: "Gateway: blocking sends, against an agent that does no work, called directly",
      ...rate(viaInstant, instant),
    },
  ];
}
