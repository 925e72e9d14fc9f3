// A batch is one call, so a replica that freezes never holds a lock. It is part of the first migration: a changed
// function gets a new name, and older replicas go on calling this one.
//
// Writes are numbered `n` from 1, changes before creates, and no two touch the same task, digest or alias. If any must
// be refused, nothing is written, and the caller sends the rest again: their audit rows have to be chained anew.
// Locks are always taken in one order: the writer, names, tasks by key, counters by key.

export const COMMIT_FUNCTION = `
CREATE TYPE legate_change AS (
  n integer, key bigint, owner text, epoch integer, seq integer, lease text, events integer, clear boolean,
  state smallint, hidden smallint, updated_at bigint, turn integer, attempt integer);
CREATE TYPE legate_create AS (
  n integer, owner text, agent text, owner_id text, id text, context_id text, skill text, alias text, digest text,
  since bigint, state smallint, hidden smallint, updated_at bigint, attempt integer);

CREATE FUNCTION legate_commit(
  me bigint, my_batch bigint, change_list json, create_list json, event_list json, event_texts text,
  record_list json, webhook_list json, audit_list json, audit_texts text
) RETURNS json LANGUAGE plpgsql
-- Plans are cached, and one that was made while the tables were small must not scan them later.
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off SET lock_timeout = '8s'
AS $$
DECLARE
  changes legate_change[] := ARRAY(SELECT c FROM json_populate_recordset(NULL::legate_change, change_list) c);
  creates legate_create[] := ARRAY(SELECT c FROM json_populate_recordset(NULL::legate_create, create_list) c);
  now_ms bigint := extract(epoch FROM clock_timestamp()) * 1000;
  -- Writers count in different rows, so that they seldom wait for one another's commits.
  my_slot smallint := me % 16;
  accepted integer[];
  keys bigint[];
  afters integer[];
  moves legate_counts[];
  duplicates json;
  due boolean;
BEGIN
  PERFORM pg_advisory_xact_lock(me);
  IF EXISTS (SELECT FROM legate_fences WHERE writer = me AND batch >= my_batch) THEN
    RAISE 'The writer has given this batch up';
  END IF;

  IF cardinality(creates) > 0 THEN
    PERFORM pg_advisory_xact_lock(name) FROM (
      SELECT hashtextextended(c.owner || name, 0) AS name
      FROM unnest(creates) c, unnest(ARRAY[CASE WHEN c.since IS NOT NULL THEN c.digest END, c.alias]) name
      WHERE name IS NOT NULL ORDER BY 1) names;
    SELECT json_agg(d) INTO duplicates FROM (
      SELECT c.n, existing.* FROM unnest(creates) c, LATERAL (
        SELECT 'message' AS by, t.* FROM legate_events e, LATERAL (
          SELECT * FROM legate_tasks WHERE key = e.key >> 28 OFFSET 0) t
        WHERE c.since IS NOT NULL AND substr(e.digest, 1, 8) = substr(c.digest, 1, 8) AND e.digest = c.digest
          AND t.owner = c.owner AND (t.state NOT IN (3, 4, 5, 7) OR t.updated_at >= c.since)
        UNION ALL
        SELECT 'alias', t.* FROM legate_tasks t WHERE t.alias = c.alias AND t.owner = c.owner
        LIMIT 1) existing) d;
  END IF;

  SELECT coalesce(array_agg(n ORDER BY n), '{}'), array_agg(key ORDER BY n), array_agg(seq ORDER BY n),
    array_agg((owner, hidden, state, my_slot, -1)::legate_counts) FILTER (WHERE writer IS NULL)
  INTO accepted, keys, afters, moves
  FROM (
    SELECT c.n, t.* FROM (SELECT * FROM unnest(changes) ORDER BY key OFFSET 0) c, LATERAL (
      SELECT key, seq, owner, hidden, state, writer FROM legate_tasks
      WHERE key = c.key AND owner = c.owner AND epoch = c.epoch AND seq = coalesce(c.seq, seq) FOR UPDATE) t) locked;
  IF duplicates IS NOT NULL OR cardinality(accepted) < cardinality(changes) THEN
    RETURN json_build_object('accepted', accepted, 'duplicates', coalesce(duplicates, '[]'));
  END IF;

  IF cardinality(creates) > 0 THEN
    keys := keys || ARRAY(SELECT nextval('legate_tasks_key_seq') FROM unnest(creates));
    afters := afters || array_fill(0, ARRAY[cardinality(creates)]);
    INSERT INTO legate_tasks (key, writer, updated_at, created_at, epoch, seq, turn, attempt, state, hidden, owner, id,
      context_id, skill, alias, agent, owner_id)
    SELECT keys[n], me, updated_at, updated_at, 1, 1, 1, attempt, state, hidden, owner, id, context_id, skill, alias,
      agent, owner_id FROM unnest(creates);
  END IF;

  INSERT INTO legate_events (key, kind, digest, json, input)
  SELECT (keys[n] << 28) | (afters[n] + i), kind, digest, text, input FROM ROWS FROM (
    json_to_recordset(event_list) AS (n integer, i integer, kind smallint, digest text, input text),
    unnest(string_to_array(event_texts, chr(30)))) e(n, i, kind, digest, input, text);

  IF cardinality(changes) > 0 THEN
    WITH changed AS (
      UPDATE legate_tasks t SET seq = t.seq + c.events, epoch = t.epoch + (c.lease IS NOT NULL)::integer,
        writer = CASE c.lease WHEN 'take' THEN me WHEN 'release' THEN NULL ELSE t.writer END,
        state = coalesce(c.state, t.state), hidden = coalesce(c.hidden, t.hidden), turn = coalesce(c.turn, t.turn),
        updated_at = coalesce(c.updated_at, t.updated_at), attempt = coalesce(c.attempt, t.attempt)
      FROM unnest(changes) c WHERE t.key = c.key RETURNING t.owner, t.hidden, t.state, t.writer)
    SELECT moves || array_agg((owner, hidden, state, my_slot, 1)::legate_counts) INTO moves
    FROM changed WHERE writer IS NULL;
    DELETE FROM legate_records WHERE task = ANY (ARRAY(SELECT key FROM unnest(changes) WHERE clear));
  END IF;

  IF record_list IS NOT NULL THEN
    WITH given AS (SELECT * FROM json_to_recordset(record_list) AS (n integer, tag text, name text, value text)),
    deleted AS (DELETE FROM legate_records r USING given g WHERE g.value IS NULL AND r.task = keys[n] AND r.tag = g.tag)
    INSERT INTO legate_records SELECT keys[n], tag, name, value FROM given WHERE value IS NOT NULL
    ON CONFLICT (task, tag) DO UPDATE SET value = excluded.value;
  END IF;

  IF webhook_list IS NOT NULL THEN
    WITH given AS (SELECT * FROM json_to_recordset(webhook_list) AS (n integer, id text, lane text, config text)),
    replaced AS (
      UPDATE legate_webhooks w SET lane = g.lane, config = g.config, claim = claim + 1, failures = 0, last_error = NULL,
        given_up_at = NULL, due_at = NULL
      FROM given g WHERE w.task = keys[n] AND w.id = g.id RETURNING n)
    INSERT INTO legate_webhooks (task, owner, agent, owner_id, task_id, id, lane, config, delivered)
    SELECT t.key, t.owner, t.agent, t.owner_id, t.id, g.id, g.lane, g.config, afters[n]
    FROM given g, legate_tasks t WHERE t.key = keys[n] AND n NOT IN (SELECT n FROM replaced);
  END IF;
  UPDATE legate_webhooks w SET due_at = now_ms WHERE task = ANY (keys) AND due_at IS NULL AND given_up_at IS NULL
    AND delivered < (SELECT seq FROM legate_tasks WHERE key = w.task AND hidden = 0);
  due := FOUND;

  IF audit_list IS NOT NULL THEN
    WITH added AS (
      INSERT INTO legate_audit (at, seq, writer, caller, task_id, outcome, mac, json)
      SELECT * FROM ROWS FROM (
        json_to_recordset(audit_list)
          AS (at bigint, seq bigint, writer text, caller text, "taskId" text, outcome text, mac text),
        unnest(string_to_array(audit_texts, chr(30))))
      RETURNING writer, seq, mac)
    INSERT INTO legate_audit_heads SELECT * FROM added ORDER BY seq DESC LIMIT 1
    ON CONFLICT (writer) DO UPDATE SET seq = excluded.seq, mac = excluded.mac;
  END IF;

  IF moves IS NOT NULL THEN
    INSERT INTO legate_counts AS c SELECT owner, hidden, state, slot, sum(tasks) FROM unnest(moves)
    GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3
    ON CONFLICT (owner, hidden, state, slot) DO UPDATE SET tasks = c.tasks + excluded.tasks;
  END IF;
  RETURN json_build_object('keys', keys, 'afters', afters, 'due', due);
END $$`;
