import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { link, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Logger } from "pino";
import { badConfiguration } from "../protocol/errors.js";
import { type KeySet, parseKeySet } from "./jwt-check.js";
import { type Generations, keysInUse, newGeneration } from "./key-generations.js";
import { LOCAL, Refreshed } from "./refreshed.js";

const pathIn = (dataDir: string): string => join(dataDir, "issuer-keys.json");

/** The local issuer's keys. Whoever comes first makes them: the server, or `legate token`. */
export async function localKeys(dataDir: string): Promise<Generations> {
  const path = pathIn(dataDir);
  if (!existsSync(path)) {
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
    // A link fails where the file exists, so of two that start at once, both end up with the same keys.
    await write(path, { current: await newGeneration(), previous: [] }, link).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EEXIST") throw error;
    });
  }
  const text = await readFile(path, "utf8");
  try {
    const generations = JSON.parse(text) as Generations;
    keysInUse(generations);
    return generations;
  } catch {
    throw badConfiguration(`${path} is damaged. Restore it, or delete it to void all local tokens. No task is lost.`);
  }
}

export async function updateLocalKeys(
  dataDir: string,
  change: (generations: Generations) => Promise<Generations>,
): Promise<Generations> {
  const changed = await change(await localKeys(dataDir));
  await write(pathIn(dataDir), changed, rename);
  return changed;
}

/** The public keys, read again as they age. */
export function localKeySet(dataDir: string, log: Logger): Refreshed<KeySet> {
  const read = async (): Promise<string> => JSON.stringify(keysInUse(await localKeys(dataDir)).jwks);
  return new Refreshed({ what: "the local issuer's keys", read, parse: parseKeySet }, LOCAL, log);
}

/** No reader ever sees half a file. */
async function write(path: string, generations: Generations, place: typeof link): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  try {
    await writeFile(draft, JSON.stringify(generations), { mode: 0o600, flush: true });
    await place(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
