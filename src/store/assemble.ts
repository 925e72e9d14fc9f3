import { randomInt } from "node:crypto";
import type { Logger } from "pino";
import { badConfiguration } from "../protocol/errors.js";
import { auditStore } from "./audit.js";
import { AuditChain } from "./audit-chain.js";
import type { Creation, Store } from "./contract.js";
import { coordination, resign } from "./coordination.js";
import type { Committer, Database } from "./database.js";
import { entryStore } from "./entries.js";
import type { Keyring } from "./keyring.js";
import { overview } from "./overview.js";
import { listTasks } from "./task-list.js";
import { taskReads } from "./task-reads.js";
import { webhookStore } from "./webhooks.js";

/** Who is writing. */
export interface Writer {
  /** Names this open store in the tasks that it leases. Never 0. */
  key: number;
  chain: AuditChain;
  /** To call after a commit that made a webhook due. */
  webhooksDue(): void;
}

const databases = new WeakMap<Store, Database>();

/** Maintenance reaches past the contract. */
export function databaseOf(store: Store): Database {
  const db = databases.get(store);
  if (db) return db;
  throw badConfiguration("Maintenance needs a store that sqlite() or postgres() opened.");
}

/** Builds a store from the two parts that differ between databases. */
export function assembleStore(
  db: Database,
  keyring: Keyring,
  log: Logger,
  startCommitter: (writer: Writer) => Committer,
): Store {
  const dueListeners = new Set<() => void>();
  const key = randomInt(1, 2 ** 47);
  const committer = startCommitter({
    key,
    chain: new AuditChain(keyring),
    webhooksDue(): void {
      for (const listener of dueListeners) listener();
    },
  });
  const entries = entryStore(db);
  let closing: Promise<void> | undefined;

  async function close(): Promise<void> {
    await committer.close();
    await resign(db, key).catch((err) => log.warn({ err }, "The leases were not given up; they will run out"));
    await db.close();
  }

  const store: Store = {
    keyring,
    tasks: {
      ...taskReads(db),
      create: (owner, task) => committer.commit({ kind: "create", owner, task }) as Promise<Creation>,
      change: (owner, change) => committer.commit({ kind: "change", owner, change }) as Promise<number | undefined>,
      list: (owner, query) => listTasks(db, owner, query),
    },
    coordination: coordination(db, committer, key, keyring.ids[0] as string),
    webhooks: webhookStore(db, dueListeners),
    entries,
    audit: auditStore(db, committer, entries, keyring),
    overview: overview(db),
    close: () => (closing ??= close()),
  };
  databases.set(store, db);
  return store;
}
