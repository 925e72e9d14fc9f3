import { safeLine } from "../../protocol/terminal-text.js";
import type { CheckResult, ProbeReport } from "../report.js";
import { explain, nameOf } from "./text.js";

/** XML 1.0 has no way to write control characters, lone surrogates or U+FFFE and U+FFFF, even as references. */
function xml(text: string): string {
  return safeLine(text)
    .replace(/[\p{Surrogate}\ufffe\uffff]/gu, "\ufffd")
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function elementOf({ status, blocked }: CheckResult): "failure" | "error" | "skipped" | "system-out" {
  if (status === "not_run") return blocked ? "error" : "skipped";
  return status === "failed" ? "failure" : "system-out";
}

function totals(results: CheckResult[]): string {
  const count = (element: string): number => results.filter((result) => elementOf(result) === element).length;
  return `tests="${results.length}" failures="${count("failure")}" errors="${count("error")}" skipped="${count("skipped")}"`;
}

function testCase(result: CheckResult, suite: string): string {
  const { status, evidence, severity } = result;
  const element = elementOf(result);
  const lines = status === "failed" || status === "warning" ? explain(result) : evidence;
  const body = (status === "warning" ? ["Warning:", ...lines] : lines).map(xml).join("\n");
  const message = element === "system-out" ? "" : ` message="${xml(evidence[0] ?? "")}"`;
  const type = element === "failure" ? ` type="${severity}"` : "";
  const opening = `<testcase name="${xml(nameOf(result))}" classname="${xml(suite)}">`;
  return `    ${opening}<${element}${message}${type}>${body}</${element}></testcase>`;
}

/** A suite for the card, and one for each interface. */
export function toJunit({ agent, results }: ProbeReport): string {
  const suiteOf = (result: CheckResult): string => result.interface ?? "card";
  const suites = [...new Set(results.map(suiteOf))].flatMap((suite) => {
    const own = results.filter((result) => suiteOf(result) === suite);
    const cases = own.map((result) => testCase(result, suite));
    return [`  <testsuite name="${xml(suite)}" ${totals(own)}>`, ...cases, "  </testsuite>"];
  });
  const root = `<testsuites name="${xml(`legate probe ${agent}`)}" ${totals(results)}>`;
  return ['<?xml version="1.0" encoding="UTF-8"?>', root, ...suites, "</testsuites>"].join("\n");
}
