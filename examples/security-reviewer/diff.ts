import { readGitNames, readMarkerPath, unquote, withoutPrefix } from "./diff-paths.js";

export interface ChangedLine {
  /** In the new file for an added line, and in the old file for a removed one. */
  number: number;
  text: string;
}

export interface Hunk {
  added: ChangedLine[];
  removed: ChangedLine[];
}

export interface FileDiff {
  path: string;
  /** Known for the output of `git show`, `git log -p` and `git format-patch`. */
  commit?: string;
  binary?: boolean;
  deleted?: boolean;
  hunks: Hunk[];
}

/** The text cannot be reviewed. The message says why, and quotes none of it. */
export class BadDiff extends Error {}

const COLOUR = /\p{Cc}\[[\d;]*m/gu;
const COMMIT = /^(?:commit|From) ([0-9a-f]{7,64})(?: |$)/;
const GIT_HEADER = /^(?:index|old mode|(?:new|deleted) file|(?:dis)?similarity|rename|copy|Binary files|---|@@+) /;
/** A merge's combined diff has one `-` range, and one column of signs, for each parent. */
const HUNK_HEADER = /^@{2,17}((?: -\d+(?:,\d+)?){1,16} \+\d+(?:,\d+)?) @@/;
/** Changed lines, but not the next file's header or the signature of a mailed patch. */
const STRAY_CHANGE = /^(?:\+|-(?!-(?:$| |-)))/;
const CONTEXT_LINES = 3;

/** Reads a unified diff. A hunk ends where its header says, so its lines may look like anything. */
export function parseDiff(text: string): FileDiff[] {
  const lines = text
    .replace(COLOUR, "")
    .replace(/^\uFEFF/, "")
    .trimEnd()
    .split(/\r?\n/);
  const files: FileDiff[] = [];
  let commit: string | undefined;
  let file: FileDiff | undefined;
  /** Set between a `diff --git` line and its file's first hunk. */
  let header: { prefixed: boolean; named?: boolean } | undefined;

  function begin(path: string): FileDiff {
    const begun = { path, commit, hunks: [] };
    files.push(begun);
    return begun;
  }

  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const next = lines[at + 1] ?? "";
    if (file && line.startsWith("@@")) {
      at = readHunk(lines, at, file);
      header = undefined;
    } else if (COMMIT.test(line)) {
      commit = COMMIT.exec(line)?.[1];
      file = header = undefined;
    } else if (line.startsWith("diff --git ")) {
      if (!GIT_HEADER.test(next)) throw damaged(at, "names a file, but no lines about it follow");
      const { path, prefixed } = readGitNames(line.slice("diff --git ".length).trimEnd());
      [file, header] = [begin(path), { prefixed }];
    } else if (/^diff --(?:cc|combined) /.test(line)) {
      [file, header] = [begin(unquote(line.replace(/^diff \S+ /, ""))), { prefixed: true, named: true }];
    } else if (line.startsWith("--- ") && next.startsWith("+++ ")) {
      const [before, after] = [readMarkerPath(line), readMarkerPath(next)];
      if (!file || !header) file = begin("");
      file.deleted = after === "/dev/null";
      const path = file.deleted ? before : after;
      if (!header?.named) file.path = (header?.prefixed ?? before !== after) ? withoutPrefix(path) : path;
      at++;
    } else if (file && header && /^(?:rename|copy) to /.test(line)) {
      file.path = unquote(line.replace(/^\w+ to /, "").trimEnd());
      header.named = true;
    } else if (line.startsWith("Binary files ") || line === "GIT binary patch") {
      if (!file || !header) file = begin(line.slice(line.lastIndexOf(" and ") + 5, -" differ".length));
      file.binary = true;
      file = header = undefined;
    }
  }
  if (files.length > 0) return files;
  if (text.includes("\0"))
    throw new BadDiff("This is binary, or UTF-16 as PowerShell's > writes it. Send it as UTF-8.");
  const what = lines.length === 1 && lines[0] === "" ? "The diff is empty." : "This is not a unified diff.";
  throw new BadDiff(`${what} Send the output of git diff, git show, git format-patch or diff -u.`);
}

/** Adds the hunk whose header is at `start` to `file`, and gives the position of its last line. */
function readHunk(lines: readonly string[], start: number, file: FileDiff): number {
  const ranges = HUNK_HEADER.exec(lines[start] ?? "")?.[1]?.trim();
  if (!ranges) throw damaged(start, "is not a hunk header");
  const parents = ranges.split(" ").map((range) => {
    const [next = 0, left = 1] = range.slice(1).split(",").map(Number);
    return { next, left };
  });
  const sides = [...parents];
  const result = parents.pop() ?? { next: 0, left: 0 };
  const hunk: Hunk = { added: [], removed: [] };
  file.hunks.push(hunk);

  let at = start;
  while (sides.some(({ left }) => left > 0)) {
    const line = lines[++at];
    if (line === undefined) {
      // Blank lines of context go when a diff is trimmed, as `$(git diff)` and editors do.
      if (sides.every(({ left }) => left === result.left && left <= CONTEXT_LINES)) break;
      throw damaged(start, "starts a hunk that is cut short");
    }
    if (line.startsWith("\\")) continue;
    const signs = line.slice(0, parents.length).padEnd(parents.length);
    if (/[^ +-]/.test(signs)) throw damaged(at, "is inside a hunk, but does not begin with +, - or a space");
    const removed = signs.includes("-");
    const holders = parents.filter((_, column) => signs[column] === (removed ? "-" : " "));
    const text = line.slice(parents.length);
    if (removed) hunk.removed.push({ number: holders[0]?.next ?? 0, text });
    else if (signs.includes("+")) hunk.added.push({ number: result.next, text });
    for (const side of removed ? holders : [...holders, result]) {
      side.next++;
      if (--side.left < 0) throw damaged(at, "is more than its hunk's header counts");
    }
  }
  if (STRAY_CHANGE.test(lines[at + 1] ?? "")) throw damaged(at + 1, "is more than its hunk's header counts");
  return at;
}

function damaged(position: number, fault: string): BadDiff {
  const advice = "Send it whole, with its line ends, and without --word-diff.";
  return new BadDiff(`The diff is damaged: line ${position + 1} ${fault}. ${advice}`);
}
