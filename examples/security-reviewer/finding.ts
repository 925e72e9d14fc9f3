/** What a rule says of one line. It never quotes the line, which may hold a secret whatever rule it broke. */
export interface Verdict {
  severity: "high" | "medium";
  rule: string;
  message: string;
}

export interface Finding extends Verdict {
  line: number;
  /** `line` counts in the old file. */
  removed?: boolean;
}
