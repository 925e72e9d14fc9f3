import { spawnSync } from "node:child_process";
import { join } from "node:path";
import type { Bench, Server } from "../bench.js";
import { sendEcho } from "../calls.js";
import { driveHttp, type Figure } from "../load.js";
import type { Row } from "../report.js";

const DELAY_MS = 2;

const SHIM = `
#include <sys/syscall.h>
#include <unistd.h>
int fsync(int fd) { usleep(${DELAY_MS * 1000}); return syscall(SYS_fsync, fd); }
int fdatasync(int fd) { usleep(${DELAY_MS * 1000}); return syscall(SYS_fdatasync, fd); }
`;

/** Needs Linux and a C compiler. */
export async function slowDisk(bench: Bench): Promise<Row> {
  const row = { name: `Blocking send with ${DELAY_MS} ms added to each fsync, against the secured SDK`, unit: "/s" };
  const library = join(bench.scratch, "slow-fsync.so");
  const compiled = spawnSync("cc", ["-shared", "-fPIC", "-x", "c", "-o", library, "-"], { input: SHIM });
  if (process.platform !== "linux" || compiled.status !== 0) return row;

  async function measure(server: Server): Promise<Figure> {
    const sends = await bench.warmSends(server);
    const alone = await driveHttp(server, { connections: 1, seconds: 5, count: 9 }, (connection, n) =>
      sendEcho(connection, bench.token(n), n),
    );
    if (alone.medianMs < DELAY_MS) throw new Error("A send was answered without waiting for the slowed fsync");
    return sends;
  }
  const options = { env: { LD_PRELOAD: library } };
  const legate = await bench.withServer("legate", measure, options);
  return { ...row, legate, baseline: await bench.withServer("secured", measure, options) };
}
