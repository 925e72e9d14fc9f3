import { safeLine } from "../../protocol/terminal-text.js";
import { type CheckResult, isFinding, type ProbeReport } from "../report.js";

const HEADINGS = { failed: "FAILED", warning: "WARNING", not_run: "NOT RUN", passed: "PASSED" };

export function nameOf({ check, operation }: CheckResult): string {
  return operation ? `${check} ${operation}` : check;
}

/** A result in full, as lines. */
export function explain({ evidence, section, fix }: CheckResult): string[] {
  return [...evidence, `Fix: ${fix}`, `Specification: A2A 1.0, section ${section}`].map(safeLine);
}

function grouped(results: CheckResult[], keyOf: (result: CheckResult) => string): Map<string, CheckResult[]> {
  const groups = new Map<string, CheckResult[]>();
  for (const result of results) groups.set(keyOf(result), [...(groups.get(keyOf(result)) ?? []), result]);
  return groups;
}

/** The findings come last, where a terminal or a CI log leaves its reader. */
export function toText({ agent, outcome, summary, requests, results }: ProbeReport): string {
  const interfaces = [...new Set(results.flatMap((result) => result.interface ?? []))];
  const numberOf = (result: CheckResult): number => interfaces.indexOf(result.interface ?? "") + 1;
  const where = (group: CheckResult[]): string => {
    const numbers = [...new Set(group.map(numberOf))].filter((number) => number > 0);
    return numbers.length > 0 ? ` [${numbers.join(" ")}]` : "";
  };
  const lines = [`Probe of ${agent}`, ...interfaces.map((label, index) => `  [${index + 1}] ${label}`), ""];
  const having = (status: CheckResult["status"]): CheckResult[] => results.filter((it) => it.status === status);

  for (const [check, group] of grouped(having("passed"), ({ check }) => check)) {
    lines.push(`${HEADINGS.passed}   ${check}${where(group)}`);
  }
  for (const [reason, group] of grouped(having("not_run"), ({ evidence }) => evidence.join(" "))) {
    const names = [...grouped(group, nameOf)].map(([name, ofCheck]) => name + where(ofCheck));
    lines.push(...names.map((name) => `${HEADINGS.not_run}  ${name}`), `           ${reason}`);
  }
  for (const group of grouped(results.filter(isFinding), ({ check, status }) => `${check} ${status}`).values()) {
    const [first] = group as [CheckResult];
    lines.push("", `${HEADINGS[first.status].padEnd(8)} ${first.check} (${first.severity}). Expected: ${first.title}`);
    const seen = group.flatMap((result) =>
      result.evidence.map((line) => ({
        ...result,
        evidence: [result.operation ? `${result.operation}: ${line}` : line],
      })),
    );
    const evidence = [...grouped(seen, (it) => it.evidence.join())].map(([line, same]) => line + where(same));
    lines.push(...explain({ ...first, evidence }).map((line) => `           ${line}`));
  }
  const { passed, failed, warning, not_run } = summary;
  const counts = `passed ${passed}, failed ${failed}, warnings ${warning}, not run ${not_run}, requests ${requests}`;
  return [...lines, "", `Outcome: ${outcome} (${counts})`].map(safeLine).join("\n");
}
