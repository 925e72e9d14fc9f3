import { setTimeout as sleep } from "node:timers/promises";
import type { Task } from "a2a-legate";
import type { Bench, Server } from "../bench.js";
import { call, sendParams } from "../calls.js";
import { driveHttp } from "../load.js";

const RECOVERY_LIMIT_MS = 30_000;

export interface Burst {
  accepted: number;
  shed: number;
  /** From the last cancel until a message is served. */
  recoveryMs: number;
}

function rethrowUnlessShed(error: Error): undefined {
  if (!/^HTTP\/1.1 (429|503) .*^retry-after: \d/ims.test(error.message)) throw error;
}

/** Offers `offered` tasks that never end, cancels those that were accepted, and waits for service. */
export async function burst(bench: Bench, server: Server, offered: number): Promise<Burst> {
  const bounds = { connections: 4 * bench.settings.connections, seconds: 600 };
  const accepted: { id: string; token: string }[] = [];
  let shed = 0;
  await driveHttp(server, { ...bounds, count: offered }, async (connection, n) => {
    const params = { ...sendParams("wait 3000000"), configuration: { returnImmediately: true } };
    const answer = await call<{ task: Task }>(connection, bench.token(n), "SendMessage", params).catch(
      rethrowUnlessShed,
    );
    if (answer) accepted.push({ id: answer.task.id, token: bench.token(n) });
    else shed++;
  });
  // The newest first, or each cancel would start a queued turn.
  await driveHttp(server, { ...bounds, count: accepted.length }, (connection) => {
    const { id, token = "" } = accepted.pop() ?? {};
    return call(connection, token, "CancelTask", { id });
  });
  const start = performance.now();
  for (; performance.now() - start < RECOVERY_LIMIT_MS; await sleep(100)) {
    const recoveryMs = performance.now() - start;
    if (await bench.sends(server, 0.5).catch(rethrowUnlessShed)) return { accepted: offered - shed, shed, recoveryMs };
  }
  throw new Error(`The server still sheds load ${RECOVERY_LIMIT_MS} ms after the burst`);
}
