import { randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { badConfiguration } from "../../protocol/errors.js";
import { createPrivateFile } from "../../protocol/private-file.js";
import type { Store } from "../contract.js";
import { keyFileOf } from "../sqlite/key-file.js";
import type { Progress } from "./progress.js";
import { withSnapshot } from "./snapshot.js";

const PAGES_PER_STEP = 1000;

/** Writes a consistent copy of a SQLite store, and of its key file if it has one. It never overwrites a file. */
export function backUp(
  store: Store,
  path: string,
  { onProgress, signal }: Progress & { signal?: AbortSignal } = {},
): Promise<{ keyFile?: string }> {
  return withSnapshot(store, async (snapshot) => {
    // SQLite would apply a journal that an earlier database left at this path.
    const taken = [path, keyFileOf(path), `${path}-wal`].find(existsSync);
    if (taken) throw badConfiguration(`${taken} exists. Back up to a new path.`);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const draft = `${path}.${randomUUID()}.partial`;
    try {
      writeFileSync(draft, "", { mode: 0o600, flag: "wx" });
      await snapshot.backup(draft, {
        progress({ totalPages, remainingPages }) {
          signal?.throwIfAborted();
          onProgress?.(totalPages - remainingPages, totalPages);
          return PAGES_PER_STEP;
        },
      });
      const keyFile = existsSync(keyFileOf(snapshot.name)) ? keyFileOf(path) : undefined;
      if (keyFile) createPrivateFile(keyFile, readFileSync(keyFileOf(snapshot.name), "utf8"));
      linkSync(draft, path);
      return { keyFile };
    } finally {
      rmSync(draft, { force: true });
    }
  });
}
