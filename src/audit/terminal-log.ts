import { safeLine } from "../protocol/terminal-text.js";
import type { Alert } from "./alert.js";

export interface LogEntry {
  level: number;
  time: number;
  msg?: string;
  err?: { stack?: string };
  alert?: Partial<Alert>;
  [field: string]: unknown;
}

const DIM = 2;
/** By pino's level, a name and a colour. */
const LEVELS: Record<number, [string, number]> = {
  10: ["TRACE", DIM],
  20: ["DEBUG", DIM],
  30: ["INFO ", 32],
  40: ["WARN ", 33],
  50: ["ERROR", 31],
  60: ["FATAL", 31],
};
const INDENT = "\n    ";

/** One entry for people. Only an entry's first line starts at the margin, so no value can pose as another entry. */
export function terminalLine({ level, time, msg = "", ...fields }: LogEntry, colors: boolean): string {
  const paint = (color: number, text: string): string => (colors ? `\u001b[${color}m${text}\u001b[0m` : text);
  const { err, alert } = fields;
  const [name, color] = alert?.type ? ["ALERT", 35] : (LEVELS[level] ?? [String(level), DIM]);
  const below: string[] = [];
  if (alert?.type) {
    below.push(String(alert.action));
    Object.assign(fields, { alert: alert.type });
  }
  if (typeof err?.stack === "string") {
    below.push(...err.stack.split("\n"));
    fields.err = undefined;
  }
  const pairs = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => ` ${paint(DIM, `${safeLine(key)}=`)}${safeLine(show(value))}`);
  const head = `${paint(DIM, new Date(time).toTimeString().slice(0, 8))} ${paint(color, name)} ${safeLine(String(msg))}`;
  return `${[head + pairs.join(""), ...below.map(safeLine)].join(INDENT)}\n`;
}

function show(value: unknown): string {
  return typeof value === "string" && /^[^\s"=]+$/.test(value) ? value : JSON.stringify(value);
}
