import { A2AError } from "../../protocol/errors.js";
import { databaseOf } from "../assemble.js";
import { AUDIT_PURPOSE, anchorProof, auditLink } from "../audit-chain.js";
import type { AuditRow } from "../audit-contract.js";
import type { Store } from "../contract.js";
import type { Progress } from "./progress.js";

const ROWS_PER_READ = 1000;

/**
 * Deletes the oldest audit records, up to the first that is not older than `before`, and gives their number. Each
 * chain gets an anchor where it was cut. Only rows that verify are deleted, so pruning cannot cover up tampering.
 */
export async function pruneAudit(store: Store, { before, onProgress }: Progress & { before: number }): Promise<number> {
  const db = databaseOf(store);
  const keys = await store.audit.keys();
  const anchors = await store.audit.anchors();
  const previous = new Map(
    anchors
      .filter((anchor) => keys.some((key) => anchorProof(key, anchor) === anchor.proof))
      .map(({ writer, mac }) => [writer, mac]),
  );
  const statements = [
    `INSERT INTO legate_audit_anchors (writer, seq, mac, proof) VALUES (@writer, @seq, @mac, @proof)
     ON CONFLICT (writer) DO UPDATE SET seq = @seq, mac = @mac, proof = @proof WHERE legate_audit_anchors.seq < @seq`,
    `DELETE FROM legate_audit WHERE key IN (${db.dialect.each("@keys", "bigint")}) RETURNING 1`,
  ];

  let deleted = 0;
  for (let after = 0; ;) {
    const chains = new Map<string, AuditRow[]>();
    // The newest row always stays, or SQLite would use its key again.
    for (const row of (await store.audit.query({ after, limit: ROWS_PER_READ })).slice(0, -1)) {
      if (!keys.some((key) => auditLink(key, previous.get(row.writer) ?? "", row) === row.mac)) {
        throw new A2AError(
          "INTERNAL",
          `The audit log is broken at row ${row.key}, so pruning stopped. See \`legate audit verify\`.`,
        );
      }
      if (Date.parse(JSON.parse(row.json).ts) >= before) break;
      previous.set(row.writer, row.mac);
      chains.getOrInsert(row.writer, []).push(row);
      after = row.key;
    }
    if (chains.size === 0) return deleted;
    for (const rows of chains.values()) {
      const { writer, seq, mac } = rows.at(-1) as AuditRow;
      const proof = anchorProof(store.keyring.key(AUDIT_PURPOSE), { writer, seq, mac });
      deleted += (await db.write(statements, { writer, seq, mac, proof, keys: rows.map(({ key }) => key) })).length;
    }
    onProgress?.(deleted);
  }
}
