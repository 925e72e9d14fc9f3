import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** The folder that holds this package. */
export const PACKAGE_ROOT: string = fileURLToPath(new URL("../../", import.meta.url));

export const MANIFEST: { name: string; version: string; engines: object; files: string[] } = JSON.parse(
  readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"),
);
