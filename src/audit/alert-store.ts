import { randomBytes } from "node:crypto";
import { digestOf } from "../protocol/digest.js";
import type { EntryStore } from "../store/entry-contract.js";
import type { Alert, AlertRecord } from "./alert.js";

const ALERTS = "alerts";
/** From a type and subject to the id of the alert that stands for them. */
const CLAIMS = "alert-claims";
const PAGE = 500;

export function newAlertRecord(alert: Alert, time: number): AlertRecord {
  const ts = new Date(time).toISOString();
  const id = `${ts.replace(/[-:.]/g, "")}-${randomBytes(4).toString("hex")}`;
  return { id, ts, ...alert, count: 1, last_ts: ts };
}

/** Stores the alert, unless any replica stored one like it that has not run out. Gives the id of the stored one. */
export async function storeAlert(entries: EntryStore, record: AlertRecord, until: number): Promise<string> {
  const key = digestOf([record.type, record.subject, record.variant ?? null]);
  const claimed = await entries.get(CLAIMS, key);
  if (claimed !== undefined) return claimed;
  // The alert goes first, so that a crash can leave a duplicate but never a claim that hides one.
  await entries.put(ALERTS, record.id, JSON.stringify(record));
  if (await entries.swap(CLAIMS, key, undefined, record.id, { expiresAt: until })) return record.id;
  const winner = await entries.get(CLAIMS, key);
  if (winner === undefined) return record.id;
  await entries.delete(ALERTS, record.id);
  return winner;
}

export async function countRepeats(entries: EntryStore, id: string, repeats: number, time: number): Promise<void> {
  const last_ts = new Date(time).toISOString();
  await update(entries, id, (record) => ({ ...record, count: record.count + repeats, last_ts }));
}

/** False if there is no such alert. */
export function acknowledgeAlert(entries: EntryStore, id: string): Promise<boolean> {
  return update(entries, id, (record) => ({ acknowledged_ts: new Date().toISOString(), ...record }));
}

/** False if there is no such alert. */
export function dismissAlert(entries: EntryStore, id: string): Promise<boolean> {
  return update(entries, id, (record) => ({ ...record, dismissed_ts: new Date().toISOString() }));
}

/** Newest first. `before` continues from an id. */
export async function* storedAlerts(entries: EntryStore, before?: string): AsyncGenerator<AlertRecord> {
  for (let after = before; ;) {
    const page = await entries.list(ALERTS, { after, limit: PAGE, descending: true });
    for (const { value } of page) yield JSON.parse(value);
    if (page.length < PAGE) return;
    after = page.at(-1)?.key;
  }
}

async function update(entries: EntryStore, id: string, change: (record: AlertRecord) => AlertRecord): Promise<boolean> {
  for (;;) {
    const json = await entries.get(ALERTS, id);
    if (json === undefined) return false;
    if (await entries.swap(ALERTS, id, json, JSON.stringify(change(JSON.parse(json))))) return true;
  }
}
