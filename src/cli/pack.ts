import { execSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { badConfiguration } from "../protocol/errors.js";
import { MANIFEST, PACKAGE_ROOT } from "./own-package.js";

export const TARBALL_NAME = `${MANIFEST.name}-${MANIFEST.version}.tgz`;

/**
 * This package as npm installs it, whether it came from a checkout, a git URL, a tarball or npx's cache. What is
 * packed is a copy without scripts, since npm would run the build, and an installed package has no sources.
 */
export function packOwnPackage(): Buffer {
  const copy = mkdtempSync(join(tmpdir(), "legate-pack-"));
  try {
    for (const name of [...MANIFEST.files, "LICENSE"]) {
      cpSync(join(PACKAGE_ROOT, name), join(copy, name), { recursive: true });
    }
    const manifest = { ...MANIFEST, scripts: undefined, devDependencies: undefined };
    writeFileSync(join(copy, "package.json"), JSON.stringify(manifest, null, 2));
    execSync("npm pack --offline --dry-run=false --pack-destination=.", { cwd: copy, stdio: "pipe", timeout: 120_000 });
    return readFileSync(join(copy, TARBALL_NAME));
  } catch (error) {
    const needs = `That needs npm, and a built package in ${PACKAGE_ROOT}`;
    throw badConfiguration(
      `Could not pack ${MANIFEST.name} for the project. ${needs}: ${(error as Error).message}`,
      error,
    );
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}
