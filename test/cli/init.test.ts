import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { ROOT, startProcess } from "../support/cli.js";
import { tempDir } from "../support/temp.js";

/** The package as npm leaves it: built, and without its sources. */
const installed = tempDir();

function node(args: string[], cwd: string, env = {}) {
  return startProcess(process.execPath, args, { cwd, env });
}

const init = (cwd: string, ...args: string[]) => node([join(installed, "dist/cli/main.js"), "init", ...args], cwd).done;

beforeAll(() => {
  const { files } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  for (const name of ["package.json", "LICENSE", ...files]) {
    if (name !== "dist") cpSync(join(ROOT, name), join(installed, name), { recursive: true });
  }
  symlinkSync(join(ROOT, "node_modules"), join(installed, "node_modules"));
  execFileSync(join(ROOT, "node_modules/.bin/rolldown"), ["-c", "--dir", join(installed, "dist")], { cwd: ROOT });
});

it("makes a project that passes its test, serves and answers", async () => {
  const parent = tempDir();
  expect(await init(parent, "my agent")).toMatchObject({ code: 0, stdout: expect.stringContaining("cd 'my agent'") });

  // What `npm install` would do, without a network.
  const project = join(parent, "my agent");
  const { dependencies } = JSON.parse(readFileSync(join(project, "package.json"), "utf8"));
  const unpacked = join(project, "node_modules/a2a-legate");
  mkdirSync(unpacked, { recursive: true });
  const tarball = dependencies["a2a-legate"].replace("file:", "");
  execFileSync("tar", ["-xzf", tarball, "--strip-components=1", "-C", unpacked], { cwd: project });
  symlinkSync(join(ROOT, "node_modules"), join(unpacked, "node_modules"));
  expect(JSON.parse(readFileSync(join(unpacked, "package.json"), "utf8")).scripts).toBeUndefined();

  const tested = await node(["--test", "agent.test.mjs"], project).done;
  expect(tested).toMatchObject({ code: 0, stdout: expect.stringContaining("pass 1") });
  const legate = join(unpacked, "dist/cli/main.js");
  const server = node([legate, "serve"], project, { PORT: "0" });
  const [, url] = await server.waitFor(/Serving at (\S+)\n/);
  const LEGATE_AUTH = (await node([legate, "token"], project).done).stdout;
  const sent = await node([legate, "send", "-a", url!, "count these three"], project, { LEGATE_AUTH }).done;
  expect(sent).toMatchObject({ code: 0, stdout: "line 1: 3\n" });
}, 180_000);

it("keeps the files of a project that exists", async () => {
  const cwd = tempDir();
  for (const name of ["package.json", ".gitignore"]) writeFileSync(join(cwd, name), "{}");
  const { stdout, stderr } = await init(cwd);
  expect(stdout).toContain("npm install ./vendor/a2a-legate-");
  expect(stderr).toContain("Add .legate/");
  for (const name of ["package.json", ".gitignore"]) expect(readFileSync(join(cwd, name), "utf8")).toBe("{}");
});

it("writes nothing where there is an agent", async () => {
  const cwd = tempDir();
  writeFileSync(join(cwd, "agent.mjs"), "mine");
  expect(await init(cwd)).toMatchObject({ code: 2, stderr: expect.stringContaining("already exists") });
  expect(readdirSync(cwd)).toEqual(["agent.mjs"]);
  expect(readFileSync(join(cwd, "agent.mjs"), "utf8")).toBe("mine");
});
