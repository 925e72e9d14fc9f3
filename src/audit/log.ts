import { type Logger, pino } from "pino";

/** JSON lines on standard error, at the level that `LEGATE_LOG` names. */
export function defaultLog(): Logger {
  return pino({ level: process.env.LEGATE_LOG ?? "info" }, process.stderr);
}
