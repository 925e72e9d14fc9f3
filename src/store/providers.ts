import { resolve } from "node:path";
import { badConfiguration } from "../protocol/errors.js";
import type { StoreProvider } from "./contract.js";

const POSTGRES_URL = /^postgres(ql)?:\/\//i;

/** A store in one file, which is created with its folder if need be. `:memory:` keeps nothing, for tests. */
export function sqlite(path: string): StoreProvider {
  if (!path || /^[a-z][a-z\d+]+:\/\//i.test(path)) {
    throw badConfiguration("A store is the path of a SQLite file, such as ./tasks.db, or a postgres:// URL.");
  }
  const location = path === ":memory:" ? path : resolve(path);
  return { location, open: async (options) => (await import("./sqlite/open.js")).openSqlite(location, options) };
}

/** A store that replicas share. It needs the `pg` package, and the same LEGATE_SECRET on every replica. */
export function postgres(url: string): StoreProvider {
  if (!POSTGRES_URL.test(url)) {
    throw badConfiguration("postgres() takes a URL such as postgres://user:password@host:5432/database.");
  }
  // A password can be in the user information or in the query, and anywhere in a URL that is malformed.
  const parsed = URL.parse(url);
  const location = parsed ? `postgres://${parsed.host}${parsed.pathname}` : "a postgres:// URL";
  return {
    location,
    open: async (options) => (await import("./postgres/open.js")).openPostgres(url, location, options),
  };
}

/** For a flag or a setting that takes either kind of store. */
export function storeAt(pathOrUrl: string): StoreProvider {
  return POSTGRES_URL.test(pathOrUrl) ? postgres(pathOrUrl) : sqlite(pathOrUrl);
}
