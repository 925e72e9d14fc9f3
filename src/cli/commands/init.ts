import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Command } from "commander";
import { badConfiguration } from "../../protocol/errors.js";
import { shellWord } from "../../protocol/terminal-text.js";
import { note, print } from "../output.js";
import { MANIFEST } from "../own-package.js";
import { packOwnPackage, TARBALL_NAME } from "../pack.js";
import { AGENT_FILES, projectFiles, TRY_IT } from "../starter.js";

const TARBALL = `vendor/${TARBALL_NAME}`;

export function register(program: Command): void {
  program
    .command("init")
    .description("Make a starter project with an agent and its test")
    .argument("[folder]", "where to make it; no file there is changed", ".")
    .action(init);
}

function init(folder: string): void {
  const exists = (name: string): boolean => existsSync(join(folder, name));
  const taken = Object.keys(AGENT_FILES).find(exists);
  if (taken)
    throw badConfiguration(`${join(folder, taken)} already exists, so nothing was written. Name another folder.`);

  const isProject = exists("package.json");
  const installed = isProject && exists(`node_modules/${MANIFEST.name}`);
  const files: Record<string, string | Buffer> = { ...AGENT_FILES, ...projectFiles(`file:${TARBALL}`) };
  if (isProject) delete files["README.md"];
  if (!installed) files[TARBALL] = packOwnPackage();
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    if (exists(name)) {
      note(`Kept ${path}${name === ".gitignore" ? ". Add .legate/ to it, since that folder holds keys." : ""}`);
      continue;
    }
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { flag: "wx" });
    note(`Wrote ${path}`);
  }

  const steps = folder === "." ? [] : [`cd ${shellWord(folder)}`];
  if (!installed) steps.push(isProject ? `npm install ./${TARBALL}` : "npm install");
  steps.push(isProject ? "npx legate serve" : "npm start");
  print(`\nTo serve it:\n\n${steps.join("\n")}\n\nThen, in another terminal in that folder:\n\n${TRY_IT}`);
}
