import type { Writer } from "../assemble.js";
import type { LinkedRecord } from "../audit-chain.js";
import type { AuditRecord } from "../audit-contract.js";
import { auditOf, type Committer, sizeOf, type TaskWrite, type WriteResult } from "../database.js";
import type { SqliteDatabase } from "./database.js";
import { TaskWrites } from "./task-writes.js";

/** Processes that share a file have no way to signal one another. */
const POLL_MS = 100;

export function sqliteCommitter(db: SqliteDatabase, writer: Writer): Committer {
  const tasks = new TaskWrites(db, writer.key);
  const insertAudit =
    db.connection.prepare(`INSERT OR FAIL INTO legate_audit (at, caller, task_id, outcome, writer, seq, mac, json)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?)`);
  const moveHead = db.connection.prepare(
    "INSERT OR REPLACE INTO legate_audit_heads (writer, seq, mac) VALUES (?, ?, ?)",
  );
  let records: AuditRecord[] = [];
  let linked: LinkedRecord[] = [];

  db.hooks = {
    begun(): void {
      records = [];
      tasks.webhooksDue = false;
    },
    beforeCommit(): void {
      linked = writer.chain.link(records);
      for (const row of linked)
        insertAudit.run(row.at, row.caller, row.taskId, row.outcome, row.writer, row.seq, row.mac, row.json);
      const head = linked.at(-1);
      if (head) moveHead.run(head.writer, head.seq, head.mac);
    },
    committed(): void {
      writer.chain.committed(linked);
      if (tasks.webhooksDue) queueMicrotask(writer.webhooksDue);
    },
    inDoubt: () => writer.chain.restart(),
  };

  function apply(write: TaskWrite): WriteResult {
    let result: WriteResult;
    if (write.kind === "create") {
      result = tasks.create(write.owner, write.task);
      if ("existing" in result) return result;
    } else if (write.kind === "change") {
      result = tasks.change(write.owner, write.change);
      if (result === undefined) return result;
    }
    const record = auditOf(write);
    if (record) records.push(record);
    return result;
  }

  return {
    commit: (write) => db.queue.add(() => apply(write), sizeOf(write)) as Promise<WriteResult>,
    onChange: () => () => {},
    pollMs: POLL_MS,
    // The database's own queue holds these writes, ahead of whatever closes the store.
    async close(): Promise<void> {},
  };
}
