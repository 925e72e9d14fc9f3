import type { ListTasksResponse, Task } from "a2a-legate";
import type { Bench, Server } from "../bench.js";
import { call, checkEcho, payload, sendEcho, wrongAnswer } from "../calls.js";
import { asLatency, driveHttp, type Figure } from "../load.js";
import type { Row } from "../report.js";
import { fillSdkStore } from "../sdk/fill.js";

const PAGE_SIZE = 50;

type Pair = Pick<Row, "legate" | "baseline">;

/** A server whose store holds the task of payload `n` under `ids[n]`, for caller `n % callers`. */
interface Filled {
  server: Server;
  ids: string[];
  callers: number;
}

export async function run(bench: Bench): Promise<Row[]> {
  const { connections, seconds } = bench.settings;
  const count = bench.scaled(100_000);

  async function bySending(server: Server, callers: number): Promise<Filled> {
    const ids = new Array<string>(count).fill("");
    await driveHttp(server, { connections, seconds: 600, count }, async (connection, n) => {
      ids[n] = await sendEcho(connection, bench.token(n % callers), n);
    });
    return { server, ids, callers };
  }

  /** Filling takes long and reading changes nothing, so one pair of servers serves all the runs. */
  function withFilled<Result>(callers: number, use: (legate: Filled, sdk: Filled) => Promise<Result>): Promise<Result> {
    return bench.withServer("legate", (legate) =>
      bench.withServer("secured", async (server) => {
        const sdk = { server, callers, ids: await fillSdkStore(server.store, count, callers) };
        return use(await bySending(legate, callers), sdk);
      }),
    );
  }

  function get({ server, ids, callers }: Filled, duration: number): Promise<Figure> {
    return driveHttp(server, { connections, seconds: duration }, async (connection) => {
      const n = Math.floor(Math.random() * count);
      const task = await call<Task>(connection, bench.token(n % callers), "GetTask", { id: ids[n] });
      checkEcho(task, payload(n));
    });
  }

  async function list({ server, callers }: Filled, duration: number): Promise<Figure> {
    const owned = count / callers;
    const run = await driveHttp(server, { connections: 1, seconds: duration }, async (connection, n) => {
      const token = bench.token(n % callers);
      const page = await call<ListTasksResponse>(connection, token, "ListTasks", { pageSize: PAGE_SIZE });
      if (page.totalSize !== owned || page.tasks.length !== Math.min(owned, PAGE_SIZE)) throw wrongAnswer(page);
    });
    return asLatency(run);
  }

  async function compare(read: typeof get, legate: Filled, sdk: Filled, warmUp: number): Promise<Pair> {
    for (const filled of [legate, sdk]) await read(filled, warmUp * bench.settings.warmUpSeconds);
    const medians = await bench.interleave({
      legate: async () => ({ read: await read(legate, seconds / 2) }),
      secured: async () => ({ read: await read(sdk, seconds / 2) }),
    });
    return { legate: medians.legate.read, baseline: medians.secured.read };
  }

  const [gets, sharedList] = await withFilled(
    bench.settings.callers,
    async (legate, sdk): Promise<[Pair, Pair]> => [
      await compare(get, legate, sdk, 1),
      await compare(list, legate, sdk, 0.25),
    ],
  );
  const ownList = await withFilled(1, (legate, sdk) => compare(list, legate, sdk, 0.5));
  const among = `among ${count.toLocaleString("en")} tasks`;
  const timed = { unit: " ms", ratio: "speedup" } as const;
  return [
    { name: `GetTask on random ids ${among}, secured`, unit: "/s", ...gets, goal: 6 },
    { name: `ListTasks ${among} of one caller, secured`, ...timed, ...ownList, goal: 5 },
    { name: `ListTasks ${among} of ${bench.settings.callers} callers, secured`, ...timed, ...sharedList },
  ];
}
