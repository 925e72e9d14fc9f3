// What the engine needs from a database. SQLite and PostgreSQL both implement it, and one suite tests both.
//
// Every write resolves only once it is durable. Writes that are made close together share a commit, and one task's
// writes apply in the order they were made. A task write that was rejected as UNAVAILABLE may still have
// committed: any later read shows whether it did.
// While the database is away or full, or the queue is at its bound, calls reject with UNAVAILABLE.
// Any string is storable, NUL and lone surrogates included. Times are milliseconds since the epoch.

import type { Logger } from "pino";
import type { TaskState } from "../protocol/types.js";
import type { AuditRecord, AuditStore } from "./audit-contract.js";
import type { EntryStore } from "./entry-contract.js";
import type { Keyring } from "./keyring.js";
import type { Overview } from "./overview.js";
import type { NewWebhook, WebhookStore } from "./webhook-contract.js";

/** Whose tasks a call may touch. Nothing of another owner is ever read or changed. */
export interface Owner {
  readonly agent: string;
  readonly id: string;
}

export interface TaskRow {
  /** The store's own key: it grows with each new task, and is never used again. */
  key: number;
  id: string;
  contextId: string;
  skill: string;
  state: TaskState;
  /** The time of the latest status. */
  updatedAt: number;
  /** The number of the latest event. Events are numbered from 1, without gaps. */
  seq: number;
  /** Starts at 1, and goes up with each change that takes or releases the lease. */
  epoch: number;
  /** How many turns have begun, from 1. */
  turn: number;
  /** How many times the current turn's handler was started. */
  attempt: number;
  /** The task may yet turn out to be a plain reply, or was one. Only `query.hidden` lists it. */
  hidden: boolean;
}

export interface NewEvent {
  /** `text` is an artifact update that continues the artifact's last text part. */
  kind: "task" | "status" | "artifact" | "text";
  /** A StreamResponse, serialised once for the store and for every subscriber. */
  json: string;
  /** The caller's message, as JSON, on the status event that starts a later turn. */
  input?: string;
}

export interface StoredEvent extends NewEvent {
  seq: number;
}

export interface StoredTask {
  row: TaskRow;
  /** From the same snapshot as `row`, in order. */
  events: StoredEvent[];
}

/** What commits together with a new task or a change, and not at all if that is refused. */
export interface Attachments {
  /** The task's private values by name: its state, its steps and so on. Null deletes one. */
  records?: ReadonlyMap<string, string | null>;
  /** Is sent every event of this write, and all later ones. */
  webhook?: NewWebhook;
  audit?: AuditRecord;
  /** The digest of the message that starts a turn, by which `findByMessage` finds the task. It needs an event. */
  digest?: string;
}

/** A new task is leased to this store's writer, with epoch 1 and turn 1. */
export interface NewTask extends Attachments, Omit<TaskRow, "key" | "seq" | "epoch" | "turn"> {
  event: NewEvent;
  /** With `digest`: a task that `findByMessage` would find for this time is a duplicate. */
  duplicateSince?: number;
  /** A name for the task, unique within its owner. */
  alias?: string;
}

export type Creation = { key: number } | { existing: TaskRow; by: "message" | "alias" };

export interface TaskChange extends Attachments {
  key: number;
  /** The change is refused unless the task still has this epoch and, if one is given, this `seq`. */
  epoch: number;
  seq?: number;
  /** `take` leases the task to this store's writer, `release` to nobody. Either adds 1 to the epoch. */
  lease?: "take" | "release";
  /** Deletes all of the task's records, before `records` is applied. */
  clearRecords?: boolean;
  /** The store numbers them. There may be none. */
  events: readonly NewEvent[];
  set?: Partial<Pick<TaskRow, "state" | "updatedAt" | "turn" | "attempt" | "hidden">>;
}

export interface TaskQuery {
  contextId?: string;
  state?: TaskState;
  updatedSince?: number;
  /** Tasks come newest first by (`updatedAt`, `key`). This continues after one of them. */
  after?: { updatedAt: number; key: number };
  limit: number;
  /** The page ends early, after at least one task, once its events reach this size. */
  maxBytes: number;
  /** Whether events of the kinds `artifact` and `text` are wanted. */
  artifacts: boolean;
  hidden?: boolean;
}

export interface TaskPage {
  tasks: StoredTask[];
  more: boolean;
  /** How many tasks match the filters, whatever `after` is. */
  total: number;
}

export interface OwnedTask {
  owner: Owner;
  row: TaskRow;
}

export interface TaskStore {
  /** Of two calls with the same digest or alias, on any replicas, exactly one creates a task. */
  create(owner: Owner, task: NewTask): Promise<Creation>;
  /** Gives the task's new `seq`, or undefined if refused. A refusal fails nothing else in its commit. */
  change(owner: Owner, change: TaskChange): Promise<number | undefined>;

  find(owner: Owner, id: string): Promise<TaskRow | undefined>;
  findByAlias(owner: Owner, alias: string): Promise<TaskRow | undefined>;
  /** The task that took this message, if it is still open or its `updatedAt` is at least `since`. */
  findByMessage(owner: Owner, digest: string, since: number): Promise<TaskRow | undefined>;
  /** Leaves out the events up to the number `after`. */
  read(owner: Owner, id: string, after?: number): Promise<StoredTask | undefined>;
  /** The events after the number `after`: at least one if there are any, and no more once they reach `maxBytes`. */
  events(owner: Owner, key: number, after: number, maxBytes: number): Promise<StoredEvent[]>;
  records(owner: Owner, key: number): Promise<Map<string, string>>;
  list(owner: Owner, query: TaskQuery): Promise<TaskPage>;
}

/** How replicas notice one another. Nothing here is reachable from a request. */
export interface Coordination {
  /** Keeps all of this writer's leases for `ttlMs` more, by the database's clock. */
  renew(ttlMs: number): Promise<void>;
  /** An agent's tasks that are leased to another writer whose time ran out, or that closed. */
  abandoned(agent: string, limit: number): Promise<OwnedTask[]>;
  /** Where each of these tasks stands. A deleted one is left out. */
  positions(keys: readonly number[]): Promise<Pick<TaskRow, "key" | "seq" | "epoch">[]>;
  /** Hints that other writers changed these tasks. Hints can be lost, so listeners also poll `positions`. */
  onChange(listener: (keys: readonly number[]) => void): () => void;
  /** How often to poll. It is short while hints do not arrive. */
  readonly pollMs: number;
}

export interface Store {
  readonly tasks: TaskStore;
  readonly coordination: Coordination;
  readonly overview: Overview;
  readonly webhooks: WebhookStore;
  readonly entries: EntryStore;
  readonly audit: AuditStore;
  readonly keyring: Keyring;
  /** Commits what is queued, and gives up this writer's leases. */
  close(): Promise<void>;
}

export interface OpenOptions {
  log: Logger;
  /** For tools. A store that is not there is an error, and a secret that the store has never seen is not taken into use. */
  existing?: boolean;
  /** Takes the first secret into use even with `existing`. */
  rotating?: boolean;
}

/** What `sqlite(path)` and `postgres(url)` return. Nothing is opened until `open`. */
export interface StoreProvider {
  /** Where the store is, for logs. It holds no password. */
  readonly location: string;
  open(options: OpenOptions): Promise<Store>;
}
