import { readFileSync } from "node:fs";
import type { Profiler } from "node:inspector";
import { basename, dirname, resolve } from "node:path";
import type { Bench } from "./bench.js";

const SHOWN = 40;

/** Writes a CPU profile of Legate under the send load, and prints the functions that took longest themselves. */
export async function profileSends(bench: Bench, path: string): Promise<void> {
  const file = resolve(path);
  const nodeArgs = ["--cpu-prof", "--cpu-prof-dir", dirname(file), "--cpu-prof-name", basename(file)];
  const seconds = 3 * bench.settings.seconds;
  const { value, cpuMicros } = await bench.withServer(
    "legate",
    (server) => bench.sends(server, bench.settings.warmUpSeconds).then(() => bench.sends(server, seconds)),
    { nodeArgs },
  );
  console.log(`${Math.round(value)} sends a second, ${Math.round(cpuMicros)} µs of CPU each. Profile: ${file}\n`);

  const { nodes, samples = [], startTime, endTime }: Profiler.Profile = JSON.parse(readFileSync(file, "utf8"));
  const measured = samples.slice(-Math.floor((samples.length * seconds * 1e6) / (endTime - startTime)));
  const frames = new Map(nodes.map(({ id, callFrame }) => [id, callFrame]));
  const hits = new Map<string, number>();
  for (const id of measured) {
    const { functionName, url = "", lineNumber = 0 } = frames.get(id) ?? {};
    const place = url && `${url.split("/").slice(-2).join("/")}:${lineNumber + 1}`;
    const name = `${functionName || "(anonymous)"} ${place}`;
    hits.set(name, (hits.get(name) ?? 0) + 1);
  }
  for (const [name, count] of [...hits].sort(([, a], [, b]) => b - a).slice(0, SHOWN)) {
    console.log(`${((100 * count) / measured.length).toFixed(1).padStart(5)}%  ${name}`);
  }
}
