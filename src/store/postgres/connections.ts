import type pg from "pg";
import type { Logger } from "pino";
import { storeUnavailable } from "../database.js";

export type Driver = typeof pg;

const CONNECT_MS = 5000;
const QUERY_MS = 10_000;
const MAX_WAITING = 5000;
const BIGINT = 20;
const NUMERIC = 1700;

// Connection faults, read-only standbys, deadlocks, exhausted resources, lock time-outs, shutdowns and I/O errors.
const PASSING_STATE = /^(08|25006|25P03|28|40|53|55P03|57|58)/;

/** Nothing here sets session state or names a statement, so it all works through a transaction pooler. */
export function clientConfig(driver: Driver, url: string): pg.ClientConfig {
  return {
    connectionString: url,
    fallback_application_name: "legate",
    connectionTimeoutMillis: CONNECT_MS,
    query_timeout: QUERY_MS,
    keepAlive: true,
    types: {
      getTypeParser: (type: number) =>
        type === BIGINT || type === NUMERIC ? Number : driver.types.getTypeParser(type),
    } as pg.CustomTypesConfig,
  };
}

/** A pool whose every wait is bounded, and whose outages all read as UNAVAILABLE. */
export class Connections {
  readonly #driver: Driver;
  readonly #pool: pg.Pool;

  constructor(driver: Driver, url: string, max: number, log: Logger) {
    this.#driver = driver;
    this.#pool = new driver.Pool({
      ...clientConfig(driver, url),
      max,
      idleTimeoutMillis: 60_000,
      allowExitOnIdle: true,
    });
    this.#pool.on("error", (error) => log.debug({ reason: error.message }, "An idle database connection was lost"));
    // A connection that breaks while in use also fails its query, which is where that is handled.
    this.#pool.on("connect", (client) => client.on("error", () => {}));
  }

  /** `work` only sends queries. It is not called if no connection can be had. */
  async use<T>(work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    if (this.#pool.waitingCount >= MAX_WAITING) throw storeUnavailable(new Error("Too many queries are waiting"));
    const client = await this.#pool.connect().catch((error) => Promise.reject(storeUnavailable(error)));
    try {
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      // Closing the connection also rolls back whatever it had begun.
      client.release(true);
      const refused = error instanceof this.#driver.DatabaseError && !PASSING_STATE.test(error.code ?? "08");
      // The details of a database error can quote the data.
      throw refused ? new Error(`PostgreSQL refused a statement: ${error.message}`) : storeUnavailable(error);
    }
  }

  close(): Promise<void> {
    return this.#pool.end();
  }
}
