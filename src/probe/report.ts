import { A2AError } from "../protocol/errors.js";
import type { OperationName } from "../protocol/operations.js";
import { CHECKS, type Check, type CheckId } from "./catalogue.js";

/** A warning is a finding that does not fail the probe. */
export type Status = "passed" | "failed" | "warning" | "not_run";

export interface Verdict {
  status: Status;
  /** What was seen, or why the check did not run. It may quote the agent, so it is the agent's text. */
  evidence: string[];
  /** The check should have run, and something stood in its way: a bound, the network or a refused credential. */
  blocked?: true;
  operation?: OperationName;
}

export interface CheckResult extends Verdict, Check {
  check: CheckId;
  /** Absent for a check of the card. */
  interface?: string;
}

export interface ProbeReport {
  agent: string;
  /** "incomplete" when nothing failed, but a check was blocked or no interface was probed. */
  outcome: "passed" | "failed" | "incomplete";
  summary: Record<Status, number>;
  /** Calls to the agent's interfaces. */
  requests: number;
  results: CheckResult[];
}

export const passed = (evidence: string): Verdict => ({ status: "passed", evidence: [evidence] });
export const failed = (...evidence: string[]): Verdict => ({ status: "failed", evidence });
export const warned = (...evidence: string[]): Verdict => ({ status: "warning", evidence });
export const notRun = (reason: string): Verdict => ({ status: "not_run", evidence: [reason] });
export const blocked = (reason: string): Verdict => ({ ...notRun(reason), blocked: true });

export function failedIfAny(faults: string[], otherwise: Verdict): Verdict {
  return faults.length > 0 ? { status: "failed", evidence: faults } : otherwise;
}

/** A failure that says nothing about the agent, such as a bound or a lost connection, ends only this check. */
export async function unlessBlocked<Found>(check: () => Found | Promise<Found>): Promise<Found | Verdict> {
  try {
    return await check();
  } catch (error) {
    if (error instanceof A2AError) return blocked(error.message);
    throw error;
  }
}

export function isFinding({ status }: Verdict): boolean {
  return status === "failed" || status === "warning";
}

export function resultOf(check: CheckId, verdict: Verdict, where?: string): CheckResult {
  const known = CHECKS[check];
  const severity = verdict.status === "warning" ? "low" : known.severity;
  return { check, ...(where && { interface: where }), ...verdict, ...known, severity };
}

export function reportOf(agent: string, results: CheckResult[], requests: number): ProbeReport {
  const summary = { passed: 0, failed: 0, warning: 0, not_run: 0 };
  for (const { status } of results) summary[status]++;
  const whole = requests > 0 && !results.some((result) => result.blocked);
  const outcome = summary.failed > 0 ? "failed" : whole ? "passed" : "incomplete";
  const order = Object.keys(CHECKS);
  const sorted = results.toSorted((a, b) => order.indexOf(a.check) - order.indexOf(b.check));
  return { agent, outcome, summary, requests, results: sorted };
}
