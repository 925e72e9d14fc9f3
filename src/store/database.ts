// SQLite and PostgreSQL have the same tables, so all but the commit of task writes is written once, in the SQL that
// both speak. Parameters are named `@like_this`.

import { A2AError } from "../protocol/errors.js";
import type { AuditRecord } from "./audit-contract.js";
import type { Coordination, Creation, NewEvent, NewTask, Owner, TaskChange } from "./contract.js";

export type Params = Record<string, string | number | null | undefined | readonly (string | number)[]>;

/** The few pieces of SQL that differ. */
export interface Dialect {
  /** The database's clock, in milliseconds. */
  now: string;
  /** A query with one row for each item of an array parameter. */
  each(param: string, type: "bigint" | "text"): string;
  /** What to select from for the events of the task `t`. */
  eventsOfTask: string;
  /** One part of a UNION ALL that ends with `orderAndLimit`, written so that only the rows that are needed are read. */
  mergedPart(select: string, orderAndLimit: string): string;
  /** Ends a SELECT that must hold its rows until the commit. SQLite has one writer, and needs no locks. */
  lockRows: string;
  /** The same, but passes over rows that others hold. */
  lockFreeRows: string;
  lockTable(table: string): string[];
}

export interface Database {
  readonly location: string;
  readonly dialect: Dialect;
  read<Row>(sql: string, params?: Params): Promise<Row[]>;
  /** Runs the statements as one durable transaction, and gives the rows of the last. */
  write<Row>(statements: readonly string[], params?: Params): Promise<Row[]>;
  close(): Promise<void>;
}

export type TaskWrite =
  | { kind: "create"; owner: Owner; task: NewTask }
  | { kind: "change"; owner: Owner; change: TaskChange }
  | { kind: "audit"; record: AuditRecord };

export type WriteResult = Creation | number | undefined;

/** The hot path, which each database does in its own way. */
export interface Committer extends Pick<Coordination, "onChange" | "pollMs"> {
  commit(write: TaskWrite): Promise<WriteResult>;
  /** Waits for what is queued, and refuses more. */
  close(): Promise<void>;
}

export function auditOf(write: TaskWrite): AuditRecord | undefined {
  if (write.kind === "audit") return write.record;
  return write.kind === "create" ? write.task.audit : write.change.audit;
}

/** About how many characters a write holds in memory. */
export function sizeOf(write: TaskWrite): number {
  let size = 512;
  if (write.kind === "audit") return size;
  const [events, records] =
    write.kind === "create" ? [[write.task.event], write.task.records] : [write.change.events, write.change.records];
  size += sizeOfEvents(events);
  if (records) for (const value of records.values()) size += value?.length ?? 0;
  return size;
}

export function sizeOfEvents(events: readonly NewEvent[]): number {
  let size = 0;
  for (const { json, input } of events) size += json.length + (input?.length ?? 0);
  return size;
}

/** Callers see this message, so the reason stays in `cause`. */
export function storeUnavailable(cause: unknown): A2AError {
  return new A2AError("UNAVAILABLE", "The task store is unavailable. Try again shortly.", {
    retryAfterSeconds: 1,
    cause,
  });
}
