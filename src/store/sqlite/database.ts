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

const PASSING_FAULT = /^SQLITE_(BUSY|LOCKED|FULL|IOERR|CANTOPEN|NOMEM|PROTOCOL|READONLY)/;
/** A commit blocks the event loop, so a request that misses it by a moment is not even read until it is over. */
const GATHER_TURNS = 4;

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
  readonly queue = new GroupCommit<Job, unknown>((jobs) => this.#transact(jobs), { gatherTurns: GATHER_TURNS });
  hooks: TransactionHooks | undefined;
  readonly #statements = new LRUCache<string, Sqlite.Statement<[Params]>>({ max: 500 });

  constructor(connection: Sqlite.Database, location: string) {
    this.connection = connection;
    this.location = location;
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
    const statement = this.#statements.get(sql) ?? this.#prepare(sql);
    let bound = params;
    for (const name in params) {
      if (Array.isArray(params[name])) bound = { ...bound, [name]: JSON.stringify(params[name]) };
    }
    if (statement.reader) return statement.all(bound) as Row[];
    statement.run(bound);
    return [];
  }

  async close(): Promise<void> {
    await this.queue.close();
    this.connection.close();
  }

  #prepare(sql: string): Sqlite.Statement<[Params]> {
    // SQLite would compile the statement anew for each value of a bare parameter in its LIMIT.
    const statement = this.connection.prepare<[Params]>(sql.replaceAll("LIMIT @", "LIMIT +@"));
    this.#statements.set(sql, statement);
    return statement;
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
