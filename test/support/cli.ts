import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { afterAll } from "vitest";
import { tempDir } from "./temp.js";

export const ROOT = fileURLToPath(new URL("../../", import.meta.url));
export const CLI = `${ROOT}src/cli/main.ts`;
export const TSX = ["--import", pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href];

export interface ProgramOptions {
  /** A fresh folder unless given. */
  cwd?: string;
  env?: Record<string, string | undefined>;
  stdin?: string | Buffer;
}

const running = new Set<ChildProcess>();

afterAll(() => {
  for (const child of running) child.kill("SIGKILL");
});

/** Starts any program, apart from the user's own settings. With `stdin` null, its input stays open. */
export function startProcess(
  program: string,
  args: string[],
  { cwd = tempDir(), env, stdin = "" }: Omit<ProgramOptions, "stdin"> & { stdin?: string | Buffer | null } = {},
) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => name === "LEGATE_LOG" || !name.startsWith("LEGATE_"),
  );
  const own = { TSX_TSCONFIG_PATH: `${ROOT}tsconfig.json`, XDG_CONFIG_HOME: `${cwd}/.config` };
  const child = spawn(program, args, { cwd, env: { ...Object.fromEntries(inherited), ...own, ...env } });
  running.add(child);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  child.stdin.on("error", () => {});
  if (stdin !== null) child.stdin.end(stdin);
  const done = once(child, "close").then(([code]) => {
    running.delete(child);
    return { code: code as number | null, ...output };
  });
  return {
    child,
    output,
    done,
    /** The first match in either output. Rejects if the process ends without one. */
    async waitFor(pattern: RegExp) {
      for (;;) {
        const match = pattern.exec(output.stdout) ?? pattern.exec(output.stderr);
        if (match) return match;
        if (!running.has(child)) throw new Error(`Ended without ${pattern}:\n${output.stdout}\n${output.stderr}`);
        await new Promise((resolve) => setTimeout(resolve, 20));
      }
    },
    stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return done;
    },
  };
}

/** Starts a TypeScript file from source. */
export function startSource(file: string, args: string[] = [], options?: ProgramOptions) {
  return startProcess(process.execPath, [...TSX, file, ...args], options);
}

export function startCli(args: string[], options?: ProgramOptions) {
  return startSource(CLI, args, options);
}

/** Runs `legate` to its end, giving `{ code, stdout, stderr }`. */
export function runCli(args: string[], options?: ProgramOptions) {
  return startCli(args, options).done;
}
