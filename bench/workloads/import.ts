import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Bench } from "../bench.js";
import type { Figure } from "../load.js";
import type { Row } from "../report.js";

const SECURED_SDK = [
  "@a2a-js/sdk",
  "@a2a-js/sdk/server",
  "@a2a-js/sdk/server/express",
  "@a2a-js/sdk/server/database",
  "express",
  "jose",
  "kysely",
  "better-sqlite3",
];

/** What Legate puts off until a server opens its store and fetches its issuer's keys. */
const DEFERRED = ["better-sqlite3", "undici"];

export async function run(bench: Bench): Promise<Row[]> {
  async function timeImports(specifiers: readonly string[]): Promise<{ ms: Figure }> {
    const imports = specifiers.map((specifier) => `await import(${JSON.stringify(import.meta.resolve(specifier))});`);
    const script = `const start = performance.now(); ${imports.join(" ")} console.log(performance.now() - start);`;
    const [command = "", ...args] = bench.node;
    const { stdout } = await promisify(execFile)(command, [...args, "--input-type=module", "--eval", script]);
    return { ms: { value: Number(stdout) } };
  }

  const contenders = {
    legate: () => timeImports(["a2a-legate"]),
    withDeferred: () => timeImports(["a2a-legate", ...DEFERRED]),
    secured: () => timeImports(SECURED_SDK),
  };
  // Reads the files once, so that the disk is not what is timed.
  for (const warmUp of Object.values(contenders)) await warmUp();
  const { legate, withDeferred, secured } = await bench.interleave(contenders);
  const timed = { unit: " ms", ratio: "cost", baseline: secured.ms } as const;
  return [
    { name: "Import time, secured", ...timed, legate: legate.ms, goal: 0.6 },
    { name: "Import time with what Legate loads when it starts to serve", ...timed, legate: withDeferred.ms },
  ];
}
