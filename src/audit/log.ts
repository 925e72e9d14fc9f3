import { type DestinationStream, type Logger, levels, pino } from "pino";
import { badConfiguration } from "../protocol/errors.js";
import { terminalLine } from "./terminal-log.js";

const LEVELS = [...Object.keys(levels.values), "silent"];

/**
 * Writes to standard error, at the level that `LEGATE_LOG` names: text on a terminal and JSON lines elsewhere, unless
 * `LEGATE_LOG_FORMAT` says which.
 */
export function defaultLog(): Logger {
  const { stderr } = process;
  const level = setting("LEGATE_LOG", LEVELS) ?? "info";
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
