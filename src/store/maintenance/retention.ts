import type { Logger } from "pino";
import { badConfiguration } from "../../protocol/errors.js";
import type { Store } from "../contract.js";
import { pruneTasks } from "./deletion.js";

const LONGEST_GAP_MS = 600_000;
const SHORTEST_GAP_MS = 100;

/** Deletes an agent's ended tasks as they pass the age `retentionMs`. Await the result before closing the store. */
export function enforceRetention(store: Store, agent: string, retentionMs: number, log: Logger): () => Promise<void> {
  if (!(retentionMs > 0)) throw badConfiguration("A retention is a number of milliseconds above 0.");
  const stopping = new AbortController();
  let running: Promise<void> | undefined;

  async function prune(): Promise<void> {
    try {
      const tasks = await pruneTasks(store, { agent, before: Date.now() - retentionMs, signal: stopping.signal });
      if (tasks > 0) log.info({ agent, tasks }, "Deleted tasks that were past their retention");
    } catch (err) {
      log.warn({ err, agent }, "Old tasks were not deleted; this is tried again");
    }
    running = undefined;
  }

  // A process that never lives for a whole gap still prunes.
  running = prune();
  const gap = Math.min(Math.max(retentionMs / 10, SHORTEST_GAP_MS), LONGEST_GAP_MS);
  const timer = setInterval(() => (running ??= prune()), gap).unref();
  return async () => {
    clearInterval(timer);
    stopping.abort();
    await running;
  };
}
