import { type Agent, type ServeOptions, type StoreProvider, sqlite } from "a2a-legate";
import type { AlertRecord } from "a2a-legate/audit";
import { pino } from "pino";
import { expect, onTestFinished } from "vitest";
import { storedAlerts } from "../../src/audit/alert-store.js";
import { auditPages } from "../../src/audit/records.js";
import type { Store } from "../../src/store/contract.js";
import { startAgent } from "../support/agent.js";
import type { TestIssuer } from "../support/issuer.js";

export const SILENT = pino({ level: "silent" });

/** The scripted agent, with its alerts and its log collected. */
export async function startWatched(
  definition: Partial<Agent> = {},
  options: ServeOptions & { issuer?: TestIssuer } = {},
) {
  const alerts: AlertRecord[] = [];
  const lines: string[] = [];
  const log = pino({}, { write: (line) => void lines.push(line) });
  const onAlert = (alert: AlertRecord) => alerts.push(alert);
  const agent = await startAgent(definition, { log, ...options, alerts: { onAlert, ...options.alerts } });
  onTestFinished(agent.close);
  const provider = definition.store ?? sqlite(agent.storePath);
  return { ...agent, provider, alerts, lines, raised: (type: string) => raisedIn(alerts, type) };
}

/** Waits for an alert, which must say what happened and what to do. */
export async function raisedIn(alerts: AlertRecord[], type: string) {
  await expect.poll(() => alerts.map((alert) => alert.type)).toContain(type);
  const alert = alerts.find((each) => each.type === type)!;
  expect([alert.message, alert.action]).toEqual([expect.stringMatching(/\w+ \w+/), expect.stringMatching(/\w+ \w+/)]);
  return alert;
}

export async function inStore<Result>(provider: StoreProvider, use: (store: Store) => Promise<Result>) {
  const store = await provider.open({ log: SILENT });
  try {
    return await use(store);
  } finally {
    await store.close();
  }
}

export function recordsIn(provider: StoreProvider): Promise<any[]> {
  return inStore(provider, async ({ audit }) => {
    const records = [];
    for await (const page of auditPages(audit)) records.push(...page.map(({ json }) => JSON.parse(json)));
    return records;
  });
}

export function alertsIn(provider: StoreProvider) {
  return inStore(provider, async ({ entries }) => {
    const alerts = [];
    for await (const alert of storedAlerts(entries)) alerts.push(alert);
    return alerts;
  });
}

export async function times(count: number, action: (n: number) => Promise<unknown>) {
  for (let n = 0; n < count; n++) await action(n);
}

export function record(fields: object = {}) {
  const ts = new Date().toISOString();
  return {
    ts,
    direction: "in" as const,
    caller: "alice",
    callee: "agent",
    method: "GetTask",
    outcome: "ok",
    ...fields,
  };
}

export const jsonLines = (text: string): any[] =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
