import type { IncomingMessage } from "node:http";
import type { Bench, Server } from "../bench.js";
import { wrongAnswer } from "../calls.js";
import { drive, type Figure } from "../load.js";
import type { Row } from "../report.js";
import { openStream } from "../streams.js";

export async function run(bench: Bench): Promise<Row[]> {
  const count = bench.scaled(5000);

  async function perStream(server: Server): Promise<Record<"rss" | "heap", Figure>> {
    const open: IncomingMessage[] = [];
    let announced = 0;
    async function hold(n: number): Promise<void> {
      const response = await openStream(server.url, bench.token(n), "wait 600000", (event) => {
        if ("task" in event) announced++;
      });
      open.push(response.on("error", () => {}));
    }
    const holdMore = (more: number): Promise<unknown> =>
      drive(server, new Array(bench.settings.connections).fill(hold), { seconds: 300, count: more });

    try {
      // What the first streams cost, such as compiled code, is not a cost of each stream.
      await holdMore(bench.scaled(200));
      const before = await server.usage({ collectGarbage: true });
      await holdMore(count);
      const after = await server.usage({ collectGarbage: true });
      const live = open.filter((response) => response.readable).length;
      if (live !== count + bench.scaled(200) || announced !== live) throw wrongAnswer({ live, announced });
      return {
        rss: { value: (after.rssBytes - before.rssBytes) / count / 1000 },
        heap: { value: (after.heapBytes - before.heapBytes) / count / 1000 },
      };
    } finally {
      for (const response of open) response.destroy();
    }
  }

  const { legate, bare } = await bench.interleave({
    legate: () => bench.withServer("legate", perStream),
    bare: () => bench.withServer("bare", perStream),
  });
  const among = `for each of ${count.toLocaleString("en")} open streams, against the bare SDK`;
  const size = { unit: " kB", ratio: "cost" } as const;
  return [
    { name: `Resident memory ${among}`, ...size, legate: legate.rss, baseline: bare.rss, goal: 0.6 },
    { name: `Live heap ${among}`, ...size, legate: legate.heap, baseline: bare.heap },
  ];
}
