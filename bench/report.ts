import type { Figure } from "./load.js";

export interface Row {
  name: string;
  /** Follows each value, as in `/s` or ` ms`. */
  unit: string;
  /** Absent when this machine lacks what the row needs. */
  legate?: Figure;
  /** The official SDK, unless the name says otherwise. */
  baseline?: Figure;
  /**
   * `rate`: Legate over the baseline, and more is better. `speedup`: the baseline's time over Legate's, and more is
   * better. `cost`: Legate over the baseline, and less is better.
   */
  ratio?: "rate" | "speedup" | "cost";
  goal?: number;
}

const SATURATED = 0.9;
const HEADINGS = ["Workload", "Legate", "Baseline", "Ratio", "Goal", "Met", "CPU a request, µs", "p99, ms"];
const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

function show(value: number | undefined, unit = ""): string {
  return value === undefined ? "" : digits.format(value) + unit;
}

function cells({ name, unit, legate, baseline, ratio = "rate", goal }: Row): string[] {
  if (!legate) return [name, "not run", ...HEADINGS.slice(2).fill("")];
  const share = baseline && legate.value / baseline.value;
  const measured = share !== undefined && ratio === "speedup" ? 1 / share : share;
  const atMost = ratio === "cost";
  const judged = goal !== undefined && measured !== undefined;
  const met = judged && measured > 0 && (atMost ? measured <= goal : measured >= goal);
  const value = (figure?: Figure): string => show(figure?.value, unit) + (isSaturated(figure) ? " †" : "");
  const both = (field: "cpuMicros" | "p99Ms"): string =>
    [show(legate[field]), show(baseline?.[field])].filter(Boolean).join(" / ");
  const verdict = judged ? [`${atMost ? "≤" : "≥"} ${goal}x`, met ? "yes" : "**no**"] : ["", ""];
  return [name, value(legate), value(baseline), show(measured, "x"), ...verdict, both("cpuMicros"), both("p99Ms")];
}

function isSaturated(figure: Figure | undefined): boolean {
  return (figure?.loadShare ?? 0) > SATURATED;
}

export function markdownTable(rows: readonly Row[]): string {
  const lines = [HEADINGS, HEADINGS.map(() => "---"), ...rows.map(cells)].map((row) => `| ${row.join(" | ")} |`);
  lines.push("", "CPU time and p99 are Legate's, then the baseline's.");
  if (rows.some(({ legate, baseline }) => isSaturated(legate) || isSaturated(baseline))) {
    lines.push("† The load generator used over 90% of a core, so the server may be faster than this.");
  }
  return lines.join("\n");
}
