import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

const made: string[] = [];

afterAll(() => {
  for (const path of made) rmSync(path, { recursive: true, force: true });
});

/** A fresh folder that is removed when the test file ends. */
export function tempDir() {
  const path = mkdtempSync(join(tmpdir(), "legate-"));
  made.push(path);
  return path;
}
