// Large inputs through every interface. The baseline is ten times the time at a tenth of the size, so a ratio well
// above 1 is a cost that is worse than linear. Each is run once.

import type { Bench } from "../bench.js";
import * as inputs from "../large/inputs.js";
import { INTERFACES, type Target, withInterface } from "../large/interfaces.js";
import { slowDisk } from "../large/slow-disk.js";
import type { Figure } from "../load.js";
import type { Row } from "../report.js";

type Prepare = (size: number) => inputs.Work | Promise<inputs.Work>;

/** Its CPU time is the server's, for the whole input. */
async function timed({ server }: Target, work: inputs.Work, times = 1): Promise<Figure> {
  const before = await server.usage();
  const start = performance.now();
  await work();
  const ms = performance.now() - start;
  return { value: ms * times, cpuMicros: ((await server.usage()).cpuMicros - before.cpuMicros) * times };
}

export async function run(bench: Bench): Promise<Row[]> {
  const bytes = bench.scaled(10_000_000);
  const turns = bench.scaled(1000);
  const subscribers = bench.scaled(1000);
  const callers = bench.scaled(10_000);
  const tenth = (size: number): number => Math.ceil(size / 10);
  const count = (size: number): string => size.toLocaleString("en");
  const tokens = await Promise.all(Array.from({ length: 1.2 * callers }, (_, n) => bench.issuer.mint(1000 + n)));
  const file = `A file of ${bytes / 1e6} MB, echoed`;
  const history = `GetTask with a history of ${count(turns)} turns`;
  const rows = new Map<string, Row[]>();
  /** The ids of the conversations, by their length. */
  const conversations = new Map<number, string>();

  async function measure(
    input: string,
    through: string,
    target: Target,
    size: number,
    prepare: Prepare,
  ): Promise<void> {
    await (await prepare(tenth(size)))();
    const baseline = await timed(target, await prepare(tenth(size)), size / tenth(size));
    const legate = await timed(target, await prepare(size));
    const row: Row = { name: `${input}, through ${through}`, unit: " ms", legate, baseline, ratio: "cost" };
    rows.set(input, [...(rows.get(input) ?? []), row]);
    console.error(`  ${row.name}: ${Math.round(legate.value)} ms`);
  }

  for (const [name, way] of Object.entries(INTERFACES)) {
    await withInterface(bench, way, async (target) => {
      const isFirst = conversations.size === 0;
      const idOf = (size: number): string => conversations.get(size) ?? "";
      const unused = [...tokens];
      await measure(file, name, target, bytes, (size) => inputs.echoFile(target, size));
      if (isFirst || way.host === "gateway") {
        const converse: Prepare = (size) => async () => conversations.set(size, await inputs.converse(target, size));
        await measure(`${count(turns)} turns of one task`, name, target, turns, converse);
      }
      await measure(history, name, target, turns, (size) => inputs.readHistory(target, idOf(size), size));
      await measure(`${count(subscribers)} subscribers to ${inputs.CHUNKS} chunks`, name, target, subscribers, (size) =>
        inputs.broadcast(target, size),
      );
      await measure(`${count(callers)} sends, each with a new caller's token`, name, target, callers, (size) =>
        inputs.sendAs(target, unused.splice(0, size), bench.settings.connections),
      );
      if (!isFirst) return;
      const [command, token] = ["the command line", bench.token(0)];
      await measure(file, command, target, bytes, (size) =>
        inputs.echoFileByCommand(target, token, bench.scratch, size),
      );
      await measure(history, command, target, turns, (size) =>
        inputs.readHistoryByCommand(target, token, idOf(size), size),
      );
    });
  }
  return [...[...rows.values()].flat(), await slowDisk(bench)];
}
