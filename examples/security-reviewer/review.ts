import { findRemovedChecks } from "./authorization.js";
import type { ChangedLine, FileDiff, Hunk } from "./diff.js";
import type { Finding } from "./finding.js";
import { findInjections } from "./injection.js";
import { findSecret } from "./secrets.js";

const PROSE = /\.(?:md|mdx|rst|txt|adoc)$/i;
const COMMENT = /^\s*(?:\/\/|\/\*|\*(?:\s|\/|$)|#(?![[\w])|#\w+\(|--\s|<!--)/;
const MAX_LISTED = 1000;

function withoutComments(lines: readonly ChangedLine[]): ChangedLine[] {
  return lines.filter(({ text }) => !COMMENT.test(text));
}

/** A secret is a fault wherever it is. The other rules read only code. */
export function reviewHunk({ path, deleted }: FileDiff, hunk: Hunk): Finding[] {
  const secrets = hunk.added.flatMap(({ number, text }) => {
    const verdict = findSecret(text, path);
    return verdict ? { ...verdict, line: number } : [];
  });
  if (deleted || PROSE.test(path)) return secrets;
  const code = { added: withoutComments(hunk.added), removed: withoutComments(hunk.removed) };
  const injections = code.added.flatMap(({ number, text }) =>
    findInjections(text, path).map((verdict) => ({ ...verdict, line: number })),
  );
  return [...findRemovedChecks(code), ...secrets, ...injections].sort((a, b) => a.line - b.line);
}

/** The report in Markdown, with one piece for each hunk, which is empty if the hunk has no findings. */
export function* report(files: readonly FileDiff[]): Generator<string> {
  let count = 0;
  for (const file of files) {
    if (file.binary) yield `- ${codeSpan(file.path)} is binary, and was not reviewed.\n`;
    for (const hunk of file.hunks) {
      const findings = reviewHunk(file, hunk);
      const listed = findings.slice(0, Math.max(0, MAX_LISTED - count));
      count += findings.length;
      yield listed.map((finding) => describe(file, finding)).join("");
    }
  }
  const total = `${count === 0 ? "No findings" : counted(count, "finding")} in ${counted(files.length, "changed file")}.`;
  yield `${count > 0 || files.some(({ binary }) => binary) ? "\n" : ""}${total}`;
  yield count > MAX_LISTED ? ` Only the first ${MAX_LISTED} are listed.\n` : "\n";
}

function describe({ path, commit }: FileDiff, { severity, rule, message, line, removed }: Finding): string {
  const place =
    codeSpan(`${path}:${line}`) + (removed ? " (old file)" : "") + (commit ? ` in ${commit.slice(0, 8)}` : "");
  return `- **${severity}** ${place} ${rule}: ${message}\n`;
}

/** A path is the sender's text: it cannot leave its code span or its line, nor be longer than a real path. */
function codeSpan(text: string): string {
  return `\`${text.slice(-4200).replace(/[`\p{Cc}]/gu, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, "0")}`)}\``;
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
