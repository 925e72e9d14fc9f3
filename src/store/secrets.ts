import { badConfiguration } from "../protocol/errors.js";
import type { OpenOptions } from "./contract.js";
import type { Database } from "./database.js";
import { Keyring } from "./keyring.js";

export const HOW_TO_MAKE_A_SECRET = "Make one with `openssl rand -base64 32`";

/** `source` names where the list came from. No message repeats a secret. */
export function parseSecrets(list: string, source: string): Buffer[] {
  return list.split(",").map((item, index) => {
    if (/^[\w+/-]{43}=?$/.test(item.trim())) return Buffer.from(item.trim(), "base64");
    throw badConfiguration(`Secret ${index + 1} in ${source} is not 32 bytes in base64. ${HOW_TO_MAKE_A_SECRET}.`);
  });
}

export function secretsFromEnvironment(): Buffer[] {
  const list = process.env.LEGATE_SECRET;
  return list ? parseSecrets(list, "LEGATE_SECRET") : [];
}

/** The ids of the secrets that may have sealed something in this store. */
export async function secretsInUse(db: Database): Promise<string[]> {
  return (await db.read<{ id: string }>("SELECT id FROM legate_secrets")).map(({ id }) => id);
}

/**
 * Refuses a set of secrets that could not read everything stored, and records that the current one is now in use.
 * Check and record are one transaction, so two processes with different secrets cannot both claim a new store.
 */
export async function admitSecrets(
  db: Database,
  secrets: readonly Buffer[],
  { existing, rotating }: OpenOptions,
  wayOut: string,
): Promise<Keyring> {
  if (secrets.length > 0) {
    let keyring = new Keyring(secrets);
    if (existing && !rotating) {
      // A stray LEGATE_SECRET in an operator's shell must not become one that the servers need.
      const used = await secretsInUse(db);
      const first = Math.max(
        0,
        keyring.ids.findIndex((id) => used.includes(id)),
      );
      keyring = new Keyring([...secrets.slice(first), ...secrets.slice(0, first)]);
    }
    const params = { id: keyring.ids[0], known: keyring.ids };
    const unknown = `SELECT id FROM legate_secrets WHERE id NOT IN (${db.dialect.each("@known", "text")})`;
    const missing = await db.write(
      [
        ...db.dialect.lockTable("legate_secrets"),
        `INSERT INTO legate_secrets (id) SELECT @id WHERE NOT EXISTS (${unknown}) ON CONFLICT DO NOTHING`,
        unknown,
      ],
      params,
    );
    if (missing.length === 0) return keyring;
  }
  throw badConfiguration(`The store at ${db.location} was written under a secret that is missing here. ${wayOut}`);
}
