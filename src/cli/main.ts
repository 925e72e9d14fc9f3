#!/usr/bin/env node
import { readdirSync } from "node:fs";
import { extname } from "node:path";
import { Command } from "commander";
import { describeFailure, EXIT, exitCodeFor } from "./exit-codes.js";
import { note } from "./output.js";
import { MANIFEST } from "./own-package.js";

interface CommandModule {
  register(program: Command): void;
}

/** Each file in commands/ is the command of its name. Only the one called is loaded, or all of them for the help. */
async function loadCommands(program: Command, called: string | undefined): Promise<void> {
  const folder = new URL("commands/", import.meta.url);
  const extension = extname(import.meta.url);
  const files = readdirSync(folder).filter((file) => extname(file) === extension);
  const wanted = files.includes(`${called}${extension}`) ? [`${called}${extension}`] : files.sort();
  const modules: CommandModule[] = await Promise.all(wanted.map((file) => import(new URL(file, folder).href)));
  for (const { register } of modules) register(program);
}

function exitWhenFlushed(code: number): void {
  process.stdout.write("", () => process.stderr.write("", () => process.exit(code)));
}

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader such as `head` has all that it wants.
  if (error.code === "EPIPE") process.exit();
  note(`legate: cannot write the output: ${error.message}`);
  process.exit(EXIT.io);
});
// Nobody is reading the progress. The results may still be wanted.
process.stderr.on("error", () => {});

const program = new Command("legate")
  .description("Serve, call and check A2A agents")
  .version(MANIFEST.version)
  .enablePositionalOptions()
  .showHelpAfterError("Add --help for the usage.")
  .exitOverride();

try {
  const [, , called] = process.argv;
  if (called !== "--version" && called !== "-V") await loadCommands(program, called);
  await program.parseAsync();
} catch (error) {
  const description = describeFailure(error);
  if (description) note(`legate: ${description}`);
  exitWhenFlushed(exitCodeFor(error));
}
