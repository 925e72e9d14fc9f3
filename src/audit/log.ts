import { createRequire } from "node:module";
import type { DestinationStream, Logger } from "pino";
import { badConfiguration } from "../protocol/errors.js";
import { terminalLine } from "./terminal-log.js";

/**
 * Writes to standard error, at the level that `LEGATE_LOG` names: text on a terminal and JSON lines elsewhere, unless
 * `LEGATE_LOG_FORMAT` says which.
 */
export function defaultLog(): Logger {
  // A program that only calls agents may never log.
  const { pino, levels }: typeof import("pino") = createRequire(import.meta.url)("pino");
  const { stderr } = process;
  const level = setting("LEGATE_LOG", [...Object.keys(levels.values), "silent"]) ?? "info";
  const format = setting("LEGATE_LOG_FORMAT", ["text", "json"]) ?? (stderr.isTTY ? "text" : "json");
  if (format === "json") return pino({ level }, stderr);
  const colors = stderr.isTTY && stderr.hasColors();
  const terminal: DestinationStream = { write: (json) => stderr.write(terminalLine(JSON.parse(json), colors)) };
  return pino({ level, base: null }, terminal);
}

function setting(name: string, choices: readonly string[]): string | undefined {
  const value = process.env[name]?.trim().toLowerCase();
  if (!value) return undefined;
  if (choices.includes(value)) return value;
  throw badConfiguration(`${name} must be one of ${choices.join(", ")}, not "${value}".`);
}
