import type { Bench, Server } from "../bench.js";
import { sendEcho } from "../calls.js";
import { asLatency, driveHttp, type Figure } from "../load.js";
import type { Row } from "../report.js";

export async function run(bench: Bench): Promise<Row[]> {
  const { connections, seconds } = bench.settings;
  // Each server is new, so it has seen none of these.
  const unseen = await Promise.all(
    Array.from({ length: bench.scaled(15_000) }, (_, n) => bench.issuer.mint(n % bench.settings.callers)),
  );

  async function sendsOnly(server: Server): Promise<{ sends: Figure }> {
    return { sends: await bench.warmSends(server) };
  }

  async function withTokens(server: Server): Promise<Record<"sends" | "freshToken" | "latency", Figure>> {
    const sends = await bench.warmSends(server);
    const alone = await driveHttp(server, { connections: 1, seconds: seconds / 2 }, (connection, n) =>
      sendEcho(connection, bench.token(n), n),
    );
    const freshToken = await driveHttp(server, { connections, seconds, count: unseen.length }, (connection, n) =>
      sendEcho(connection, unseen[n] ?? "", n),
    );
    return { sends, freshToken, latency: asLatency(alone) };
  }

  const { legate, bare, secured, bareHttp, securedNormal } = await bench.interleave({
    legate: () => bench.withServer("legate", withTokens),
    bare: () => bench.withServer("bare", sendsOnly),
    secured: () => bench.withServer("secured", withTokens),
    bareHttp: () => bench.withServer("bareHttp", sendsOnly),
    securedNormal: () => bench.withServer("securedNormal", sendsOnly),
  });
  const sends = { unit: "/s", legate: legate.sends };
  const fresh = { unit: "/s", legate: legate.freshToken };
  return [
    { name: "Blocking send, against the bare SDK", ...sends, baseline: bare.sends, goal: 2 },
    { name: "Blocking send, against the secured SDK", ...sends, baseline: secured.sends, goal: 15 },
    { name: "Blocking send, against the bare SDK on `node:http`", ...sends, baseline: bareHttp.sends },
    {
      name: "Blocking send, against the secured SDK with `synchronous=NORMAL`",
      ...sends,
      baseline: securedNormal.sends,
    },
    { name: "Blocking send with a fresh token each, against the bare SDK", ...fresh, baseline: bare.sends },
    { name: "Blocking send with a fresh token each, against the secured SDK", ...fresh, baseline: secured.freshToken },
    {
      name: "Send latency on one connection, secured",
      unit: " ms",
      legate: legate.latency,
      baseline: secured.latency,
      ratio: "cost",
      goal: 0.4,
    },
  ];
}
