// A blocking send under each authentication scheme, against jwt(). All are over TLS, since some need it. The figure is
// the server's CPU time, which does not count what the load generator spends on TLS and on proofs.

import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Task } from "a2a-legate";
import { pino } from "pino";
import { Client } from "undici";
import { sqlite } from "../../src/store/providers.js";
import type { Bench, Server } from "../bench.js";
import { checkEcho, payload, sendParams, wrongAnswer } from "../calls.js";
import { drive, type Figure } from "../load.js";
import type { Row } from "../report.js";
import { makeCredentials, type SchemeCredentials, type Way } from "../scheme-credentials.js";

/** Fewer than elsewhere, since each one's password takes a slow hash at first. */
const CALLERS = 8;

export async function run(bench: Bench): Promise<Row[]> {
  const folder = mkdtempSync(join(bench.scratch, "schemes-"));
  const [path, settings] = [join(folder, "tasks.db"), join(folder, "settings.json")];
  const store = await sqlite(path).open({ log: pino({ level: "silent" }) });
  const credentials = await makeCredentials(folder, store.entries, CALLERS).finally(() => store.close());
  writeFileSync(settings, JSON.stringify(credentials.settings));
  const options = { store: path, args: ["--settings", settings] };
  return bench
    .withServer({ program: "schemes-agent" }, (server) => compare(bench, server, credentials), options)
    .finally(credentials.close);
}

async function compare(bench: Bench, server: Server, { ca, callers }: SchemeCredentials): Promise<Row[]> {
  const { connections, seconds } = bench.settings;
  const origin = `https://127.0.0.1:${server.port}`;
  const clients: Client[] = [];

  function workersFor(name: string): ((n: number) => Promise<void>)[] {
    const ways = callers.map((caller) => caller[name]);
    return Array.from({ length: connections }, (_, connection) => {
      const [agent, presenter] = ways[connection % ways.length] as Way;
      const client = new Client(origin, { connect: { ca, ...presenter.certificate }, keepAliveTimeout: 60_000 });
      clients.push(client);
      const request = { method: "POST", path: `/${agent}/`, url: `${origin}/${agent}/` };
      return async (n) => {
        const text = payload(n);
        const headers = {
          "content-type": "application/json",
          "a2a-version": "1.0",
          ...(await presenter.headers(request)),
        };
        const body = JSON.stringify({ jsonrpc: "2.0", id: n, method: "SendMessage", params: sendParams(text) });
        const response = await client.request({ ...request, headers, body });
        const answer = (await response.body.json()) as { result?: { task?: Task } };
        if (!answer.result) throw wrongAnswer(answer);
        checkEcho(answer.result.task, text);
      };
    });
  }

  try {
    const contenders: Record<string, () => Promise<{ cpu: Figure }>> = {};
    for (const name of Object.keys(callers[0] ?? {})) {
      const workers = workersFor(name);
      // It opens the connections and fills the caches.
      await drive(server, workers, { seconds: name === "jwt" ? bench.settings.warmUpSeconds / 2 : seconds / 6 });
      contenders[name] = async () => {
        const { cpuMicros, p99Ms } = await drive(server, workers, { seconds: seconds / 2 });
        return { cpu: { value: cpuMicros, p99Ms } };
      };
    }
    const { jwt, ...others } = await bench.interleave(contenders);
    return Object.entries(others).map(([name, { cpu }]) => ({
      name: `Server CPU for a send over TLS with ${name}, against Legate's with a JWT`,
      unit: " µs",
      ratio: "cost",
      legate: cpu,
      baseline: jwt?.cpu,
      goal: name === "DPoP" ? undefined : 1.1,
    }));
  } finally {
    await Promise.all(clients.map((client) => client.destroy()));
  }
}
