export type { CheckId, Severity } from "../probe/catalogue.js";
export { formatReport, type ReportFormat } from "../probe/formats/index.js";
export type { ProbeLimits, ProbeOptions } from "../probe/options.js";
export { probe } from "../probe/probe.js";
export type { CheckResult, ProbeReport } from "../probe/report.js";
