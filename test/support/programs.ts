import { spawnSync } from "node:child_process";

/** Whether a suite that needs `program` can run. In CI a missing program is a failure, not a skip. */
export function hasProgram(program: string, suite: string) {
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  if (spawnSync("sh", ["-c", 'command -v "$0"', program], { env }).status === 0) return true;
  if (process.env.CI) throw new Error(`${suite} needs ${program}, which is not installed`);
  process.stderr.write(`Skipping ${suite}: ${program} is not installed\n`);
  return false;
}
