import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { sendEcho } from "./calls.js";
import type { Pinning } from "./cores.js";
import { AUDIENCE, type Issuer } from "./issuer.js";
import { driveHttp, type Figure, percentile, type Throughput } from "./load.js";
import { programFile, type ServerProcess, startServer } from "./server-process.js";
import type { Settings } from "./settings.js";

/** The programs that are compared. All take `--port`, `--issuer`, `--audience` and `--store`. */
const SERVERS = {
  legate: ["../examples/scripted-agent/main"],
  bare: ["sdk/bare"],
  bareHttp: ["sdk/bare-http"],
  secured: ["sdk/secured"],
  securedNormal: ["sdk/secured", "--synchronous", "NORMAL"],
};

export interface ServerOptions {
  /** A new SQLite file unless given. */
  store?: string;
  args?: string[];
  nodeArgs?: string[];
  env?: NodeJS.ProcessEnv;
}

export interface Server extends ServerProcess {
  store: string;
}

/** A name from the table, or a workload's own program, named from this folder and without an extension. */
export type ServerKind = keyof typeof SERVERS | { program: string };

type Figures = Record<string, Figure>;

/** What a workload works with. */
export class Bench {
  constructor(
    readonly settings: Settings,
    readonly issuer: Issuer,
    /** One for each caller. */
    readonly tokens: readonly string[],
    readonly pinning: Pinning,
    readonly scratch: string,
  ) {}

  /** The command that starts Node on the servers' core. */
  get node(): string[] {
    return [...this.pinning.prefix, process.execPath, ...process.execArgv];
  }

  /** The token of the caller whose turn request number `n` is. */
  token(n: number): string {
    return this.tokens[n % this.tokens.length] ?? "";
  }

  scaled(size: number): number {
    return Math.ceil(size * this.settings.scale);
  }

  /** Starts a fresh server, and stops it when `use` ends. */
  async withServer<Result>(
    kind: ServerKind,
    use: (server: Server) => Promise<Result>,
    options: ServerOptions = {},
  ): Promise<Result> {
    const folder = mkdtempSync(join(this.scratch, "server-"));
    const { store = join(folder, "tasks.db"), args = [], nodeArgs = [] } = options;
    const [name = "", ...own] = typeof kind === "string" ? SERVERS[kind] : [kind.program];
    const common = ["--issuer", this.issuer.url, "--audience", AUDIENCE, "--store", store];
    const server = await startServer(
      [...this.node, ...nodeArgs],
      [programFile(name), ...own, ...common, ...args],
      folder,
      options.env,
    );
    try {
      return await use({ ...server, store });
    } finally {
      await server.stop();
    }
  }

  /** Blocking sends from all callers on all connections. */
  sends(server: Server, seconds = this.settings.seconds): Promise<Throughput> {
    const { connections } = this.settings;
    return driveHttp(server, { connections, seconds }, (connection, n) => sendEcho(connection, this.token(n), n));
  }

  async warmSends(server: Server): Promise<Throughput> {
    await this.sends(server, this.settings.warmUpSeconds);
    return this.sends(server);
  }

  /** Runs the contenders in turn, once for each run, and gives the median of each one's figures. */
  async interleave<Contenders extends Record<string, () => Promise<Figures>>>(
    contenders: Contenders,
  ): Promise<{ [Name in keyof Contenders]: Awaited<ReturnType<Contenders[Name]>> }> {
    const entries = Object.entries(contenders).map(([name, measure]) => ({ name, measure, runs: [] as Figures[] }));
    for (let run = 1; run <= this.settings.runs; run++) {
      for (const { name, measure, runs } of entries) {
        const figures = await measure();
        runs.push(figures);
        const values = Object.entries(figures).map(([label, { value }]) => `${label} ${Number(value.toPrecision(4))}`);
        console.error(`  run ${run}, ${name}: ${values.join(", ")}`);
      }
    }
    return Object.fromEntries(entries.map(({ name, runs }) => [name, medianOf(runs)])) as never;
  }
}

/** The median of each number, in records that all have one shape. */
function medianOf(samples: readonly unknown[]): unknown {
  const [first] = samples;
  if (typeof first === "number") return percentile(samples as number[], 0.5);
  const records = samples as Record<string, unknown>[];
  return Object.fromEntries(Object.keys(first ?? {}).map((key) => [key, medianOf(records.map((each) => each[key]))]));
}
