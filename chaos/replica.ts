import { type ChildProcess, execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { programFile } from "../bench/server-process.js";

const STDERR_KEPT = 4000;

export interface ReplicaOptions {
  store: string;
  port: number;
  leaseMs: number;
  bug?: string;
  env: NodeJS.ProcessEnv;
  onStart(turn: string): void;
  /** The process ended, and nobody had killed it. */
  onCrash(report: string): void;
}

/** One process of chaos/agent.ts, which comes back on the same port. */
export class Replica {
  readonly url: string;
  readonly #options: ReplicaOptions;
  #child: ChildProcess | undefined;
  #closed: Promise<unknown> = Promise.resolve();

  constructor(options: ReplicaOptions) {
    this.#options = options;
    this.url = `http://127.0.0.1:${options.port}/`;
  }

  async start(): Promise<void> {
    const { store, port, leaseMs, bug = "", env, onStart, onCrash } = this.#options;
    const args = [store, String(port), String(leaseMs), bug];
    const child = fork(programFile("../chaos/agent"), args, { env, stdio: ["ignore", "pipe", "pipe", "ipc"] });
    this.#child = child;
    let stderr = "";
    child.stderr?.on("data", (bytes) => {
      stderr = (stderr + bytes).slice(-STDERR_KEPT);
    });
    createInterface(child.stdout as Readable).on("line", (line) => {
      if (line.startsWith("started ")) onStart(line.slice("started ".length));
    });
    this.#closed = once(child, "close").then(
      ([code, signal]) => this.#child === child && onCrash(`${signal ?? code}\n${stderr}`),
    );
    await Promise.race([once(child, "message"), this.#closed]);
  }

  signal(name: NodeJS.Signals): void {
    this.#child?.kill(name);
  }

  async kill(): Promise<void> {
    this.signal("SIGKILL");
    this.#child = undefined;
    await this.#closed;
  }

  /** To this process, a disk on which no file grows past `bytes`. It needs util-linux. */
  limitFiles(bytes: number | "unlimited"): void {
    execFileSync("prlimit", [`--pid=${this.#child?.pid}`, `--fsize=${bytes}:`]);
  }
}
