import { closeSync, existsSync, fsyncSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import type { JWK } from "jose";
import { publicJwk } from "../../identity/card-signature.js";
import { parseJson } from "../../net/json.js";
import { readCard } from "../../protocol/card/index.js";
import type { AgentCard } from "../../protocol/card-types.js";
import { badConfiguration } from "../../protocol/errors.js";
import { isObject } from "../../protocol/proto-json.js";
import { isSameOrigin, isSamePath, listsPath } from "./origins.js";

/** What the operator approved of one agent. */
export interface Pin {
  /** The keys that may sign its card. With none, the card was unsigned. */
  keys: JWK[];
  /** Normalised, without signatures. */
  card: AgentCard;
}

const DEFAULT_LOCK_FILE = "legate.lock.json";
const LOCK_VERSION = 1;
const MAX_NESTING = 80;

export function lockPath(given: string | undefined): string {
  return resolve(given ?? (process.env.LEGATE_LOCK || DEFAULT_LOCK_FILE));
}

/** A lock file that was named must exist: a mistyped path must not switch the pins off. */
export function readPin(given: string | undefined, agentUrl: string): Pin | undefined {
  const path = lockPath(given);
  if (!existsSync(path)) {
    if (given === undefined && !process.env.LEGATE_LOCK) return undefined;
    throw badConfiguration(`There is no lock file at ${path}. Check the path, or make one with \`legate card pin\``);
  }
  const entries = readEntries(path);
  const pinAt = (url: string): Pin => parsePin(entries[url] as Pin, url, path);
  if (Object.hasOwn(entries, agentUrl)) return pinAt(agentUrl);
  // Another name for a pinned agent must not switch its pin off.
  const home = new URL(agentUrl);
  const nearby = Object.keys(entries).filter((url) => URL.canParse(url) && isSameOrigin(new URL(url), home));
  const pinWithPath = (other: URL): Pin | undefined => {
    const url = nearby.find((each) => isSamePath(new URL(each), other));
    return url === undefined ? undefined : pinAt(url);
  };
  const own = pinWithPath(home);
  if (own) return own;
  const root = pinWithPath(new URL(home.origin));
  return root && listsPath(root.card, home) ? root : undefined;
}

function parsePin(entry: Pin, agentUrl: string, path: string): Pin {
  try {
    return { keys: entry.keys.map(publicJwk), card: readCard(entry.card).card };
  } catch (cause) {
    throw badConfiguration(
      `The pin of ${agentUrl} in ${path} is damaged. Restore it, or remove it and pin again`,
      cause,
    );
  }
}

/** The new file is made beside the old and renamed over it. Its exclusive creation keeps two writers apart. */
export function writePin(given: string | undefined, agentUrl: string, pin: Pin): void {
  const path = lockPath(given);
  const next = `${path}.new`;
  const file = openExclusively(next);
  try {
    const entries = Object.entries({ ...(existsSync(path) && readEntries(path)), [agentUrl]: pin });
    const agents = Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
    writeFileSync(file, `${reviewableJson({ lockVersion: LOCK_VERSION, agents }, 2)}\n`);
    fsyncSync(file);
    renameSync(next, path);
  } catch (error) {
    rmSync(next, { force: true });
    throw error;
  } finally {
    closeSync(file);
  }
}

/** Spells out the characters that a reviewer would not see. */
export function reviewableJson(value: unknown, indent?: number): string {
  const spell = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, indent).replace(/[\p{DI}\x7f-\x9f]/gu, (char) => char.replace(/[\s\S]/g, spell));
}

function openExclusively(path: string): number {
  try {
    return openSync(path, "wx");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    throw badConfiguration(`Another process is writing ${path}. Try again; if none is, remove that file`, error);
  }
}

function readEntries(path: string): Record<string, unknown> {
  const bytes = readFileSync(path);
  let lock: unknown;
  try {
    lock = parseJson(bytes, MAX_NESTING);
  } catch (cause) {
    throw badConfiguration(`The lock file ${path} cannot be read. ${(cause as Error).message}`, cause);
  }
  if (isObject(lock) && lock.lockVersion === LOCK_VERSION && isObject(lock.agents)) return lock.agents;
  throw badConfiguration(`${path} is not a lock file: it needs "lockVersion": ${LOCK_VERSION} and an "agents" object`);
}
