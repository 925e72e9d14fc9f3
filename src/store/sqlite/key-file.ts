import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { createPrivateFile } from "../../protocol/private-file.js";
import { parseSecrets } from "../secrets.js";

export function keyFileOf(databasePath: string): string {
  return `${databasePath}.key`;
}

export function readKeyFile(path: string): Buffer[] {
  return existsSync(path) ? parseSecrets(readFileSync(path, "utf8"), path) : [];
}

export function createKeyFile(path: string): void {
  createPrivateFile(path, `${randomBytes(32).toString("base64")}\n`);
}
