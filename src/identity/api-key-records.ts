import { hash, randomBytes } from "node:crypto";
import { badConfiguration } from "../protocol/errors.js";
import type { EntryStore } from "../store/entry-contract.js";
import { TASK_SCOPES } from "./verifier.js";

const SPACE = "api-keys";
const PAGE = 500;

/** The id is public. The prefix lets a secret scanner find a key that has leaked. */
const FORMAT = /^legate_([\da-f]{16})_[\da-f]{64}$/;

export interface ApiKeyRecord {
  id: string;
  /** Keys with one subject and tenant are one caller, so a new key keeps the old one's tasks. */
  subject: string;
  tenant?: string;
  scopes: readonly string[];
  audience?: string;
  createdAt: number;
  expiresAt?: number;
  revokedAt?: number;
  /** SHA-256 of the key. 256 random bits need no slow hash. */
  digest: string;
}

export type NewApiKey = Pick<ApiKeyRecord, "subject"> &
  Partial<Pick<ApiKeyRecord, "tenant" | "scopes" | "audience" | "expiresAt">>;

export function idOf(key: string): string | undefined {
  return FORMAT.exec(key)?.[1];
}

export function stateOf({ revokedAt, expiresAt = Infinity }: ApiKeyRecord): "active" | "expired" | "revoked" {
  if (revokedAt !== undefined) return "revoked";
  return Date.now() < expiresAt ? "active" : "expired";
}

/** The key itself is in the result and nowhere else. */
export async function createApiKey(
  entries: EntryStore,
  { scopes = TASK_SCOPES, ...given }: NewApiKey,
): Promise<{ key: string; record: ApiKeyRecord }> {
  if (!given.subject) throw badConfiguration("An API key needs a subject: the name of the caller that will hold it.");
  const id = randomBytes(8).toString("hex");
  const key = `legate_${id}_${randomBytes(32).toString("hex")}`;
  const record = { id, ...given, scopes, createdAt: Date.now(), digest: hash("sha256", key) };
  await entries.put(SPACE, id, JSON.stringify(record));
  return { key, record };
}

export async function findApiKey(entries: EntryStore, id: string): Promise<ApiKeyRecord | undefined> {
  const value = await entries.get(SPACE, id);
  return value === undefined ? undefined : JSON.parse(value);
}

export async function listApiKeys(entries: EntryStore): Promise<ApiKeyRecord[]> {
  const records: ApiKeyRecord[] = [];
  for (;;) {
    const page = await entries.list(SPACE, { after: records.at(-1)?.id, limit: PAGE });
    records.push(...page.map(({ value }) => JSON.parse(value)));
    if (page.length < PAGE) return records.sort((a, b) => a.createdAt - b.createdAt);
  }
}

/** Only ever ends a key sooner. Atomic, so that setting an expiry cannot undo a revocation made at the same moment. */
export async function changeApiKey(
  entries: EntryStore,
  idOrKey: string,
  change: Pick<ApiKeyRecord, "expiresAt" | "revokedAt">,
): Promise<ApiKeyRecord> {
  const id = idOf(idOrKey) ?? idOrKey;
  for (;;) {
    const value = await entries.get(SPACE, id);
    if (value === undefined) throw badConfiguration("No API key has that id. `legate keys list` shows the ids.");
    const before: ApiKeyRecord = JSON.parse(value);
    const record = { ...before, ...change };
    if ((before.expiresAt ?? Infinity) < (change.expiresAt ?? Infinity)) record.expiresAt = before.expiresAt;
    if (await entries.swap(SPACE, id, value, JSON.stringify(record))) return record;
  }
}
