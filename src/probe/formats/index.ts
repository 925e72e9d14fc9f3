import { safeText } from "../../protocol/terminal-text.js";
import type { ProbeReport } from "../report.js";
import { toJunit } from "./junit.js";
import { toSarif } from "./sarif.js";
import { toText } from "./text.js";

const json = (value: object): string => safeText(JSON.stringify(value, null, 2));

const FORMATS = {
  text: toText,
  json,
  sarif: (report: ProbeReport): string => json(toSarif(report)),
  junit: toJunit,
};

export type ReportFormat = keyof typeof FORMATS;

/** In each format, what the agent wrote stays text. */
export function formatReport(report: ProbeReport, format: ReportFormat = "text"): string {
  return FORMATS[format](report);
}
