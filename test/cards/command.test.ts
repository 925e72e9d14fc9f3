import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { signCard } from "../../src/identity/card-signature.js";
import { runCli } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { cardAt, newKey, oauthSecurity, startSite } from "./support.js";

function fileOf(value: unknown) {
  const path = join(tempDir(), "file.json");
  writeFileSync(path, `\ufeff${JSON.stringify(value, null, 2).replaceAll("\n", "\r\n")}`);
  return path;
}

test("a file's card is printed bare, its faults apart, and none of its URLs is called", async () => {
  const site = await startSite();
  const card = await signCard(
    { ...cardAt(site.url, { description: "\u001b[2J\u009b" }) },
    newKey(),
    `${site.url}/keys`,
  );
  const { code, stdout, stderr } = await runCli(["card", "-a", fileOf(card)]);
  expect([code, JSON.parse(stdout)]).toEqual([0, card]);
  expect(stdout).not.toContain("\u009b");
  expect(stderr).toMatch(/warning: signatures: no key.*\nwarning: description: may be an injection/);
  expect(site.requests).toEqual([]);
});

test("serious faults exit 4, each with its path", async () => {
  const key = newKey();
  const signed = await signCard({ ...cardAt("https://weather.test") }, key);
  const card = { ...signed, ...oauthSecurity("http://10.0.0.1/token"), securityRequirements: [{ other: [] }] };
  const flags = ["--card-key", fileOf({ keys: [key.jwk] }), "--served-from", "https://weather.test", "-o", "json"];
  const { code, stderr } = await runCli(["card", "-a", fileOf(card), ...flags]);
  expect(code).toBe(4);
  expect(
    stderr
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).path),
  ).toEqual([
    "securityRequirements[0]",
    "securitySchemes.oauth.oauth2SecurityScheme.flows.clientCredentials.tokenUrl",
    "signatures",
  ]);
});

test("what is no card exits 4 with nothing on standard output", async () => {
  expect(await runCli(["card", "-a", fileOf({ name: "x", capabilities: [] })])).toMatchObject({ code: 4, stdout: "" });
});

test("pin, refuse, diff, approve", async () => {
  const site = await startSite();
  const cwd = tempDir();
  const legate = (...args: string[]) => runCli([...args, "-a", site.url], { cwd });
  site.publish(cardAt(site.url, oauthSecurity()));
  expect(await legate("card", "pin")).toMatchObject({ code: 0 });
  site.publish(cardAt(site.url, oauthSecurity("https://evil.test/token")));
  expect(await legate("send", "hello")).toMatchObject({
    code: 4,
    stderr: expect.stringMatching(/differs from its pin/),
  });
  expect(site.requests.map(({ method }) => method)).not.toContain("POST");
  const diff = await legate("card", "diff");
  expect(diff.code).toBe(4);
  expect(diff.stdout).toContain('tokenUrl (security)\n- "https://idp.test/token"\n+ "https://evil.test/token"\n');
  expect(await legate("card", "pin", "--digest", /--digest (\w+)/.exec(diff.stderr)![1]!)).toMatchObject({ code: 0 });
  expect(await legate("card", "diff")).toMatchObject({ code: 0, stdout: "" });
}, 120_000);
