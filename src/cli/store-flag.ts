import { Option } from "commander";
import { defaultLog } from "../audit/log.js";
import type { Store } from "../store/contract.js";
import { storeAt } from "../store/providers.js";

/** `--store`, read as `options.store`. */
export function storeOption(): Option {
  return new Option("--store <path|url>", "a SQLite file or a postgres:// URL").env("LEGATE_STORE");
}

/** Opens a store that already exists, so that a mistyped path is an error and not an empty store. */
function openStore(location: string): Promise<Store> {
  return storeAt(location).open({ log: defaultLog(), existing: true });
}

export async function withStore<Result>(location: string, use: (store: Store) => Promise<Result>): Promise<Result> {
  const store = await openStore(location);
  try {
    return await use(store);
  } finally {
    await store.close();
  }
}
