// SARIF 2.1.0. Findings are results. Checks that did not run are notifications, so that no viewer shows them as passed.

import { digestOf } from "../../protocol/digest.js";
import { safeLine } from "../../protocol/terminal-text.js";
import { CHECKS, type Severity } from "../catalogue.js";
import { type CheckResult, isFinding, type ProbeReport } from "../report.js";
import { nameOf } from "./text.js";

const SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const SCORES: Record<Severity, string> = { high: "8.0", medium: "5.0", low: "2.0" };

/** In a message, braces make a placeholder (3.11.5) and brackets make a link (3.11.6). */
function messageOf(result: CheckResult, lead: string): { text: string } {
  const text = `${nameOf(result)} ${lead}${result.interface ? ` on ${result.interface}` : ""}: ${result.evidence.join("; ")}`;
  return {
    text: safeLine(text)
      .replace(/[{}]/g, "$&$&")
      .replace(/[\\[\]]/g, "\\$&"),
  };
}

export function toSarif({ agent, outcome, summary, results }: ProbeReport): object {
  const rules = Object.entries(CHECKS).map(([id, { title, severity, section, fix }]) => ({
    id,
    shortDescription: { text: title },
    help: { text: `${fix} See A2A 1.0, section ${section}.` },
    properties: { tags: ["security"], "security-severity": SCORES[severity], section },
  }));
  const findings = results.filter(isFinding).map((result) => ({
    ruleId: result.check,
    ruleIndex: rules.findIndex(({ id }) => id === result.check),
    level: result.status === "failed" ? "error" : "warning",
    message: messageOf(result, result.status === "failed" ? "failed" : "warns"),
    locations: [
      {
        physicalLocation: { artifactLocation: { uri: agent } },
        logicalLocations: [{ name: safeLine(result.interface ?? "card"), kind: "resource" }],
      },
    ],
    partialFingerprints: { "check/v1": digestOf([agent, result.interface ?? "", nameOf(result)]) },
    properties: { severity: result.severity, section: result.section, fix: result.fix },
  }));
  const notifications = results
    .filter(({ status }) => status === "not_run")
    .map((result) => ({
      associatedRule: { id: result.check },
      level: result.blocked ? "error" : "note",
      message: messageOf(result, "was not run"),
    }));
  const executionSuccessful = outcome !== "incomplete" && !results.some(({ blocked }) => blocked);
  const run = {
    tool: { driver: { name: "legate probe", rules } },
    invocations: [{ executionSuccessful, toolExecutionNotifications: notifications }],
    results: findings,
    properties: { outcome, summary },
  };
  return { $schema: SCHEMA, version: "2.1.0", runs: [run] };
}
