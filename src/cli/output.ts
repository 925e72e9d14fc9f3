// Results go to standard output; notes, progress and errors to standard error. All of it is made safe for a terminal.

import { Option } from "commander";
import { safeLine, safeText } from "../protocol/terminal-text.js";

export type Format = "text" | "json" | "jsonl";

/** `-o`, read as `options.output`. The first format is the default. */
export function outputOption(formats: readonly string[] = ["text", "json", "jsonl"]): Option {
  return new Option("-o, --output <format>", "how to print the result").choices(formats).default(formats[0]);
}

const ERASE_LINE = "\r\u001b[K";
let progressShown = false;
/** Standard output stopped in the middle of a line. */
let lineOpen = false;

/** Writes results with no line end added. */
export function write(text: string): void {
  if (text === "") return;
  clearProgress();
  process.stdout.write(safeText(text));
  lineOpen = !text.endsWith("\n");
}

export function endLine(): void {
  if (lineOpen) write("\n");
}

export function print(text: string): void {
  write(`${text}\n`);
}

/** Indented for `json`, on one line for `jsonl`. */
export function printJson(value: unknown, format: Format = "json"): void {
  print(JSON.stringify(value, null, format === "jsonl" ? undefined : 2));
}

/** Aligned columns. The first row is the heading. */
export function printTable(rows: readonly (readonly string[])[]): void {
  const cells = rows.map((row) => row.map(safeLine));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  for (const row of cells) {
    const padded = row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
    print(padded.join("  ").trimEnd());
  }
}

/** A line for the user that is no part of the result. */
export function note(text: string): void {
  clearProgress();
  if (process.stdout.isTTY) endLine();
  process.stderr.write(`${safeText(text)}\n`);
}

/** One line, only on a terminal, that the next progress or output replaces. */
export function showProgress(text: string): void {
  if (!process.stderr.isTTY || process.env.TERM === "dumb") return;
  // Erasing a line that holds results would lose them.
  if (lineOpen && process.stdout.isTTY) return;
  // With wrapping off, a long line stays on one row whatever the width of its characters.
  process.stderr.write(`${ERASE_LINE}\u001b[?7l${safeLine(text.slice(0, 500))}\u001b[?7h`);
  progressShown = true;
}

export function clearProgress(): void {
  if (progressShown) process.stderr.write(ERASE_LINE);
  progressShown = false;
}
