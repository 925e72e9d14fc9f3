const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Git writes an unusual path as a C string, with each byte outside ASCII in octal. */
export function unquote(path: string): string {
  if (!path.startsWith('"') || !path.endsWith('"')) return path;
  const bytes = Buffer.from(path.slice(1, -1))
    .toString("latin1")
    .replace(/\\(?:([0-7]{3})|(.))/g, (_, octal: string | undefined, char: string) =>
      octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPES[char] ?? char),
    );
  return Buffer.from(bytes, "latin1").toString();
}

/** `a/` and `b/`, or the letters and digits of `diff.mnemonicPrefix`. */
export function withoutPrefix(path: string): string {
  return path.replace(/^[abciow12]\//, "");
}

/**
 * Reads what follows `diff --git`. Both names may hold spaces, but they are equally long unless the file was renamed
 * or copied, and then a later line names it. They are the same only under `--no-prefix`.
 */
export function readGitNames(names: string): { path: string; prefixed: boolean } {
  const middle = Math.floor(names.length / 2);
  const [before, after] = [unquote(names.slice(0, middle)), unquote(names.slice(middle + 1))];
  return before === after ? { path: after, prefixed: false } : { path: withoutPrefix(after), prefixed: true };
}

/** The path on a `---` or `+++` line, where a tab and a date may follow it. */
export function readMarkerPath(line: string): string {
  const tab = line.indexOf("\t");
  return unquote(tab === -1 ? line.slice(4).trimEnd() : line.slice(4, tab));
}
