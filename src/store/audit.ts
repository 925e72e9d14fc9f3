import { AUDIT_PURPOSE } from "./audit-chain.js";
import type { AuditRow, AuditStore } from "./audit-contract.js";
import type { Store } from "./contract.js";
import type { Committer, Database } from "./database.js";
import type { EntryStore } from "./entry-contract.js";
import type { Keyring } from "./keyring.js";
import { toStored } from "./stored-text.js";

export const RETIRED_KEYS = "retired-audit-keys";

export function auditStore(db: Database, committer: Committer, entries: EntryStore, keyring: Keyring): AuditStore {
  return {
    async append(record): Promise<void> {
      await committer.commit({ kind: "audit", record });
    },

    // An index on the caller or the task would cost every request a page write. The times narrow the scan instead.
    query({ caller, taskId, outcome, since, until, after, descending, limit }): Promise<AuditRow[]> {
      const period = "FROM legate_audit WHERE at BETWEEN @since AND @until";
      const filters = [
        caller !== undefined && "caller = @caller",
        taskId !== undefined && "task_id = @task",
        outcome !== undefined && `outcome ${outcome === "ok" ? "=" : "<>"} 'ok'`,
        (since ?? until) !== undefined && "at + 0 BETWEEN @since AND @until",
        since !== undefined && (descending || after === undefined) && `key >= (SELECT min(key + 0) ${period})`,
        until !== undefined &&
          since !== undefined &&
          (taskId !== undefined || descending) &&
          `key <= (SELECT max(key + 0) ${period})`,
        after !== undefined && `key ${descending ? "<" : ">"} @after`,
      ].filter(Boolean);
      return db.read(
        `SELECT key, writer, seq, json, mac, at, caller, task_id AS "taskId", outcome FROM legate_audit
         WHERE ${filters.join(" AND ") || "TRUE"} ORDER BY key ${descending ? "DESC" : ""} LIMIT @limit`,
        {
          caller: toStored(caller ?? ""),
          task: toStored(taskId ?? ""),
          since: since ?? 0,
          until: until ?? Number.MAX_SAFE_INTEGER,
          after,
          limit,
        },
      );
    },

    heads: () => db.read("SELECT writer, seq, mac FROM legate_audit_heads ORDER BY writer"),
    anchors: () => db.read("SELECT writer, seq, mac, proof FROM legate_audit_anchors ORDER BY writer"),

    async keys(): Promise<Buffer[]> {
      const retired = await entries.list(RETIRED_KEYS, { limit: 1000 });
      const opened = retired.map(({ value }) => Buffer.from(keyring.open(value, RETIRED_KEYS), "base64"));
      return [...keyring.keys(AUDIT_PURPOSE), ...opened];
    },
  };
}

/** Keeps the audit keys of `from` under the current secret of `store`, so that their chains verify after a rotation. */
export async function retireAuditKeys(from: Keyring, { entries, keyring }: Store): Promise<void> {
  for (const [index, key] of from.keys(AUDIT_PURPOSE).entries()) {
    const id = from.ids[index] as string;
    if (id !== keyring.ids[0]) await entries.put(RETIRED_KEYS, id, keyring.seal(key.toString("base64"), RETIRED_KEYS));
  }
}
