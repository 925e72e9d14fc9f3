// `npm run chaos`: see docs/operations.md.

import { Command, Option } from "commander";
import { type RunOptions, type RunResult, runChaos } from "./run.js";

const VIOLATIONS_SHOWN = 30;
const STORES = ["postgres", "sqlite"] as const;

const command = new Command("npm run chaos --")
  .description("Injects faults under load, then compares what callers were told with what is stored")
  .addOption(new Option("--store <kind>", "only this store").choices(STORES))
  .option("--seed <text>", "fixes the faults and the callers' scripts, though not their timing", "1")
  .option("--faults <count>", "for each store", count, 210)
  .option("--callers <count>", "working at once", count, 12)
  .option("--patience <seconds>", "how long a task may still run after the last fault", count, 30)
  .addOption(new Option("--plant <bug>", "shows that the checker catches it").choices(["early-ack"]));

function count(value: string): number {
  return /^[1-9]\d{0,5}$/.test(value) ? Number(value) : command.error(`${value} is not a whole number above 0`);
}

function summary({ faults, history, stored, violations }: RunResult): string {
  const states: Record<string, number> = {};
  for (const { state } of stored.tasks.values()) states[state] = (states[state] ?? 0) + 1;
  const events = history.streams.reduce((sum, stream) => sum + stream.events.length, 0);
  const listed = (counts: Record<string, number>): string[] =>
    Object.entries(counts).map(([name, n]) => `  ${name}: ${n}`);
  return [
    "Faults",
    ...listed(faults),
    "Tasks",
    ...listed(states),
    "Checked",
    ...listed({
      messages: history.accepted.length,
      answers: history.tasks.length,
      streams: history.streams.length,
      "streamed events": events,
      "handler starts": history.starts.length,
      "of them, turns resumed": history.starts.length - new Set(history.starts).size,
    }),
    `Violations: ${violations.length}`,
    ...violations.slice(0, VIOLATIONS_SHOWN).map((violation) => `  ${violation}`),
  ].join("\n");
}

const { store, seed, faults, callers, patience, plant } = command.parse().opts();
for (const kind of store ? [store as RunOptions["store"]] : STORES) {
  const onFault = (name: string, number: number): void => console.error(`${kind} ${number}/${faults}: ${name}`);
  const result = await runChaos({
    store: kind,
    seed,
    faults,
    callers,
    bug: plant,
    patienceMs: patience * 1000,
    onFault,
  });
  console.log(`${kind}, seed ${seed}\n${summary(result)}\n`);
  if (result.violations.length > 0) process.exitCode = 1;
}
