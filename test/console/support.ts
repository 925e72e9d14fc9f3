import { execFileSync } from "node:child_process";
import { type ConsoleOptions, openConsole } from "a2a-legate/console";
import { onTestFinished } from "vitest";
import { ROOT } from "../support/cli.js";

export function buildPage() {
  execFileSync(`${ROOT}node_modules/.bin/tsc`, ["-p", "src/console/page", "--noCheck"], { cwd: ROOT });
}

export async function startConsole(options: ConsoleOptions) {
  const { url, close } = await openConsole(options);
  onTestFinished(close);
  return { url, close, read: async (path: string): Promise<any> => (await fetch(`${url}api/${path}`)).json() };
}
