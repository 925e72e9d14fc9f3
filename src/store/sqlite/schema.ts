import type { Migration } from "../migrations.js";

export const MIGRATIONS: readonly Migration[] = [
  {
    usableFrom: 1,
    sql: `
CREATE TABLE legate_secrets (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE legate_writers (key INTEGER PRIMARY KEY, expires_at INTEGER NOT NULL, secret TEXT NOT NULL);

CREATE TABLE legate_tasks (
  key INTEGER PRIMARY KEY AUTOINCREMENT,
  owner TEXT NOT NULL,
  writer INTEGER,
  epoch INTEGER NOT NULL,
  seq INTEGER NOT NULL,
  state INTEGER NOT NULL,
  hidden INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  turn INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  id TEXT NOT NULL,
  context_id TEXT NOT NULL,
  skill TEXT NOT NULL,
  alias TEXT,
  agent TEXT NOT NULL,
  owner_id TEXT NOT NULL
);
CREATE INDEX legate_tasks_by_id ON legate_tasks (substr(id, 1, 8));
CREATE UNIQUE INDEX legate_tasks_by_alias ON legate_tasks (alias, owner) WHERE alias IS NOT NULL;
CREATE INDEX legate_tasks_leased ON legate_tasks (owner) WHERE writer IS NOT NULL;
CREATE INDEX legate_tasks_by_state ON legate_tasks (owner, hidden, state, updated_at) WHERE writer IS NULL;
CREATE INDEX legate_tasks_by_context ON legate_tasks (substr(context_id, 1, 100), owner, updated_at)
  WHERE writer IS NULL;
CREATE INDEX legate_tasks_not_completed ON legate_tasks (state) WHERE writer IS NULL AND state <> 3;

CREATE TABLE legate_counts (
  owner TEXT, hidden INTEGER, state INTEGER, slot INTEGER, tasks INTEGER NOT NULL,
  PRIMARY KEY (owner, hidden, state, slot)
) WITHOUT ROWID;

CREATE TABLE legate_events (key INTEGER PRIMARY KEY, kind INTEGER NOT NULL, digest TEXT, json TEXT NOT NULL, input TEXT);
CREATE INDEX legate_events_by_digest ON legate_events (substr(digest, 1, 8)) WHERE digest IS NOT NULL;

CREATE TABLE legate_records (task INTEGER, tag TEXT, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (task, tag));

CREATE TABLE legate_webhooks (
  key INTEGER PRIMARY KEY AUTOINCREMENT,
  task INTEGER NOT NULL,
  owner TEXT NOT NULL,
  agent TEXT NOT NULL,
  owner_id TEXT NOT NULL,
  task_id TEXT NOT NULL,
  id TEXT NOT NULL,
  lane TEXT NOT NULL,
  config TEXT NOT NULL,
  delivered INTEGER NOT NULL,
  failures INTEGER NOT NULL DEFAULT 0,
  claim INTEGER NOT NULL DEFAULT 0,
  last_error TEXT,
  due_at INTEGER,
  given_up_at INTEGER
);
CREATE INDEX legate_webhooks_by_task ON legate_webhooks (task);
CREATE INDEX legate_webhooks_due ON legate_webhooks (agent, lane, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX legate_webhooks_waiting ON legate_webhooks (owner) WHERE due_at IS NOT NULL;
CREATE INDEX legate_webhooks_given_up ON legate_webhooks (key) WHERE given_up_at IS NOT NULL;

CREATE TABLE legate_entries (space TEXT, key TEXT, value TEXT NOT NULL, expires_at INTEGER, PRIMARY KEY (space, key))
  WITHOUT ROWID;
CREATE INDEX legate_entries_expiring ON legate_entries (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE legate_audit (
  key INTEGER PRIMARY KEY,
  at INTEGER NOT NULL,
  caller TEXT NOT NULL,
  task_id TEXT,
  outcome TEXT NOT NULL,
  writer TEXT NOT NULL,
  seq INTEGER NOT NULL,
  mac TEXT NOT NULL,
  json TEXT NOT NULL
);
CREATE INDEX legate_audit_by_time ON legate_audit (at);
CREATE INDEX legate_audit_refused ON legate_audit (key) WHERE outcome <> 'ok';
CREATE TABLE legate_audit_anchors (writer TEXT PRIMARY KEY, seq INTEGER NOT NULL, mac TEXT NOT NULL, proof TEXT NOT NULL);
CREATE TABLE legate_audit_heads (writer TEXT PRIMARY KEY, seq INTEGER NOT NULL, mac TEXT NOT NULL) WITHOUT ROWID`,
  },
];
