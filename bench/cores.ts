import { spawnSync } from "node:child_process";

export interface Pinning {
  /** What goes before a server's command line. */
  prefix: string[];
  description: string;
}

/** Keeps the last core for servers, and moves this process, and so the load and any database, to the others. */
export function pinCores(): Pinning {
  const pid = String(process.pid);
  const { stdout } = spawnSync("taskset", ["-pc", pid], { encoding: "utf8" });
  const cores = (stdout?.match(/[\d,-]+$/m)?.[0].split(",") ?? []).flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });
  const server = cores.pop();
  if (cores.length === 0 || spawnSync("taskset", ["-apc", cores.join(), pid]).status !== 0) {
    return { prefix: [], description: "not pinned, which needs taskset and two cores" };
  }
  return {
    prefix: ["taskset", "-c", String(server)],
    description: `server on core ${server}, load on ${cores.join()}`,
  };
}
