import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type StoreProvider, sqlite } from "a2a-legate";
import { observeCalls } from "a2a-legate/audit";
import { openConsole } from "a2a-legate/console";
import { pino } from "pino";
import type { Bench } from "../bench.js";
import { percentile } from "../load.js";
import type { Row } from "../report.js";

const log = pino({ level: "silent" });
const RECORDS_PER_WRITER = 20_000;
const SPACING_MS = 100;

export async function run(bench: Bench): Promise<Row[]> {
  const count = bench.scaled(1_000_000);
  const store = sqlite(join(bench.scratch, "console.db"));
  const start = Date.now() - count * SPACING_MS;
  const oldestTask = await fill(store, count, start);
  const page = await openConsole({ store, log });
  const read = async <Reading>(path: string): Promise<Reading> =>
    (await fetch(`${page.url}api/${path}`)).json() as never;
  const row = (what: string, unit: string, value: number): Row => {
    return { name: `Console on ${count.toLocaleString("en")} audit records: ${what}`, unit, legate: { value } };
  };

  async function search(what: string, query: string, expected: number): Promise<Row> {
    const times: number[] = [];
    for (let run = 0; run < bench.settings.runs; run++) {
      const began = performance.now();
      const { items } = await read<{ items: unknown[] }>(`audit?${query}`);
      times.push(performance.now() - began);
      if (items.length !== expected) throw new Error(`${what} gave ${items.length} records, not ${expected}`);
    }
    return row(what, " ms", percentile(times, 0.5));
  }

  async function verify(): Promise<Row> {
    for (const began = performance.now(); ; await sleep(100)) {
      const { running, verdict } = await read<{ running: boolean; verdict?: { ok: boolean; records: number } }>(
        "verification",
      );
      if (running) continue;
      if (!verdict?.ok || verdict.records !== count) throw new Error("The audit log did not verify");
      return row("verifying all of them, in the background", " s", (performance.now() - began) / 1000);
    }
  }

  try {
    return [
      await search("the latest page", "", 50),
      await search("the oldest minute", `since=${start}&until=${start + 60_000}`, 50),
      await search("the oldest task, which scans them all", `task=${oldestTask}`, 1),
      await verify(),
    ];
  } finally {
    await page.close();
  }
}

/** Gives the task of the first record. Closing a writer waits for its records, which keeps the queue short. */
async function fill(store: StoreProvider, count: number, start: number): Promise<string> {
  const first = randomUUID();
  for (let n = 0; n < count;) {
    const { hooks, close } = await observeCalls({ name: `caller-${n}`, store, log });
    for (const end = Math.min(n + RECORDS_PER_WRITER, count); n < end; n++) {
      hooks.audit({
        ts: new Date(start + n * SPACING_MS).toISOString(),
        direction: "out",
        caller: "",
        callee: "https://reviewer.example.com",
        method: "SendMessage",
        outcome: "ok",
        task_id: n === 0 ? first : randomUUID(),
        session_id: randomUUID(),
        message_sha256: "0".repeat(64),
        content_type_tags: ["text/plain"],
      });
    }
    await close();
  }
  return first;
}
