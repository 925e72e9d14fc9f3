// Files for their owner's eyes only, which no reader ever sees half of.

import { randomUUID } from "node:crypto";
import { closeSync, fsyncSync, linkSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

/** Of two processes that create the file at once, the first wins. */
export function createPrivateFile(path: string, text: string): void {
  try {
    write(path, text, linkSync);
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code !== "EEXIST" || syscall !== "link") throw error;
  }
}

export function replacePrivateFile(path: string, text: string): void {
  write(path, text, renameSync);
}

function write(path: string, text: string, place: (draft: string, path: string) => void): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomUUID()}`;
  try {
    writeFileSync(draft, text, { mode: 0o600, flush: true });
    place(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
  // A key's name must be on disk before anything that relies on it. Windows cannot sync a folder.
  if (process.platform === "win32") return;
  const folder = openSync(dirname(path), "r");
  fsyncSync(folder);
  closeSync(folder);
}
