import { join } from "node:path";
import { Option } from "commander";
import { dataDirectory } from "../identity/data-directory.js";

export interface StoreFlags {
  store?: string;
  dataDir?: string;
}

export function dataDirOption(): Option {
  return new Option("--data-dir <folder>", "the agent's data folder (default: LEGATE_DATA, or .legate)");
}

/** `--scope` repeats, and each value may hold several, apart by spaces. */
export function scopeOption(): Option {
  return new Option("--scope <scopes>", "in place of the default, tasks:read and tasks:write").argParser(
    (value, earlier: string[] = []) => [...earlier, ...value.split(/\s+/).filter(Boolean)],
  );
}

/** Without `--store`, the one that an agent uses by default. */
export function storeIn({ store, dataDir }: StoreFlags): string {
  return store ?? join(dataDirectory(dataDir), "tasks.db");
}
