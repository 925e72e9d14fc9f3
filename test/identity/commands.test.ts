import { join } from "node:path";
import { apiKeys, basicAuth, localIssuer } from "a2a-legate";
import { expect, test } from "vitest";
import { createApiKey } from "../../src/identity/api-key-records.js";
import { publishedKeys } from "../../src/identity/signing-keys.js";
import { runCli } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { basicHeader, open, openStore } from "./support.js";

function folder() {
  const cwd = tempDir();
  const legate = async (line: string, stdin?: string) => {
    const { code, stdout, stderr } = await runCli(line.split(" "), { cwd, stdin });
    expect(code, stderr).toBe(0);
    return stdout.trim();
  };
  const dataDir = join(cwd, ".legate");
  return { cwd, legate, dataDir, store: () => openStore(join(dataDir, "tasks.db")) };
}

test("legate token works with no flags, before the server has ever run", async () => {
  const { legate, dataDir } = folder();
  const flags = "--subject bob --tenant acme --scope a --scope b --expires-in 5m";
  const [plain, bob] = await Promise.all([legate("token"), legate(`token ${flags}`)]);
  const { caller } = await open(localIssuer(), { dataDir });
  expect(await caller({ token: plain })).toMatchObject({
    subject: "local-user",
    scopes: ["tasks:read", "tasks:write"],
  });
  const { claims, ...rest } = await caller({ token: bob });
  expect(rest).toMatchObject({ subject: "bob", tenant: "acme", scopes: ["a", "b"] });
  expect(Number(claims.exp) - Number(claims.iat)).toBeLessThanOrEqual(301);
});

test("legate keys creates, expires, lists and revokes", async () => {
  const { cwd, legate, store } = folder();
  const { key, id } = JSON.parse(await legate("keys create ci --tenant acme -o json"));
  const verdict = async () =>
    (await open(apiKeys(), { store: await store() })).verdict({ headers: { "x-api-key": key } });
  expect(await legate(`keys expire ${id} --in 1d`)).toContain("expires at");
  expect(await verdict()).toBe("accepted");
  await legate(`keys revoke ${id}`);
  expect(await verdict()).toBe("revoked");
  const [listed, unknown] = await Promise.all([legate("keys list"), runCli(["keys", "revoke", "none"], { cwd })]);
  expect(listed).toMatch(new RegExp(`${id} +ci +acme +revoked +\\d{4}-`));
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining("legate keys list") });
}, 120_000);

test("legate keys expire does not bring back a key that has run out", async () => {
  const { legate, store } = folder();
  const { record } = await createApiKey((await store()).entries, { subject: "ci", expiresAt: 1 });
  expect(await legate(`keys expire ${record.id} --in 1d`)).toBe(`Key ${record.id} is expired`);
});

test("legate keys hash-password gives what basicAuth takes", async () => {
  const passwordHash = await folder().legate("keys hash-password", "a long enough password\r\n");
  const { verdict } = await open(basicAuth({ users: { a: { passwordHash } } }));
  expect(await verdict({ headers: basicHeader("a:a long enough password") })).toBe("accepted");
});

test("legate rotate takes each step", async () => {
  const { legate, store } = folder();
  const opened = await store();
  const [, next] = /published +ES256 +(\S+)/.exec(await legate("rotate publish"))!;
  expect(await legate("rotate switch")).toMatch(/signing[\s\S]*old/);
  await legate("rotate revoke");
  expect((await publishedKeys(opened)).keys.map(({ kid }) => kid)).toEqual([next, expect.any(String)]);
}, 120_000);
