import type { Migration } from "../migrations.js";
import { COMMIT_FUNCTION } from "./commit-function.js";

const NAME = 'text COLLATE "C"';

export const MIGRATIONS: readonly Migration[] = [
  {
    usableFrom: 1,
    sql: `
CREATE TABLE legate_secrets (id text PRIMARY KEY);
CREATE TABLE legate_writers (key bigint PRIMARY KEY, expires_at bigint NOT NULL, secret text NOT NULL);
CREATE TABLE legate_fences (writer bigint PRIMARY KEY, batch bigint NOT NULL);

CREATE TABLE legate_tasks (
  key bigserial PRIMARY KEY,
  writer bigint,
  updated_at bigint NOT NULL,
  created_at bigint NOT NULL,
  epoch integer NOT NULL,
  seq integer NOT NULL,
  turn integer NOT NULL,
  attempt integer NOT NULL,
  state smallint NOT NULL,
  hidden smallint NOT NULL,
  owner ${NAME} NOT NULL,
  id ${NAME} NOT NULL,
  context_id ${NAME} NOT NULL,
  skill text NOT NULL,
  alias ${NAME},
  agent ${NAME} NOT NULL,
  owner_id ${NAME} NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000);
CREATE INDEX legate_tasks_by_id ON legate_tasks (substr(id, 1, 8));
CREATE UNIQUE INDEX legate_tasks_by_alias ON legate_tasks (alias, owner) WHERE alias IS NOT NULL;
CREATE INDEX legate_tasks_leased ON legate_tasks (owner) WHERE writer IS NOT NULL;
CREATE INDEX legate_tasks_by_state ON legate_tasks (owner, hidden, state, updated_at, key) WHERE writer IS NULL;
CREATE INDEX legate_tasks_by_context ON legate_tasks (substr(context_id, 1, 100), owner, updated_at, key)
  WHERE writer IS NULL;
CREATE INDEX legate_tasks_not_completed ON legate_tasks (state, key) WHERE writer IS NULL AND state <> 3;

CREATE TABLE legate_counts (
  owner ${NAME}, hidden smallint, state smallint, slot smallint, tasks bigint NOT NULL,
  PRIMARY KEY (owner, hidden, state, slot)
) WITH (fillfactor = 30);

CREATE TABLE legate_events (key bigint PRIMARY KEY, kind smallint NOT NULL, digest ${NAME}, json text NOT NULL, input text);
CREATE INDEX legate_events_by_digest ON legate_events (substr(digest, 1, 8)) WHERE digest IS NOT NULL;

-- In a join, the planner takes a range of keys for a ninth of the table, and plans for that.
CREATE FUNCTION legate_events_of(task bigint) RETURNS SETOF legate_events LANGUAGE plpgsql STABLE ROWS 5
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET max_parallel_workers_per_gather = 0 AS $$
BEGIN
  RETURN QUERY SELECT * FROM legate_events WHERE key > task << 28 AND key < (task + 1) << 28;
END $$;

-- The planner keeps no statistics on the expression of a partial index.
CREATE STATISTICS legate_contexts ON (substr(context_id, 1, 100)) FROM legate_tasks;
CREATE STATISTICS legate_digests ON (substr(digest, 1, 8)) FROM legate_events;

CREATE TABLE legate_records (task bigint, tag ${NAME}, name text NOT NULL, value text NOT NULL, PRIMARY KEY (task, tag));

CREATE TABLE legate_webhooks (
  key bigserial PRIMARY KEY,
  task bigint NOT NULL,
  owner ${NAME} NOT NULL,
  agent ${NAME} NOT NULL,
  owner_id text NOT NULL,
  task_id text NOT NULL,
  id text NOT NULL,
  lane ${NAME} NOT NULL,
  config text NOT NULL,
  delivered integer NOT NULL,
  failures integer NOT NULL DEFAULT 0,
  claim integer NOT NULL DEFAULT 0,
  last_error text,
  due_at bigint,
  given_up_at bigint
);
CREATE INDEX legate_webhooks_by_task ON legate_webhooks (task);
CREATE INDEX legate_webhooks_due ON legate_webhooks (agent, lane, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX legate_webhooks_waiting ON legate_webhooks (owner) WHERE due_at IS NOT NULL;
CREATE INDEX legate_webhooks_given_up ON legate_webhooks (key) WHERE given_up_at IS NOT NULL;

CREATE TABLE legate_entries (space ${NAME}, key ${NAME}, value text NOT NULL, expires_at bigint, PRIMARY KEY (space, key));
CREATE INDEX legate_entries_expiring ON legate_entries (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE legate_audit (
  key bigserial PRIMARY KEY,
  at bigint NOT NULL,
  seq bigint NOT NULL,
  writer ${NAME} NOT NULL,
  caller text NOT NULL,
  task_id text,
  outcome text NOT NULL,
  mac text NOT NULL,
  json text NOT NULL
);
CREATE INDEX legate_audit_by_time ON legate_audit (at);
CREATE INDEX legate_audit_refused ON legate_audit (key) WHERE outcome <> 'ok';
CREATE TABLE legate_audit_heads (writer ${NAME} PRIMARY KEY, seq bigint NOT NULL, mac text NOT NULL);
CREATE TABLE legate_audit_anchors (writer ${NAME} PRIMARY KEY, seq bigint NOT NULL, mac text NOT NULL, proof text NOT NULL);
${COMMIT_FUNCTION}`,
  },
];
