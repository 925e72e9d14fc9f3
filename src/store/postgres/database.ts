import type { PoolClient, QueryConfig } from "pg";
import type { Database, Dialect, Params } from "../database.js";
import type { Connections } from "./connections.js";

/** A replica that freezes inside a transaction loses its locks. */
const BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '4s'";

// The lock waits for the batch if it is still running, and the row refuses it if it has yet to arrive.
const FENCE = `INSERT INTO legate_fences SELECT @writer, @batch FROM pg_advisory_xact_lock(@writer)
  ON CONFLICT (writer) DO UPDATE SET batch = greatest(legate_fences.batch, excluded.batch)`;

export class PostgresDatabase implements Database {
  readonly dialect: Dialect = {
    now: "(extract(epoch FROM statement_timestamp()) * 1000)::bigint",
    each: (param, type) => `SELECT unnest(${param}::${type}[])`,
    eventsOfTask: "legate_events_of(t.key)",
    mergedPart: (select, orderAndLimit) => `SELECT * FROM (${select} ${orderAndLimit}) r`,
    lockRows: "FOR UPDATE",
    lockFreeRows: "FOR UPDATE SKIP LOCKED",
    lockTable: (table) => [`LOCK TABLE ${table} IN SHARE ROW EXCLUSIVE MODE`],
  };
  readonly location: string;
  readonly #reads: Connections;
  readonly #writes: Connections;
  #doubt: Params | undefined;
  #settling: Promise<void> | undefined;

  /** Writes have their own connections, so that a flood of reads cannot hold up the renewal of leases. */
  constructor(reads: Connections, writes: Connections, location: string) {
    this.#reads = reads;
    this.#writes = writes;
    this.location = location;
  }

  /** Notes a batch whose answer never came. */
  doubt(writer: number, batch: number): void {
    this.#doubt = { writer, batch };
  }

  /** Afterwards the batch in doubt has committed or never will, so a read tells its sender which it was. */
  async settleDoubt(): Promise<void> {
    if (!this.#doubt) return;
    this.#settling ??= this.write([FENCE], this.#doubt)
      .then(() => {
        this.#doubt = undefined;
      })
      .finally(() => {
        this.#settling = undefined;
      });
    await this.#settling;
  }

  async read<Row>(sql: string, params?: Params): Promise<Row[]> {
    await this.settleDoubt();
    const query = bind(sql, params);
    return (await this.#reads.use((client) => client.query(query))).rows;
  }

  write<Row>(statements: readonly string[], params?: Params): Promise<Row[]> {
    const queries = statements.map((sql) => bind(sql, params));
    return this.#writes.use(async (client) => {
      let rows: Row[] = [];
      if (queries.length > 1) await client.query(BEGIN);
      for (const query of queries) rows = (await client.query(query)).rows;
      if (queries.length > 1) await client.query("COMMIT");
      return rows;
    });
  }

  /** For work that needs one connection throughout. */
  withClient<T>(work: (client: PoolClient) => Promise<T>): Promise<T> {
    return this.#writes.use(work);
  }

  async close(): Promise<void> {
    await Promise.all([this.#reads.close(), this.#writes.close()]);
  }
}

/** Turns `@names` into typed `$n` parameters. */
function bind(sql: string, params: Params = {}): QueryConfig {
  const values: unknown[] = [];
  const places = new Map<string, string>();
  const text = sql.replace(/@(\w+)/g, (_, name: string) => {
    let place = places.get(name);
    if (!place) {
      const value = params[name];
      const type = typeof value === "number" ? "::bigint" : typeof value === "string" ? "::text" : "";
      place = `$${values.push(typeof value === "number" ? toBigint(value) : value)}${type}`;
      places.set(name, place);
    }
    return place;
  });
  return { text, values };
}

/** Bounds may be infinite, and times fractional. */
export function toBigint(value: number): number {
  return Math.max(Number.MIN_SAFE_INTEGER, Math.min(Math.ceil(value), Number.MAX_SAFE_INTEGER));
}
