import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { type ConsoleOptions, openConsole } from "a2a-legate/console";
import { onTestFinished } from "vitest";
import { ROOT } from "../support/cli.js";

/** Each file is moved into place whole, since other test files may be reading them. */
export function buildPage() {
  const page = `${ROOT}dist/console/page`;
  mkdirSync(page, { recursive: true });
  const out = mkdtempSync(`${ROOT}dist/.page-`);
  execFileSync(`${ROOT}node_modules/.bin/tsc`, ["-p", "src/console/page", "--noCheck", "--outDir", out], { cwd: ROOT });
  for (const name of readdirSync(`${out}/console/page`)) renameSync(`${out}/console/page/${name}`, `${page}/${name}`);
  rmSync(out, { recursive: true });
}

export async function startConsole(options: ConsoleOptions) {
  const { url, close } = await openConsole(options);
  onTestFinished(close);
  return { url, close, read: async (path: string): Promise<any> => (await fetch(`${url}api/${path}`)).json() };
}
