import { randomBytes } from "node:crypto";
import { closeSync, existsSync, fsyncSync, linkSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { parseSecrets } from "../secrets.js";

export function keyFileOf(databasePath: string): string {
  return `${databasePath}.key`;
}

export function readKeyFile(path: string): Buffer[] {
  return existsSync(path) ? parseSecrets(readFileSync(path, "utf8"), path) : [];
}

/** The file appears whole or not at all, and of two processes the first wins. */
export function createKeyFile(path: string): void {
  const draft = `${path}.${randomBytes(6).toString("hex")}`;
  try {
    writeFileSync(draft, `${randomBytes(32).toString("base64")}\n`, { mode: 0o600, flag: "wx", flush: true });
    linkSync(draft, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  } finally {
    rmSync(draft, { force: true });
  }
  // The key's name must be on disk before anything that it sealed. Windows cannot sync a folder.
  if (process.platform === "win32") return;
  const folder = openSync(dirname(path), "r");
  fsyncSync(folder);
  closeSync(folder);
}
