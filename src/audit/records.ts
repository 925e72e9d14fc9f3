import { setTimeout as sleep } from "node:timers/promises";
import { isObject } from "../protocol/proto-json.js";
import type { AuditQuery, AuditRecord, AuditRow, AuditStore } from "../store/audit-contract.js";

export type AuditFilter = Omit<AuditQuery, "limit" | "descending">;

const PAGE = 2000;
const POLL_MS = 500;
/** On PostgreSQL a row can appear after rows with later keys, so each poll looks this many polls back. */
const POLLS_BACK = 6;

/** Undefined if the row was altered so that it is no record at all. */
export function recordOf({ json }: Pick<AuditRow, "json">): AuditRecord | undefined {
  try {
    const record = JSON.parse(json);
    return isObject(record) ? (record as unknown as AuditRecord) : undefined;
  } catch {
    return undefined;
  }
}

/** Every matching row, oldest first. Other work gets a turn between pages. */
export async function* auditPages(audit: AuditStore, filter: AuditFilter = {}): AsyncGenerator<AuditRow[]> {
  for (let { after } = filter; ; await new Promise(setImmediate)) {
    const page = await audit.query({ ...filter, after, limit: PAGE });
    if (page.length > 0) yield page;
    if (page.length < PAGE) return;
    after = page.at(-1)?.key;
  }
}

/** The last `count` matching rows, and then each new one, without end. */
export async function* followAudit(audit: AuditStore, filter: AuditFilter, count: number): AsyncGenerator<AuditRow[]> {
  const lastKey = async (): Promise<number> => (await audit.query({ descending: true, limit: 1 }))[0]?.key ?? 0;
  const start = await lastKey();
  yield (await audit.query({ ...filter, after: start + 1, descending: true, limit: count })).reverse();
  const cursors = [start];
  const given = new Map<string, number>();
  for (;;) {
    await sleep(POLL_MS);
    cursors.push(await lastKey());
    const after = cursors.length > POLLS_BACK ? cursors.shift() : cursors[0];
    for await (const page of auditPages(audit, { ...filter, after })) {
      // One writer's rows do appear in order.
      const fresh = page.filter(({ writer, seq }) => seq > (given.get(writer) ?? 0));
      for (const { writer, seq } of fresh) given.set(writer, seq);
      yield fresh;
    }
  }
}
