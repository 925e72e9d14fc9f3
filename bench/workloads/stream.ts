import type { Bench, Server } from "../bench.js";
import type { Figure } from "../load.js";
import type { Row } from "../report.js";
import { streamChunks } from "../streams.js";

export async function run(bench: Bench): Promise<Row[]> {
  const [short, long, longest] = [bench.scaled(2000), bench.scaled(10_000), bench.scaled(100_000)];

  async function time(server: Server, count: number): Promise<Figure> {
    return { value: await streamChunks(server.url, bench.token(0), count) };
  }

  async function bothLengths(server: Server): Promise<Record<"short" | "long", Figure>> {
    const warm = performance.now() + (bench.settings.warmUpSeconds / 4) * 1000;
    while (performance.now() < warm) await time(server, 100);
    return { short: await time(server, short), long: await time(server, long) };
  }

  const { legate, secured } = await bench.interleave({
    legate: () =>
      bench.withServer("legate", async (server) => ({
        ...(await bothLengths(server)),
        longest: await time(server, longest),
      })),
    secured: () => bench.withServer("secured", bothLengths),
  });
  const name = (count: number): string => `One stream of ${count.toLocaleString("en")} chunks`;
  const timed = { unit: " ms", ratio: "speedup" } as const;
  return [
    { name: `${name(short)}, secured`, ...timed, legate: legate.short, baseline: secured.short, goal: 10 },
    { name: `${name(long)}, secured`, ...timed, legate: legate.long, baseline: secured.long, goal: 50 },
    {
      name: `${name(longest)}: time a chunk, against Legate's at ${long.toLocaleString("en")}`,
      unit: " µs",
      legate: { value: (legate.longest.value / longest) * 1000 },
      baseline: { value: (legate.long.value / long) * 1000 },
      ratio: "cost",
      goal: 1.25,
    },
  ];
}
