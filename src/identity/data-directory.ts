import { resolve } from "node:path";

/** Where the local issuer's keys and the default store are. */
export function dataDirectory(given?: string): string {
  return resolve(given || process.env.LEGATE_DATA || ".legate");
}
