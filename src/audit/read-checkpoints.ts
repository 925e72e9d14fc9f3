import { open } from "node:fs/promises";
import { compactVerify, createLocalJWKSet, type JSONWebKeySet } from "jose";
import { CHECKPOINT_TYPE, type Checkpoint } from "./checkpoint.js";

/** The longest start of a header whose base64 does not depend on what follows. */
const OPENING = `{"typ":"${CHECKPOINT_TYPE}"`;
const PREFIX = Buffer.from(OPENING.slice(0, OPENING.length - (OPENING.length % 3))).toString("base64url");
const CHECKPOINTS = new RegExp(`${PREFIX}[\\w.-]*`, "g");

/** The first level on a line of our log, as JSON, which a collector may have quoted again, or as text. */
const LEVEL = /\{\\*"level\\*":(\d+)|\b\d\d:\d\d:\d\d (TRACE|DEBUG|INFO|WARN|ERROR|FATAL|ALERT) /;
/** Warnings and errors quote callers and peers, who can write what looks like a checkpoint. */
const QUOTING = new Set(["40", "50", "60", "WARN", "ERROR", "FATAL", "ALERT"]);

/** What a set of checkpoints vouches for. */
export interface Witness {
  /** By writer, the MAC that the record of each number had. */
  macs: Map<string, Map<number, string>>;
  accepted: number;
  /** Altered, cut short, or signed by a key that is not in the set. */
  rejected: number;
  /** The time of the latest one. */
  latest?: string;
}

/** Finds checkpoints anywhere in the files, so a log in any format will do. */
export async function readCheckpoints(files: readonly string[], jwks: JSONWebKeySet): Promise<Witness> {
  const keys = createLocalJWKSet(jwks);
  const witness: Witness = { macs: new Map(), accepted: 0, rejected: 0 };
  let quotes = false;
  for await (const line of linesOf(files)) {
    // In text, an entry goes on in indented lines.
    if (!line.startsWith(" ")) quotes = QUOTING.has(LEVEL.exec(line)?.slice(1).join("") ?? "");
    for (const [jws] of line.matchAll(CHECKPOINTS)) {
      const verified = await compactVerify(jws, keys, { algorithms: ["ES256"] }).catch(() => undefined);
      if (verified) note(witness, JSON.parse(Buffer.from(verified.payload).toString()));
      else if (!quotes) witness.rejected++;
    }
  }
  return witness;
}

async function* linesOf(files: readonly string[]): AsyncGenerator<string> {
  for (const file of files) yield* (await open(file)).readLines();
}

function note(witness: Witness, { ts, writers }: Checkpoint): void {
  witness.accepted++;
  if (!witness.latest || ts > witness.latest) witness.latest = ts;
  for (const [writer, [seq, mac]] of Object.entries(writers)) {
    const macs = witness.macs.getOrInsert(writer, new Map());
    // Two that disagree on one record cannot both be right, and no record has an empty MAC.
    if (macs.getOrInsert(seq, mac) !== mac) macs.set(seq, "");
  }
}
