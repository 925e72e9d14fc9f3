import type { AuditRow, AuditStore } from "./audit-contract.js";
import type { Committer, Database } from "./database.js";
import { toStored } from "./stored-text.js";

export function auditStore(db: Database, committer: Committer): AuditStore {
  return {
    async append(record): Promise<void> {
      await committer.commit({ kind: "audit", record });
    },

    // The filters have no indexes: each would cost every request a page write.
    query({ caller, taskId, since, until, after, descending, limit }): Promise<AuditRow[]> {
      const filters = [
        caller !== undefined && "caller = @caller",
        taskId !== undefined && "task_id = @task",
        since !== undefined && "at >= @since",
        until !== undefined && "at <= @until",
        after !== undefined && `key ${descending ? "<" : ">"} @after`,
      ].filter(Boolean);
      return db.read(
        `SELECT key, writer, seq, json, mac FROM legate_audit WHERE ${filters.join(" AND ") || "TRUE"}
         ORDER BY key ${descending ? "DESC" : ""} LIMIT @limit`,
        { caller: toStored(caller ?? ""), task: toStored(taskId ?? ""), since, until, after, limit },
      );
    },

    heads: () => db.read("SELECT writer, seq, mac FROM legate_audit_heads ORDER BY writer"),
  };
}
