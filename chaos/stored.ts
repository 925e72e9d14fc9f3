import type { Owner, Store } from "a2a-legate/store";
import type { Stored } from "./history.js";

const ALL = Number.MAX_SAFE_INTEGER;

export async function readStored(store: Store): Promise<Stored> {
  const stored: Stored = { tasks: new Map(), audit: [], total: 0 };
  const owners = new Map<string, Owner>();
  for (const { owner, row } of await store.overview.recent({ limit: ALL })) {
    const events = ((await store.tasks.read(owner, row.id))?.events ?? []).map(({ seq, json, input }) => {
      const event = JSON.parse(json);
      return { seq, event, messageId: (input ? JSON.parse(input) : event.task?.history[0])?.messageId };
    });
    stored.tasks.set(row.id, { resumable: row.skill === "resumable", state: row.state, events });
    owners.set(owner.id, owner);
  }
  for (const owner of owners.values()) {
    stored.total += (await store.tasks.list(owner, { limit: 1, maxBytes: 1, artifacts: false })).total;
  }
  const rows = await store.audit.query({ limit: ALL });
  for (const { writer, seq } of await store.audit.heads()) {
    stored.audit.push({ head: seq, seqs: rows.filter((row) => row.writer === writer).map((row) => row.seq) });
  }
  return stored;
}
