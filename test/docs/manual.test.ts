import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, describe, expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../../src/server/limits.js";
import { startAgent } from "../support/agent.js";
import { ROOT, startProcess, TSX } from "../support/cli.js";

const markdownIn = (folder: string) =>
  readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith(".md") ? join(folder, name) : []));
const pages = [...markdownIn(""), ...markdownIn("docs")].map((path) => ({
  path,
  text: readFileSync(join(ROOT, path), "utf8"),
}));

// Inside the package, so that an example finds the package's dependencies.
const folder = join(ROOT, "build", `docs-${process.pid}`);
mkdirSync(folder, { recursive: true });
afterAll(() => rmSync(folder, { recursive: true }));

const examples = pages.flatMap(({ path, text }) =>
  [...text.matchAll(/^```ts( compile-only)?\n(.*?)^```/gms)].map(({ 1: compileOnly, 2: code, index }) => {
    const name = `${path}:${text.slice(0, index).split("\n").length}`;
    const file = join(folder, `${name.replace(/\W/g, "-")}.ts`);
    writeFileSync(file, `${code!.replace(/(port: |Port: |listen\()\d+/g, "$10")}\nexport {};\n`);
    return { name, file, runs: !compileOnly };
  }),
);

describe("the code in the docs", async () => {
  const { agent } = await startAgent();
  const { url, token } = await startAgent({ skills: { echo: agent.skills.script! } });

  test("compiles", async () => {
    const project = join(folder, "tsconfig.json");
    writeFileSync(project, JSON.stringify({ extends: `${ROOT}tsconfig.json`, include: ["."] }));
    expect(await startProcess(`${ROOT}node_modules/.bin/tsc`, ["-p", project]).done).toMatchObject({
      stdout: "",
      code: 0,
    });
    expect(examples.length).toBeGreaterThan(20);
  });

  test.each(examples.filter(({ runs }) => runs))("runs: $name", async ({ file }) => {
    const load = `await import(${JSON.stringify(pathToFileURL(file))}); process.exit();`;
    const env = { AGENT_URL: url, AGENT_TOKEN: token };
    const { code, stderr } = await startProcess(process.execPath, [...TSX, "--input-type=module", "-e", load], { env })
      .done;
    expect(code, stderr).toBe(0);
  });
});

test("every link between pages leads to a file and a heading", () => {
  const anchorsOf = (file: string) =>
    [...readFileSync(file, "utf8").matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title!
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap(({ path, text }) =>
    [...text.matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)].flatMap(([link, target, anchor]) => {
      const file = target ? join(ROOT, dirname(path), target) : join(ROOT, path);
      return existsSync(file) && (!anchor || anchorsOf(file).includes(anchor)) ? [] : `${path} ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test("every limit is in the configuration page", () => {
  const { text } = pages.find(({ path }) => path.endsWith("configuration.md"))!;
  expect(Object.keys(DEFAULT_LIMITS).filter((name) => !text.includes(`| \`${name}\` `))).toEqual([]);
});
