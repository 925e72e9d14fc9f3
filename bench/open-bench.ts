import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Bench } from "./bench.js";
import { pinCores } from "./cores.js";
import { startIssuer } from "./issuer.js";
import type { Settings } from "./settings.js";

/** Sets up an issuer, its callers' tokens and a scratch folder that goes when the process ends. */
export async function withBench<Result>(settings: Settings, use: (bench: Bench) => Promise<Result>): Promise<Result> {
  const scratch = mkdtempSync(join(tmpdir(), "legate-bench-"));
  process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
  const issuer = await startIssuer();
  const tokens = await Promise.all(Array.from({ length: settings.callers }, (_, caller) => issuer.mint(caller)));
  return use(new Bench(settings, issuer, tokens, pinCores(), scratch)).finally(issuer.close);
}
