// Each process keeps running totals in the store, so an overview costs the same whatever the size of the audit log.

import { randomBytes } from "node:crypto";
import type { EntryStore } from "../store/entry-contract.js";
import type { Counts, TrafficPoint } from "./traffic-point.js";

interface Totals {
  /** By outcome. */
  requests: Counts;
  /** By `latencyClass`. */
  latency: Counts;
  states: Counts;
}

const HOUR_MS = 3_600_000;
const FINE = { space: "traffic-10s", stepMs: 10_000, keptMs: 2 * HOUR_MS };
const COARSE = { space: "traffic-10m", stepMs: 600_000, keptMs: 8 * 24 * HOUR_MS };
/** Eight classes to a doubling put a percentile within 5% of the truth. */
const CLASSES_PER_DOUBLING = 8;
const FASTEST_MS = 1 / 64;
const PAGE = 2000;

export class TrafficRecorder {
  readonly #writer = randomBytes(4).toString("hex");
  readonly #periods = [FINE, COARSE].map((scale) => ({ ...scale, start: 0, totals: noTotals() }));
  #fresh: Totals | undefined;

  constructor(private readonly entries: EntryStore) {}

  request(outcome: string, ms: number): void {
    this.#fresh ??= noTotals();
    add(this.#fresh.requests, outcome, 1);
    // Refusals are quick, so a flood of them would hide slow answers.
    if (outcome === "ok") add(this.#fresh.latency, latencyClass(ms), 1);
  }

  taskSettled(state: string): void {
    this.#fresh ??= noTotals();
    add(this.#fresh.states, state, 1);
  }

  async flush(now = Date.now()): Promise<void> {
    const fresh = this.#fresh;
    if (!fresh) return;
    this.#fresh = undefined;
    const writes = this.#periods.map((period) => {
      const start = now - (now % period.stepMs);
      if (start > period.start) Object.assign(period, { start, totals: noTotals() });
      merge(period.totals, fresh);
      const key = `${new Date(period.start).toISOString()} ${this.#writer}`;
      return this.entries.put(period.space, key, JSON.stringify(period.totals), { expiresAt: now + period.keptMs });
    });
    await Promise.all(writes);
  }
}

export interface Traffic {
  stepMs: number;
  /** Oldest first. The last one is still filling. */
  points: TrafficPoint[];
  whole: TrafficPoint;
}

/** What all replicas did in the last `spanMs`, in at most 90 steps. */
export async function readTraffic(entries: EntryStore, spanMs: number, now = Date.now()): Promise<Traffic> {
  const scale = spanMs < FINE.keptMs ? FINE : COARSE;
  const stepMs = Math.ceil(spanMs / 90 / scale.stepMs) * scale.stepMs;
  const steps = Array.from({ length: Math.ceil(spanMs / stepMs) }, noTotals);
  const from = now - (now % stepMs) - (steps.length - 1) * stepMs;
  const whole = noTotals();
  for (let after: string | undefined = new Date(from).toISOString(); after;) {
    const page = await entries.list(scale.space, { after, limit: PAGE });
    for (const { key, value } of page) {
      const step = steps[Math.floor((Date.parse(key.slice(0, key.indexOf(" "))) - from) / stepMs)];
      if (!step) continue;
      const totals: Totals = JSON.parse(value);
      merge(step, totals);
      merge(whole, totals);
    }
    after = page[PAGE - 1]?.key;
  }
  return { stepMs, points: steps.map((step, n) => pointOf(step, from + n * stepMs)), whole: pointOf(whole, from) };
}

function pointOf({ requests, latency, states }: Totals, time: number): TrafficPoint {
  return { time, requests, states, p50: percentile(latency, 0.5), p99: percentile(latency, 0.99) };
}

function latencyClass(ms: number): number {
  return Math.max(0, Math.round(Math.log2(ms / FASTEST_MS) * CLASSES_PER_DOUBLING));
}

/** Whole-number keys come in ascending order. */
function percentile(latency: Counts, share: number): number | undefined {
  let left = share * Object.values(latency).reduce((sum, count) => sum + count, 0);
  for (const [key, count] of Object.entries(latency)) {
    left -= count;
    if (left <= 0) return FASTEST_MS * 2 ** (Number(key) / CLASSES_PER_DOUBLING);
  }
  return undefined;
}

function noTotals(): Totals {
  return { requests: {}, latency: {}, states: {} };
}

function add(counts: Counts, key: string | number, amount: number): void {
  counts[key] = (counts[key] ?? 0) + amount;
}

function merge(into: Totals, from: Totals): void {
  for (const part of ["requests", "latency", "states"] as const) {
    for (const [key, count] of Object.entries(from[part])) add(into[part], key, count);
  }
}
