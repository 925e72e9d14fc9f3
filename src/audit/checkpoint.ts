// A chain cannot show that its own end is missing. A checkpoint, kept outside the database, says where each one ended.

import type { KeyObject } from "node:crypto";
import { CompactSign } from "jose/jws/compact/sign";
import type { Logger } from "pino";
import type { AuditStore, ChainHead } from "../store/audit-contract.js";

export const CHECKPOINT_TYPE = "legate-audit-checkpoint";

/** What a checkpoint signs. */
export interface Checkpoint {
  ts: string;
  /** The number and the MAC of each writer's last record. */
  writers: Record<string, [seq: number, mac: string]>;
}

export interface CheckpointOptions {
  /** How often a checkpoint is made while records are being added. A minute by default. */
  checkpointMs?: number;
  /** Takes each checkpoint, a compact JWS, in place of the log. */
  onCheckpoint?: (checkpoint: string) => unknown;
}

interface CheckpointKey {
  kid: string;
  privateKey: KeyObject;
}

export async function signCheckpoint(heads: readonly ChainHead[], { kid, privateKey }: CheckpointKey): Promise<string> {
  const writers: Checkpoint["writers"] = Object.fromEntries(heads.map(({ writer, seq, mac }) => [writer, [seq, mac]]));
  const checkpoint: Checkpoint = { ts: new Date().toISOString(), writers };
  return new CompactSign(Buffer.from(JSON.stringify(checkpoint)))
    .setProtectedHeader({ typ: CHECKPOINT_TYPE, alg: "ES256", kid })
    .sign(privateKey);
}

export class Checkpointer {
  #last = "[]";

  constructor(
    private readonly audit: AuditStore,
    private readonly key: () => Promise<CheckpointKey>,
    private readonly log: Logger,
    private readonly deliver?: CheckpointOptions["onCheckpoint"],
  ) {}

  /** Does nothing if no chain has moved since the last one. */
  async publish(): Promise<void> {
    const heads = await this.audit.heads();
    const state = JSON.stringify(heads);
    if (state === this.#last) return;
    const checkpoint = await signCheckpoint(heads, await this.key());
    if (this.deliver) await this.deliver(checkpoint);
    else this.#write({ checkpoint, writers: heads.length });
    this.#last = state;
  }

  /** A checkpoint is evidence, so a log that is only turned down still gets it. */
  #write(fields: object): void {
    const { log } = this;
    (log.level === "silent" ? log : log.child({}, { level: "info" })).info(fields, "Audit checkpoint");
  }
}
