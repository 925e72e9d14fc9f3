// Each audit row carries an HMAC over its place and the row before it. Without the storage secret, nobody can change,
// reorder or remove a row unnoticed, except at the very end of a chain.

import { createHmac, createSecretKey, type KeyObject, randomBytes } from "node:crypto";
import type { AuditColumns, AuditRecord, AuditRow, ChainHead } from "./audit-contract.js";
import type { Keyring } from "./keyring.js";
import { toStored } from "./stored-text.js";

/** The keyring purpose of the chain's key. A chain keeps the secret that was current when it began. */
export const AUDIT_PURPOSE = "audit";

/** The `mac` that a row must have. `previous` is the `mac` of the row before it, and "" for the first. */
export function auditLink(
  key: Buffer | KeyObject,
  previous: string,
  { writer, seq, json }: Pick<AuditRow, "writer" | "seq" | "json">,
): string {
  return createHmac("sha256", key).update(`${writer}\n${seq}\n${previous}\n${json}`).digest("base64url");
}

/** An anchor's `proof`. No link's input starts with a line break, so neither can pass for the other. */
export function anchorProof(key: Buffer, { writer, seq, mac }: ChainHead): string {
  return createHmac("sha256", key).update(`\nanchor\n${writer}\n${seq}\n${mac}`).digest("base64url");
}

/** These are not chained, so a verifier derives them again from the record. */
export function auditColumns({ ts, caller, task_id, outcome }: AuditRecord): AuditColumns {
  const taskId = task_id === undefined ? null : toStored(task_id);
  return { at: Date.parse(ts), caller: toStored(caller), taskId, outcome: toStored(outcome) };
}

export type LinkedRecord = Omit<AuditRow, "key">;

/** One writer's chain. The head moves only when a commit is known to have happened. */
export class AuditChain {
  readonly #key: KeyObject;
  #head: ChainHead = newHead();

  constructor(keyring: Keyring) {
    this.#key = createSecretKey(keyring.key(AUDIT_PURPOSE));
  }

  /** Rows that continue the chain, for one attempt at a commit. */
  link(records: readonly AuditRecord[]): LinkedRecord[] {
    let { writer, seq, mac } = this.#head;
    return records.map((record) => {
      const json = JSON.stringify(record);
      mac = auditLink(this.#key, mac, { writer, seq: ++seq, json });
      const { at, caller, taskId, outcome } = auditColumns(record);
      return { writer, seq, json, mac, at, caller, taskId, outcome };
    });
  }

  committed(rows: readonly LinkedRecord[]): void {
    this.#head = rows.at(-1) ?? this.#head;
  }

  /** After a commit of unknown outcome, either head could fork the chain. A new chain cannot. */
  restart(): void {
    this.#head = newHead();
  }
}

function newHead(): ChainHead {
  return { writer: randomBytes(8).toString("hex"), seq: 0, mac: "" };
}
