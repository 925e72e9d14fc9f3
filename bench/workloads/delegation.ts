// The official SDK has neither token exchange nor grants, so these are set against Legate without them, or a budget.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type Caller, tokenExchange } from "a2a-legate";
import { GrantVerifier, issueGrant, localGrantSigner } from "a2a-legate/delegation";
import { decodeJwt } from "jose";
import { pino } from "pino";
import type { Bench, Server } from "../bench.js";
import { sendEcho, wrongAnswer } from "../calls.js";
import { AUDIENCE, subjectOf } from "../issuer.js";
import { asLatency, driveHttp, type Figure } from "../load.js";
import type { Row } from "../report.js";

const CHECKS = 5000;

export async function run(bench: Bench): Promise<Row[]> {
  const endpoint = createServer(async (request, response) => {
    const { sub = "" } = decodeJwt(new URLSearchParams(await text(request)).get("subject_token") ?? "");
    const access_token = await bench.issuer.mint(Number(sub.replace(/\D/g, "")));
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ access_token, token_type: "Bearer", expires_in: 3600 }));
  });
  await once(endpoint.listen(0, "127.0.0.1"), "listening");
  const tokenEndpoint = `http://127.0.0.1:${(endpoint.address() as AddressInfo).port}/token`;
  const { exchanged, own, alone } = await bench
    .interleave({
      exchanged: () => twoHops(bench, { TOKEN_ENDPOINT: tokenEndpoint }),
      own: async () => twoHops(bench, { PEER_TOKEN: await bench.issuer.mint(0) }),
      alone: async () => ({ exchange: await cachedExchange(bench, tokenEndpoint), grant: await grantCheck(bench) }),
    })
    .finally(() => endpoint.close().closeAllConnections());

  const name = "Two-hop send with a cached exchange, against Legate with a fixed credential";
  const budget = (value: number): Omit<Row, "name" | "legate"> => ({
    unit: " µs",
    baseline: { value },
    ratio: "cost",
    goal: 1,
  });
  return [
    { name, unit: "/s", legate: exchanged.rate, baseline: own.rate },
    { name: `${name}: one at a time`, unit: " ms", legate: exchanged.latency, baseline: own.latency, ratio: "cost" },
    { name: "CPU of a cached exchange, against its budget", legate: alone.exchange, ...budget(200) },
    { name: "CPU of checking a new grant, against its budget", legate: alone.grant, ...budget(300) },
  ];
}

/** Both agents share the servers' core. CPU time is the first one's. */
function twoHops(bench: Bench, env: NodeJS.ProcessEnv): Promise<Record<"rate" | "latency", Figure>> {
  async function measure(relay: Server): Promise<Record<"rate" | "latency", Figure>> {
    const rate = await bench.warmSends(relay);
    const bounds = { connections: 1, seconds: bench.settings.seconds };
    const single = await driveHttp(relay, bounds, (connection, n) => sendEcho(connection, bench.token(n), n));
    return { rate, latency: asLatency(single) };
  }
  return bench.withServer("legate", ({ url }) =>
    bench.withServer({ program: "relay-agent" }, measure, { env: { ...env, PEER_URL: url } }),
  );
}

function callerOf({ issuer }: Bench, n: number): Caller {
  return { issuer: issuer.url, subject: subjectOf(n), name: subjectOf(n), scopes: [], schemes: [], claims: {} };
}

/** Microseconds of all threads for each of `count` calls, after as many to warm up. */
async function cpuOf(count: number, call: (n: number) => Promise<void>): Promise<Figure> {
  for (let n = 0; n < count; n++) await call(n);
  const before = process.cpuUsage();
  for (let n = count; n < 2 * count; n++) await call(n);
  const { user, system } = process.cpuUsage(before);
  return { value: (user + system) / count };
}

function cachedExchange(bench: Bench, token_endpoint: string): Promise<Figure> {
  const { callers } = bench.settings;
  const exchange = tokenExchange({
    issuer: bench.issuer.url,
    metadata: { token_endpoint },
    clientId: "relay",
    audience: AUDIENCE,
  });
  const first: string[] = [];
  return cpuOf(Math.max(callers, bench.scaled(CHECKS)), async (n) => {
    const caller = n % callers;
    const token = await exchange.tokenFor({ caller: callerOf(bench, caller), token: () => bench.token(caller) });
    first[caller] ??= token;
    if (token !== first[caller]) throw wrongAnswer("a token that was not the cached one");
  });
}

/** The signature, claims, audience, presenter and approver. Spending it is one write to the store more. */
async function grantCheck(bench: Bench): Promise<Figure> {
  const count = bench.scaled(CHECKS);
  const [url, dataDir, caller] = ["https://deployer.invalid/", bench.scratch, callerOf(bench, 0)];
  const signer = await localGrantSigner(dataDir);
  const terms = { approver: "on-call", presenter: caller.subject, audience: url, action: "deploy" };
  const grants: string[] = [];
  for (let n = 0; n < 2 * count; n++) grants.push(await issueGrant(signer, { ...terms, object: `${n}` }));
  const verifier = new GrantVerifier({ issuers: [signer.issuer] }, { url, dataDir, log: pino({ level: "silent" }) });
  return cpuOf(count, async (n) => {
    const { claims } = await verifier.verify(grants[n] ?? "", caller);
    if (claims.authorization_details[0]?.identifier !== `${n}`) throw wrongAnswer(claims);
  });
}
