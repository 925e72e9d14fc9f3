import { spawn } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { freePort } from "../../bench/server-process.js";
import { serverFolder, untilAnswering } from "../../chaos/postgres-cluster.js";

/** Puts PgBouncer, in transaction mode and with few connections, before a database until the test ends. */
export async function throughPooler(databaseUrl: string) {
  const url = new URL(databaseUrl);
  const user = serverFolder();
  const port = await freePort();
  const settings = [
    "[databases]",
    `* = host=127.0.0.1 port=${url.port} user=postgres`,
    "[pgbouncer]",
    "listen_addr = 127.0.0.1",
    `listen_port = ${port}`,
    "unix_socket_dir =",
    "auth_type = any",
    "pool_mode = transaction",
    "default_pool_size = 3",
    "server_round_robin = 1",
  ];
  writeFileSync(join(user.cwd, "pgbouncer.ini"), settings.join("\n"), { mode: 0o644 });
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const pooler = spawn("pgbouncer", ["pgbouncer.ini"], { ...user, env, stdio: "ignore" });
  onTestFinished(() => {
    pooler.kill("SIGKILL");
    rmSync(user.cwd, { recursive: true });
  });
  url.port = String(port);
  await untilAnswering(url.href, pooler);
  return url.href;
}
