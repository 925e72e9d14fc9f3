import Sqlite from "better-sqlite3";
import { LRUCache } from "lru-cache";
import { type Database, type Dialect, type Params, storeUnavailable } from "../database.js";
import { GroupCommit } from "../group-commit.js";

/** A step of the next transaction. */
export type Job = () => unknown;

/** What happens around the jobs of each transaction. */
export interface TransactionHooks {
  begun(): void;
  beforeCommit(): void;
  committed(): void;
  /** The disk failed during the commit, so the transaction may yet be found after a crash. */
  inDoubt(): void;
}

interface Prepared {
  statement: Sqlite.Statement;
  /** Absent if the statement gives no rows. */
  columns?: string[];
}

const PASSING_FAULT = /^SQLITE_(BUSY|LOCKED|FULL|IOERR|CANTOPEN|NOMEM|PROTOCOL|READONLY)/;

export class SqliteDatabase implements Database {
  readonly dialect: Dialect = {
    now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
    each: (param) => `SELECT value FROM json_each(${param})`,
    eventsOfTask: "legate_events",
    mergedPart: (select) => select,
    lockRows: "",
    lockFreeRows: "",
    lockTable: () => [],
  };
  readonly location: string;
  readonly connection: Sqlite.Database;
  readonly queue = new GroupCommit<Job, unknown>((jobs) => this.#transact(jobs));
  hooks: TransactionHooks | undefined;
  readonly #statements: LRUCache<string, Prepared>;

  constructor(connection: Sqlite.Database, location: string) {
    this.connection = connection;
    this.location = location;
    this.#statements = new LRUCache({ max: 500, memoMethod: (sql) => prepare(connection, sql) });
  }

  async read<Row>(sql: string, params?: Params): Promise<Row[]> {
    try {
      return this.run(sql, params);
    } catch (error) {
      throw this.#explain(error);
    }
  }

  write<Row>(statements: readonly string[], params?: Params): Promise<Row[]> {
    const job = (): unknown => statements.map((sql) => this.run(sql, params)).at(-1);
    const size = typeof params?.value === "string" ? params.value.length : 0;
    return this.queue.add(job, size) as Promise<Row[]>;
  }

  /** Runs one statement at once. Only a job may write with it. */
  run<Row>(sql: string, params: Params = {}): Row[] {
    const { statement, columns } = this.#statements.memo(sql);
    let bound = params;
    for (const name in params) {
      if (Array.isArray(params[name])) bound = { ...bound, [name]: JSON.stringify(params[name]) };
    }
    if (columns) return statement.all(bound).map((values) => toRow(columns, values as unknown[]) as Row);
    statement.run(bound);
    return [];
  }

  async close(): Promise<void> {
    await this.queue.close();
    this.connection.close();
  }

  #transact(jobs: readonly Job[]): unknown[] {
    let results: unknown[] | undefined;
    try {
      this.run("BEGIN IMMEDIATE");
      this.hooks?.begun();
      results = jobs.map((job) => job());
      this.hooks?.beforeCommit();
      this.run("COMMIT");
    } catch (error) {
      if (this.connection.inTransaction) this.run("ROLLBACK");
      if (error instanceof Sqlite.SqliteError && error.code === "SQLITE_IOERR_FSYNC") this.hooks?.inDoubt();
      throw this.#explain(error);
    }
    this.hooks?.committed();
    return results;
  }

  #explain(error: unknown): unknown {
    const passing = !this.connection.open || (error instanceof Sqlite.SqliteError && PASSING_FAULT.test(error.code));
    return passing ? storeUnavailable(error) : error;
  }
}

function prepare(connection: Sqlite.Database, sql: string): Prepared {
  // SQLite compiles a statement anew for each value of a bare parameter in its LIMIT.
  const statement = connection.prepare(sql.replaceAll("LIMIT @", "LIMIT +@"));
  return statement.reader
    ? { statement: statement.raw(), columns: statement.columns().map(({ name }) => name) }
    : { statement };
}

/** This is quicker than having the driver build the object. */
function toRow(columns: readonly string[], values: readonly unknown[]): object {
  const row: Record<string, unknown> = {};
  for (let i = 0; i < columns.length; i++) row[columns[i] as string] = values[i];
  return row;
}
