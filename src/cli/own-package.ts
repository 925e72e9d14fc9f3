import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const root = new URL("../../", import.meta.url);

/** The folder that holds this package. */
export const PACKAGE_ROOT: string = fileURLToPath(root);

export const MANIFEST: { name: string; version: string; engines: { node: string } } = JSON.parse(
  readFileSync(new URL("package.json", root), "utf8"),
);
