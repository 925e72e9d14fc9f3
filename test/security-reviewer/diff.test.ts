import { spawnSync } from "node:child_process";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseDiff } from "../../examples/security-reviewer/diff.js";
import { repository } from "./repository.js";

const added = (diff: string) =>
  parseDiff(diff).flatMap(({ path, hunks }) =>
    hunks.flatMap((hunk) => hunk.added.map(({ number, text }) => `${path}:${number}:${text}`)),
  );

describe("what git prints", () => {
  const repo = repository();
  const long = Array.from({ length: 30 }, (_, n) => `line ${n}\n`).join("");
  repo.commit({ "a/old name.js": long, "gone.js": "x\n", "b/tail.sql": "-- a/one\n\nend", "logo.png": "\0a" });
  repo.git("mv", "a/old name.js", "a/new name.js");
  repo.git("rm", "gone.js");
  repo.commit(
    {
      "a/new name.js": long.replace("line 20\n", "line 20\nmoved\n"),
      "b/tail.sql": "++ b/two\n\nend\nmore",
      'caf\u00e9 "x"\t.js': "quoted\n",
      "dos.js": "one\r\ntwo\r\n",
      "logo.png": "\0b",
    },
    "Subject\n\n- a list\n+ and more\n@@ not a hunk",
  );
  const expected = [
    "a/new name.js:22:moved",
    "b/tail.sql:1:++ b/two",
    "b/tail.sql:3:end",
    "b/tail.sql:4:more",
    'caf\u00e9 "x"\t.js:1:quoted',
    "dos.js:1:one",
    "dos.js:2:two",
  ];

  it.each([
    "diff HEAD~1",
    "diff HEAD~1 --color=always",
    "diff HEAD~1 --no-prefix",
    "diff HEAD~1 -U0",
    "diff HEAD~1 --binary --stat -p",
    "-c diff.mnemonicPrefix=true diff HEAD~1",
    "-c core.quotePath=false diff HEAD~1",
    "-c diff.suppressBlankEmpty=true diff HEAD~1",
    "show",
    "show --color=always",
    "format-patch -1 --stdout",
  ])("git %s", (command) => {
    const diff = repo.git(...command.split(" "));
    expect(added(diff)).toEqual(expected);
    const files = parseDiff(diff);
    expect(files.filter((file) => file.binary).map(({ path }) => path)).toEqual(["logo.png"]);
    expect(files.filter((file) => file.deleted).map(({ path }) => path)).toEqual(["gone.js"]);
  });

  it("reads the same with a byte order mark, CRLF, or its end trimmed", () => {
    const diff = repo.git("diff", "HEAD~1");
    expect(added(`\uFEFF${diff.replace(/\r?\n/g, "\r\n").trimEnd()}`)).toEqual(expected);
  });

  it("reads the same paths when lines were padded with spaces", () => {
    const places = (lines: string[]) => lines.map((line) => line.split(":", 2).join());
    expect(places(added(repo.git("diff", "HEAD~1").replaceAll("\n", "  \n")))).toEqual(places(expected));
  });

  it("names the commit of each file in a log", () => {
    const commits = new Set(parseDiff(repo.git("log", "-p")).map(({ commit }) => commit));
    expect([...commits]).toEqual(repo.git("rev-list", "HEAD").trim().split("\n"));
  });

  it.each([
    ["", /is empty/],
    ["Please review my code\n--- thanks", /not a unified diff/],
    [repo.git("diff", "HEAD~1", "--stat"), /not a unified diff/],
    [repo.git("diff", "HEAD~1", "--word-diff"), /damaged: line \d+/],
    [repo.git("diff", "HEAD~1").replaceAll("\n", " "), /line 1 names a file.*line ends/],
    [repo.git("diff", "HEAD~1").replaceAll("\n", "\r"), /line 1 names a file.*line ends/],
    ["--- a/x\n+++ b/x\n@@ -1,2 +1,9 @@\n one\n+two\n", /line 3 starts a hunk that is cut short/],
    ["--- a/x\n+++ b/x\n@@ -1 +1 @@\n-one\n+two\n+uncounted\n", /line 6 is more than/],
    ["--- a/x\n+++ b/x\n@@ ... @@\n+two\n", /line 3 is not a hunk header/],
  ])("refuses what it cannot review whole (%#)", (text, message) => {
    expect(() => parseDiff(text)).toThrow(message);
  });
});

it("reads the combined diff of a merge", () => {
  const repo = repository();
  repo.commit({ "f.js": "top\nbase\nend\n" });
  repo.git("checkout", "-b", "side");
  repo.commit({ "f.js": "top\nside\nend\n" });
  repo.git("checkout", "main");
  repo.commit({ "f.js": "top\nmain\nend\n" });
  expect(() => repo.git("merge", "side")).toThrow();
  repo.commit({ "f.js": "top\nside\nresolved\nend\n" });
  expect(added(repo.git("show"))).toEqual(["f.js:2:side", "f.js:3:resolved"]);
});

it("reads diff -ru", () => {
  const repo = repository();
  repo.write({ "old/f.js": "one\n", "new/f.js": "one\ntwo\n", "old/g.js": "a\n", "new/g.js": "b\n" });
  const { stdout } = spawnSync("diff", ["-ru", "old", "new"], { cwd: repo.folder, encoding: "utf8" });
  expect(added(stdout)).toEqual(["new/f.js:2:two", "new/g.js:1:b"]);
});

it("gives the lines that turn the old file into the new one, whatever they hold", async () => {
  const tricky = [
    "",
    " ",
    "-- a/x",
    "++ b/x",
    "@@ -1 +1 @@",
    "diff --git a/x b/x",
    "\\ No newline",
    "- ",
    "a",
    "b",
    "c",
  ];
  const lines = fc.array(fc.constantFrom(...tricky), { maxLength: 30, size: "max" });
  const pairs = await fc.sample(fc.tuple(lines, lines), 200);
  const files = (side: 0 | 1) =>
    Object.fromEntries(pairs.map((pair, n) => [`f${n}`, pair[side].map((line) => `${line}\n`).join("")]));
  const repo = repository();
  repo.commit(files(0));
  repo.write(files(1));
  const parsed = new Map(parseDiff(repo.git("diff")).map(({ path, hunks }) => [path, hunks]));
  for (const [n, [before, after]] of pairs.entries()) {
    const hunks = parsed.get(`f${n}`) ?? [];
    const removed = new Set(hunks.flatMap((hunk) => hunk.removed.map(({ number }) => number)));
    const rebuilt = before.filter((_, at) => !removed.has(at + 1));
    for (const { number, text } of hunks.flatMap((hunk) => hunk.added)) rebuilt.splice(number - 1, 0, text);
    expect(rebuilt).toEqual(after);
  }
});
