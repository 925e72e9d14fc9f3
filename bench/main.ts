import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { basename, extname } from "node:path";
import { Argument, Command, Option } from "commander";
import type { Bench } from "./bench.js";
import { withBench } from "./open-bench.js";
import { profileSends } from "./profile.js";
import { markdownTable, type Row } from "./report.js";
import { FULL, QUICK } from "./settings.js";

/** What each file in workloads/ exports. */
interface Workload {
  run(bench: Bench): Promise<Row[]>;
}

const extension = extname(import.meta.url);
const available = readdirSync(new URL("workloads/", import.meta.url))
  .filter((file) => extname(file) === extension)
  .map((file) => basename(file, extension));

/** A workload that fails is named, and costs only its own rows. */
async function runWorkloads(bench: Bench, names: readonly string[], quick: boolean): Promise<void> {
  const rows: Row[] = [];
  const failed: string[] = [];
  for (const name of names) {
    console.error(name);
    const start = Date.now();
    try {
      const workload: Workload = await import(`./workloads/${name}${extension}`);
      const made = await workload.run(bench);
      rows.push(...made);
      // So that a run which is stopped keeps what it has measured.
      if (!quick && names.length > 1) console.error(markdownTable(made));
      console.error(`  took ${Math.round((Date.now() - start) / 1000)} s`);
    } catch (error) {
      console.error(error);
      failed.push(name);
    }
  }
  console.log(
    `Node ${process.version} on ${cpus().length} x ${cpus()[0]?.model}; ${bench.pinning.description}. Runs: ${bench.settings.runs}.`,
  );
  if (quick) console.log("A quick run: short, cold and at a small size, so no goal is judged.");
  console.log(`\n${markdownTable(quick ? rows.map((row) => ({ ...row, goal: undefined })) : rows)}`);
  if (failed.length === 0) return;
  console.log(`\nFailed: ${failed.join(", ")}`);
  process.exitCode = 1;
}

const command = new Command("npm run bench --")
  .description("Runs Legate and the official SDK side by side, and prints a Markdown table")
  .addArgument(new Argument("[workloads...]", "all of them unless named").choices(available))
  .option("--quick", "one short run at a small size, to see that everything works")
  .addOption(new Option("--runs <count>", "how many runs the median is of").choices(["1", "3", "5", "7"]))
  .option("--cpu-prof <file>", "only take a CPU profile of Legate under the send load")
  .parse();
const { quick = false, runs, cpuProf } = command.opts<{ quick?: boolean; runs?: string; cpuProf?: string }>();

const settings = { ...(quick ? QUICK : FULL), ...(runs && { runs: Number(runs) }) };
await withBench(settings, (bench) =>
  cpuProf
    ? profileSends(bench, cpuProf)
    : runWorkloads(bench, command.args.length > 0 ? command.args : available, quick),
);
