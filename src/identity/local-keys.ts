import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Logger } from "pino";
import { badConfiguration } from "../protocol/errors.js";
import { createPrivateFile, replacePrivateFile } from "../protocol/private-file.js";
import { type KeySet, parseKeySet } from "./jwt-check.js";
import { type Generations, keysInUse, newGeneration } from "./key-generations.js";
import { LOCAL, Refreshed } from "./refreshed.js";

const pathIn = (dataDir: string): string => join(dataDir, "issuer-keys.json");

/** The local issuer's keys. Whoever comes first makes them: the server, or `legate token`. */
export async function localKeys(dataDir: string): Promise<Generations> {
  const path = pathIn(dataDir);
  if (!existsSync(path)) createPrivateFile(path, JSON.stringify({ current: await newGeneration(), previous: [] }));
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
  replacePrivateFile(pathIn(dataDir), JSON.stringify(changed));
  return changed;
}

/** The public keys, read again as they age. */
export function localKeySet(dataDir: string, log: Logger): Refreshed<KeySet> {
  const read = async (): Promise<string> => JSON.stringify(keysInUse(await localKeys(dataDir)).jwks);
  return new Refreshed({ what: "the local issuer's keys", read, parse: parseKeySet }, LOCAL, log);
}
