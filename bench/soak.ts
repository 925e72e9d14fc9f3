// Mixed traffic at a bounded rate against the scripted agent with its default limits, then ten times its capacity.

import { setTimeout as sleep } from "node:timers/promises";
import { bearer, type Peer } from "a2a-legate/client";
import { Command } from "commander";
import type { Bench, Server } from "./bench.js";
import type { Usage } from "./gauge.js";
import { withBench } from "./open-bench.js";
import { freePort } from "./server-process.js";
import { FULL } from "./settings.js";
import { burst } from "./soak/burst.js";
import { growth } from "./soak/flatness.js";
import { KINDS, openPeers, stall, startWebhook, type Webhook } from "./soak/traffic.js";

const SAMPLES = 30;
const WORKERS_A_KIND = 3;
/** After each call. With the workers, it bounds the rate at 1,200 calls a second. */
const PAUSE_MS = 25;
/** The defaults of `limits.concurrentTurns` and `limits.queuedTurns` together. */
const CAPACITY = 20_000;
/** What the burst may leave on the heap: tables that have grown, and compiled code. */
const BURST_SLACK_BYTES = 16e6;

function show(label: string, { heapBytes, rssBytes, handles }: Usage): void {
  console.log(
    `${label}: heap ${(heapBytes / 1e6).toFixed(1)} MB, RSS ${Math.round(rssBytes / 1e6)} MB, ${handles} handles`,
  );
}

async function mix(bench: Bench, server: Server, webhook: Webhook, seconds: number): Promise<Usage[]> {
  const peers = await openPeers(server.url, bench.token(0));
  const stop = new AbortController();
  const samples: Usage[] = [];
  let calls = 0;
  async function repeat(work: (n: number) => Promise<void>): Promise<void> {
    for (; !stop.signal.aborted; await sleep(PAUSE_MS)) await work(calls++);
  }
  async function sample(): Promise<void> {
    while (samples.length < SAMPLES) {
      await sleep((seconds * 1000) / SAMPLES);
      samples.push(await server.usage({ collectGarbage: true }));
      show(`${calls} calls`, samples.at(-1) as Usage);
    }
    stop.abort();
  }
  const peerFor = (n: number): Peer => (peers[n % peers.length] as Peer).with({ auth: bearer(bench.token(n)) });
  const workers = Object.values(KINDS).flatMap((kind) =>
    Array.from({ length: WORKERS_A_KIND }, () => repeat((n) => kind(peerFor(n), n, webhook))),
  );
  await Promise.all([sample(), ...workers, repeat((n) => stall(server.url, bench.token(n), stop.signal))]);
  await Promise.all(peers.map((peer) => peer.close()));
  return samples;
}

/** Gives the faults that it found. A wrong answer throws. */
async function soak(bench: Bench, server: Server, webhook: Webhook, seconds: number): Promise<string[]> {
  const faults = growth(await mix(bench, server, webhook, seconds));
  const before = await server.usage({ collectGarbage: true });
  const { accepted, shed, recoveryMs } = await burst(bench, server, 10 * CAPACITY);
  console.log(
    `Burst: ${accepted} accepted, ${shed} shed with 429 or 503; served ${Math.round(recoveryMs)} ms after it`,
  );
  if (accepted > CAPACITY || accepted < 0.99 * CAPACITY) faults.push(`it took ${accepted} tasks, not ${CAPACITY}`);
  const after = await server.usage({ collectGarbage: true });
  show("After the burst", after);
  const left = after.heapBytes - before.heapBytes;
  if (left > BURST_SLACK_BYTES) faults.push(`the burst left ${left} bytes on the heap`);
  return faults;
}

const command: Command = new Command("npm run soak --")
  .description("Fails unless memory and handles stay flat under mixed traffic, and overload is shed")
  .option("--minutes <number>", "of mixed traffic, up to 60", Number, 10)
  .parse();
const { minutes } = command.opts<{ minutes: number }>();
if (!(minutes > 0 && minutes <= 60)) command.error("--minutes must be above 0, and at most 60");

const webhook = await startWebhook();
const args = ["--grpc-port", `${await freePort()}`, "--webhook-allow", webhook.url];
const nodeArgs = ["--max-old-space-size=512"];
const faults = await withBench(FULL, (bench) =>
  bench.withServer("legate", (server) => soak(bench, server, webhook, minutes * 60), { args, nodeArgs }),
);
webhook.close();
console.log(faults.length === 0 ? "Passed" : `Failed: ${faults.join("; ")}`);
process.exitCode = faults.length === 0 ? 0 : 1;
