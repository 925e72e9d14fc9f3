import { randomBytes } from "node:crypto";
import { startCluster } from "../../chaos/postgres-cluster.js";
import type { Bench, ServerKind } from "../bench.js";
import type { Figure } from "../load.js";
import type { Row } from "../report.js";

export async function run(bench: Bench): Promise<Row[]> {
  const cluster = await startCluster();
  const env = { LEGATE_SECRET: randomBytes(32).toString("base64") };

  async function measure(kind: ServerKind): Promise<{ sends: Figure }> {
    const store = await cluster.createDatabase();
    return { sends: await bench.withServer(kind, (server) => bench.warmSends(server), { store, env }) };
  }

  try {
    const { legate, secured } = await bench.interleave({
      legate: () => measure("legate"),
      secured: () => measure("secured"),
    });
    const name = "Blocking send on PostgreSQL, against the secured SDK";
    return [{ name, unit: "/s", legate: legate.sends, baseline: secured.sends, goal: 8 }];
  } finally {
    await cluster.remove();
  }
}
