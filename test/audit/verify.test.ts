import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { postgres, sqlite } from "a2a-legate";
import Database from "better-sqlite3";
import * as fc from "fast-check";
import { beforeAll, describe, expect, it } from "vitest";
import { readCheckpoints } from "../../src/audit/read-checkpoints.js";
import { terminalLine } from "../../src/audit/terminal-log.js";
import { verifyAudit } from "../../src/audit/verify.js";
import { publishedKeys } from "../../src/identity/signing-keys.js";
import { pruneAudit } from "../../src/store/maintenance/prune-audit.js";
import { startAgent, startScripted } from "../support/agent.js";
import { runCli } from "../support/cli.js";
import { freshDatabase, hasPostgres } from "../support/postgres.js";
import { tempDir } from "../support/temp.js";
import { inStore, record, startWatched, times } from "./support.js";

const checkpoints = join(tempDir(), "checkpoints.txt");
let original: string;

/** Two runs of a server, so two writers: keys 1 to 10, and 11 to 20. */
beforeAll(async () => {
  const dataDir = tempDir();
  const made: string[] = [];
  await times(2, async () => {
    const agent = await startAgent({}, { dataDir, audit: { onCheckpoint: (checkpoint) => made.push(checkpoint) } });
    await times(10, (n) => agent.alice.send(`message ${n}`));
    await agent.close();
    original = agent.storePath;
  });
  writeFileSync(checkpoints, `\ufeff${made.join("\r\n")}`);
});

function tampered(sql: string) {
  const folder = tempDir();
  cpSync(dirname(original), folder, { recursive: true });
  const path = join(folder, "tasks.db");
  new Database(path).exec(sql).close();
  return path;
}

function verdictOf(path: string, file?: string) {
  return inStore(sqlite(path), async (store) => {
    const witness = file ? await readCheckpoints([file], await publishedKeys(store)) : undefined;
    return verifyAudit(store.audit, { witness });
  });
}

const FIRST_WRITER = "writer = (SELECT writer FROM legate_audit WHERE key = 1)";
const rewindHeads = `UPDATE legate_audit_heads AS h
  SET (seq, mac) = (SELECT seq, mac FROM legate_audit WHERE writer = h.writer ORDER BY seq DESC LIMIT 1)`;
const swap = (a: number, b: number) =>
  `UPDATE legate_audit SET key = 0 WHERE key = ${a}; UPDATE legate_audit SET key = ${a} WHERE key = ${b};
   UPDATE legate_audit SET key = ${b} WHERE key = 0`;

it("passes an untouched log, and says what it could not check", async () => {
  const unchecked = [expect.stringContaining("--checkpoint")];
  expect(await verdictOf(original)).toMatchObject({ ok: true, records: 20, writers: 2, unchecked });
  expect(await verdictOf(original, checkpoints)).toMatchObject({ ok: true, checkpoints: 2 });
});

it.each([
  [
    "an edit",
    "UPDATE legate_audit SET json = replace(json, 'alice', 'bob'), caller = 'bob' WHERE key = 4",
    "edited",
    4,
  ],
  ["a record that is no JSON", "UPDATE legate_audit SET json = '{' WHERE key = 20", "edited", 10],
  ["an edited search column", "UPDATE legate_audit SET caller = 'bob' WHERE key = 4", "edited", 4],
  ["a removal", "DELETE FROM legate_audit WHERE key IN (5, 6)", "removed", 5],
  ["a removed start", "DELETE FROM legate_audit WHERE key = 11", "removed", 1],
  ["a new order", swap(3, 4), "reordered", 3],
  ["a careless cut", "DELETE FROM legate_audit WHERE key > 17", "cut", 8],
  ["a head moved back over an edit", `UPDATE legate_audit_heads SET seq = 0 WHERE ${FIRST_WRITER}`, "edited", 0],
  [
    "a forged anchor",
    `INSERT INTO legate_audit_anchors SELECT writer, seq, mac, mac FROM legate_audit WHERE key = 3;
     DELETE FROM legate_audit WHERE key <= 3`,
    "removed",
    1,
  ],
])("finds %s", async (_, sql, kind, seq) => {
  expect(await verdictOf(tampered(sql))).toMatchObject({ ok: false, faults: [{ kind, seq }] });
});

it.each([
  ["a careful cut", `DELETE FROM legate_audit WHERE key > 17; ${rewindHeads}`, "cut"],
  [
    "a missing writer",
    `DELETE FROM legate_audit_heads WHERE ${FIRST_WRITER}; DELETE FROM legate_audit WHERE key <= 10`,
    "missing_writer",
  ],
  [
    "a wiped store",
    "DELETE FROM legate_audit_heads; DELETE FROM legate_audit; DELETE FROM legate_entries",
    "checkpoint",
  ],
])("finds %s with a checkpoint, and only with one", async (_, sql, kind) => {
  const path = tampered(sql);
  expect((await verdictOf(path)).ok).toBe(true);
  expect(await verdictOf(path, checkpoints)).toMatchObject({ ok: false, faults: [{ kind }] });
});

it("finds any change to any column of any record", async () => {
  const key = fc.integer({ min: 1, max: 20 });
  const text = fc
    .constantFrom("json", "mac", "writer", "caller", "task_id", "outcome")
    .map((c) => `${c} = ${c} || ' '`);
  const number = fc
    .tuple(fc.constantFrom("seq", "at"), fc.constantFrom(-20, -1, 1, 20))
    .map(([c, by]) => `${c} = ${c} + ${by}`);
  await fc.assert(
    fc.property(key, fc.oneof(text, number), async (at, change) => {
      expect((await verdictOf(tampered(`UPDATE legate_audit SET ${change} WHERE key = ${at}`))).ok).toBe(false);
    }),
    { numRuns: 40 },
  );
});

it("passes after pruning, and still finds what is removed next", async () => {
  const path = tampered("");
  const pruned = await inStore(sqlite(path), async (store) => {
    const [boundary] = await store.audit.query({ after: 14, limit: 1 });
    return pruneAudit(store, { before: boundary!.at });
  });
  expect(pruned).toBeGreaterThanOrEqual(10);
  expect(await verdictOf(path, checkpoints)).toMatchObject({ ok: true, writers: 2, pruned, records: 20 - pruned });
  new Database(path).exec(`DELETE FROM legate_audit WHERE key = ${pruned + 1}`).close();
  expect(await verdictOf(path)).toMatchObject({ ok: false, faults: [{ kind: "removed" }] });
});

it.each([
  ["JSON", (line: string) => line],
  ["text", (line: string) => terminalLine(JSON.parse(line), false)],
  ["quoted JSON", (log: string) => `${JSON.stringify({ log })}\n`],
])("in a log of %s, a caller's imitation of a checkpoint is no fault, and an altered one is", async (_, format) => {
  const agent = await startWatched({}, { alerts: { thresholds: { probedTasks: 1 } } });
  const imitation = readFileSync(checkpoints, "utf8").slice(1, 60);
  await (await agent.as({ sub: imitation })).rpc("GetTask", { id: imitation });
  await agent.close();
  const [file, log] = [join(tempDir(), "server.log"), agent.lines.map(format).join("")];
  writeFileSync(file, log);
  expect(agent.lines.find((line) => line.includes("task_probing"))).toContain(imitation);
  expect(await verdictOf(agent.storePath, file)).toMatchObject({ ok: true, checkpoints: 1 });
  writeFileSync(
    file,
    log + format(agent.lines.findLast((line) => line.includes("Audit checkpoint"))!.replace(".eyJ", ".fyJ")),
  );
  expect(await verdictOf(agent.storePath, file)).toMatchObject({ checkpoints: 1, faults: [{ kind: "checkpoint" }] });
});

it("exits 1 on a broken chain, and on a file without checkpoints", async () => {
  const verify = (path: string, ...args: string[]) => runCli(["audit", "verify", "--store", path, ...args]);
  expect(await verify(original, "--caller", "alice")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/intact.*matching: 20/),
  });
  expect(await verify(tampered(swap(3, 4)))).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("record 3 is out of order"),
  });
  expect(await verify(original, "--checkpoint", import.meta.filename)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("No checkpoint"),
  });
});

it("verifies a log against the server's own after a crash under load", async () => {
  const agent = await startScripted({ env: { LEGATE_LOG: "info" } });
  await agent.alice.send("before");
  const { stdout: early } = await runCli(["audit", "checkpoint", "--store", agent.store]);
  let sent = 0;
  const load = Array.from({ length: 8 }, () => times(500, () => agent.alice.send(`${sent++}`)).catch(() => {}));
  await expect.poll(() => sent, { interval: 5 }).toBeGreaterThan(100);
  await agent.stop("SIGKILL");
  await Promise.all(load);
  const again = await startScripted({ store: agent.store, issuer: agent.issuer, env: { LEGATE_LOG: "info" } });
  await again.alice.send("after");
  const log = join(tempDir(), "server.log");
  writeFileSync(log, early + (await again.stop()).stderr);
  const verdict = await verdictOf(agent.store, log);
  expect(verdict).toMatchObject({ ok: true, writers: 2, checkpoints: 2 });
  expect(verdict.records).toBeGreaterThan(90);
});

describe.skipIf(!hasPostgres("audit verification"))("on PostgreSQL", () => {
  it("finds no fault while replicas write", async () => {
    const store = postgres(await freshDatabase());
    const replicas = [await startWatched({ store }), await startWatched({ store })];
    await inStore(store, async ({ audit }) => {
      await Promise.all(Array.from({ length: 2500 }, () => audit.append(record())));
      let writing = true;
      const load = Promise.all(replicas.map(({ alice }) => times(60, () => alice.send("hello")))).then(
        () => (writing = false),
      );
      while (writing) expect((await verifyAudit(audit)).faults).toEqual([]);
      await load;
      expect(await verifyAudit(audit)).toMatchObject({ ok: true, records: 2620, writers: 3 });
    });
  });
});
