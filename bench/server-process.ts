import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { extname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Connection } from "./connection.js";
import type { Usage, UsageRequest } from "./gauge.js";

const START_LIMIT_MS = 120_000;

export interface ServerProcess {
  port: number;
  url: string;
  usage(options?: UsageRequest): Promise<Usage>;
  stop(): Promise<void>;
}

/** The file of a program, named from this folder and without an extension, whether compiled or not. */
export function programFile(name: string): string {
  return fileURLToPath(new URL(name + extname(import.meta.url), import.meta.url));
}

export async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Runs `program` in `folder` with `--port` added, and waits until it listens. `node` is the command for Node. */
export async function startServer(
  node: string[],
  program: string[],
  folder: string,
  settings: NodeJS.ProcessEnv = {},
): Promise<ServerProcess> {
  const port = await freePort();
  const logFile = join(folder, "server.log");
  const log = openSync(logFile, "w");
  const [command = "", ...args] = [...node, "--expose-gc", "--import", programFile("gauge"), ...program];
  const env = { ...process.env, LEGATE_DATA: folder, ...settings };
  const child = spawn(command, [...args, "--port", String(port)], { env, stdio: ["ignore", log, log, "ipc"] });
  closeSync(log);
  const exited = once(child, "exit");

  function failure(what: string): Error {
    return new Error(`${program.join(" ")} ${what}:\n${readFileSync(logFile, "utf8").slice(-4000)}`);
  }

  const deadline = Date.now() + START_LIMIT_MS;
  while (!(await isListening(port))) {
    if (!child.connected || Date.now() > deadline) {
      child.kill("SIGKILL");
      throw failure("did not start");
    }
    await sleep(5);
  }
  return {
    port,
    url: `http://127.0.0.1:${port}/`,
    async usage(options = { collectGarbage: false }) {
      if (!child.connected) throw failure("ended early");
      child.send(options);
      const [usage] = await Promise.race([once(child, "message"), exited.then(() => [])]);
      if (!usage) throw failure("ended early");
      return usage;
    },
    async stop() {
      if (!child.connected) throw failure("ended early");
      child.disconnect();
      await exited;
    },
  };
}

async function isListening(port: number): Promise<boolean> {
  const connection = await Connection.open(port).catch(() => undefined);
  connection?.close();
  return connection !== undefined;
}
