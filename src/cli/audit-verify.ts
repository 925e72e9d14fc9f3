import type { JSONWebKeySet } from "jose";
import { signCheckpoint } from "../audit/checkpoint.js";
import { readCheckpoints } from "../audit/read-checkpoints.js";
import { type AuditFilter, auditPages } from "../audit/records.js";
import type { Verdict } from "../audit/verdict.js";
import { verifyAudit } from "../audit/verify.js";
import { openSigningKeys, publishedKeys } from "../identity/signing-keys.js";
import { parseJson } from "../net/json.js";
import { badConfiguration } from "../protocol/errors.js";
import { isObject } from "../protocol/proto-json.js";
import { safeLine } from "../protocol/terminal-text.js";
import type { Store } from "../store/contract.js";
import { EXIT } from "./exit-codes.js";
import { print, printJson, showProgress } from "./output.js";

interface VerifyFlags {
  files: string[] | undefined;
  keySet: Buffer | undefined;
  filter: AuditFilter;
  json: boolean;
}

export async function verify(store: Store, { files, keySet, filter, json }: VerifyFlags): Promise<void> {
  const witness = files && (await readCheckpoints(files, keySet ? parseKeySet(keySet) : await publishedKeys(store)));
  const onProgress = (records: number): void => showProgress(`${records.toLocaleString("en")} records checked`);
  const verdict = await verifyAudit(store.audit, { witness, onProgress });
  let matching: number | undefined;
  if (Object.values(filter).some((value) => value !== undefined)) {
    matching = 0;
    for await (const page of auditPages(store.audit, filter)) matching += page.length;
  }
  if (json) printJson({ ...verdict, matching });
  else print(describe(verdict, matching));
  if (!verdict.ok) process.exitCode = EXIT.error;
}

export async function printCheckpoint(store: Store): Promise<void> {
  const { es256 } = await (await openSigningKeys(store)).get();
  print(await signCheckpoint(await store.audit.heads(), es256));
}

function parseKeySet(bytes: Buffer): JSONWebKeySet {
  let keySet: unknown;
  try {
    keySet = parseJson(bytes, 10);
  } catch (cause) {
    throw badConfiguration(`The file of --jwks cannot be read. ${(cause as Error).message}`, cause);
  }
  if (isObject(keySet) && Array.isArray(keySet.keys) && keySet.keys.every(isObject)) return { keys: keySet.keys };
  throw badConfiguration("--jwks takes a key set, as an agent serves it at .well-known/jwks.json.");
}

function describe(verdict: Verdict, matching: number | undefined): string {
  const { ok, records, writers, pruned, checkpoints, faults, faultCount, unchecked } = verdict;
  const figures = Object.entries({ records, matching, pruned: pruned || undefined, writers, checkpoints })
    .filter(([, figure]) => figure !== undefined)
    .map(([name, figure]) => `${name}: ${figure}`);
  return [
    `The audit log is ${ok ? "intact" : "BROKEN"} (${figures.join(", ")}).`,
    ...faults.map(({ message }) => safeLine(message)),
    ...(faultCount > faults.length ? [`And ${faultCount - faults.length} more faults.`] : []),
    ...unchecked,
  ].join("\n");
}
