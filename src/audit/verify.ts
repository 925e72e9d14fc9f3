import { createSecretKey, type KeyObject } from "node:crypto";
import { anchorProof, auditColumns, auditLink } from "../store/audit-chain.js";
import type { AuditRow, AuditStore, ChainHead } from "../store/audit-contract.js";
import type { Witness } from "./read-checkpoints.js";
import { auditPages, recordOf } from "./records.js";
import type { ChainFault, Verdict } from "./verdict.js";

const MAX_FAULTS = 100;

export interface VerifyOptions {
  witness?: Witness;
  /** Gets the number of records checked so far. Throwing from it ends the run. */
  onProgress?: (records: number) => void;
}

type Report = (fault: ChainFault) => void;

/** Checks every writer's chain as far as it reached when the check began. Servers may go on writing meanwhile. */
export async function verifyAudit(audit: AuditStore, { witness, onProgress }: VerifyOptions = {}): Promise<Verdict> {
  const faults: ChainFault[] = [];
  let faultCount = 0;
  const report: Report = (fault) => {
    if (faultCount++ < MAX_FAULTS) faults.push(fault);
  };
  const rawKeys = await audit.keys();
  const keys = rawKeys.map((key) => createSecretKey(key));
  const provenAnchors = async (): Promise<Map<string, ChainHead>> =>
    byWriter((await audit.anchors()).filter((each) => rawKeys.some((key) => anchorProof(key, each) === each.proof)));
  const anchors = await provenAnchors();
  const heads = byWriter(await audit.heads());
  const chains = new Map<string, Chain>();
  const chainOf = (writer: string): Chain => {
    let chain = chains.get(writer);
    if (!chain) {
      chain = new Chain(writer, keys, report, anchors.get(writer), heads.get(writer), witness?.macs.get(writer));
      chains.set(writer, chain);
    }
    return chain;
  };

  let records = 0;
  for await (const page of auditPages(audit)) {
    for (const row of page) if (chainOf(row.writer).take(row)) records++;
    onProgress?.(records);
  }
  for (const writer of [...heads.keys(), ...(witness?.macs.keys() ?? [])]) chainOf(writer);
  const [anchorsNow, headsNow] = [await provenAnchors(), byWriter(await audit.heads())];
  for (const [writer, chain] of chains) chain.end(anchorsNow.get(writer)?.seq ?? 0, headsNow.get(writer)?.seq ?? 0);
  if (witness && (witness.rejected > 0 || witness.accepted === 0)) report(unusable(witness));

  const pruned = [...anchors.values()].reduce((sum, { seq }) => sum + seq, 0);
  const totals = { records, writers: chains.size, pruned, checkpoints: witness?.accepted ?? 0 };
  return { ok: faultCount === 0, ...totals, faults, faultCount, unchecked: [limitOf(witness)] };
}

/** Follows one writer's rows. */
class Chain {
  #last: Pick<ChainHead, "seq" | "mac">;
  /** The highest number among the rows that lie beyond the head. */
  #beyond = 0;
  /** Runs of numbers that were skipped, and how many of each have not turned up since. */
  readonly #gaps: { from: number; to: number; missing: number }[] = [];

  constructor(
    private readonly writer: string,
    private keys: readonly KeyObject[],
    private readonly report: Report,
    anchor: ChainHead | undefined,
    private readonly head: ChainHead | undefined,
    private readonly witnessed: ReadonlyMap<number, string> = new Map(),
  ) {
    this.#last = anchor ?? { seq: 0, mac: "" };
  }

  /** False for a row that was written after the check began. */
  take(row: AuditRow): boolean {
    const { seq, mac } = row;
    if (seq > (this.head?.seq ?? 0)) {
      this.#beyond = Math.max(this.#beyond, seq);
      return false;
    }
    const next = this.#last.seq + 1;
    if (!(seq >= next)) {
      const gap = this.#gaps.findLast(({ from, to }) => from <= seq && seq <= to);
      if (gap) gap.missing--;
      this.#fault("reordered", seq, `record ${seq} is out of order, or is there twice`);
      return true;
    }
    if (seq > next) {
      if (this.#gaps.length < MAX_FAULTS) this.#gaps.push({ from: next, to: seq - 1, missing: seq - next });
    } else if (!this.#isLinked(row)) this.#fault("edited", seq, `record ${seq} was edited, or its key is gone`);
    else if (!columnsMatch(row)) this.#fault("edited", seq, `the search columns of record ${seq} were edited`);
    else if ((this.witnessed.get(seq) ?? mac) !== mac)
      this.#fault("edited", seq, `record ${seq} differs from a checkpoint`);
    this.#last = row;
    return true;
  }

  /** Both numbers are as of now: pruning and writing may have gone on during the check. */
  end(prunedTo: number, headNow: number): void {
    for (const { from, to, missing } of this.#gaps) {
      if (missing > 0 && to > prunedTo) this.#fault("removed", from, `${span(from, to)} removed`);
    }
    const reached = Math.max(this.#last.seq, prunedTo);
    let wanted = this.head?.seq ?? 0;
    for (const seq of this.witnessed.keys()) wanted = Math.max(wanted, seq);
    if (this.#beyond > headNow || (this.#last.seq === this.head?.seq && this.#last.mac !== this.head.mac)) {
      this.#fault("edited", headNow, "the note of where its chain ends was edited or removed");
    } else if (reached === 0 && wanted > 0) this.#fault("missing_writer", 1, "all of its records are missing");
    else if (reached < wanted) this.#fault("cut", reached + 1, `${span(reached + 1, wanted)} cut from the end`);
  }

  /** A chain has one key from start to end, so the first that fits is kept. */
  #isLinked(row: AuditRow): boolean {
    const key = this.keys.find((each) => auditLink(each, this.#last.mac, row) === row.mac);
    if (key && this.keys.length > 1) this.keys = [key];
    return key !== undefined;
  }

  #fault(kind: ChainFault["kind"], seq: number, text: string): void {
    this.report({ kind, writer: this.writer, seq, message: `Writer ${this.writer}: ${text}.` });
  }
}

/** An edited column would hide an intact record from a search. */
function columnsMatch(row: AuditRow): boolean {
  const record = recordOf(row);
  if (!record) return false;
  const { at, caller, taskId, outcome } = auditColumns(record);
  return at === row.at && caller === row.caller && taskId === row.taskId && outcome === row.outcome;
}

function byWriter(heads: readonly ChainHead[]): Map<string, ChainHead> {
  return new Map(heads.map((head) => [head.writer, head]));
}

function span(from: number, to: number): string {
  return from === to ? `record ${from} was` : `records ${from} to ${to} were`;
}

function unusable({ rejected }: Witness): ChainFault {
  const message =
    rejected === 0
      ? "No checkpoint was found in what was given."
      : `${rejected} of the checkpoints do not verify: they were altered, belong to another store, or were signed ` +
        "with a key that has been revoked since. For that last case, pass the old key set with --jwks.";
  return { kind: "checkpoint", message };
}

function limitOf(witness: Witness | undefined): string {
  return witness?.latest
    ? `Not checked: whether records from after the latest checkpoint, ${witness.latest}, were cut from the end.`
    : "Not checked: whether records were cut from the end, or a whole writer was removed. That takes --checkpoint " +
        "with a server's log.";
}
