import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { mintLocalToken } from "a2a-legate";
import { expect, it } from "vitest";
import { rawCaller } from "../support/agent.js";
import { ROOT, runCli, startCli } from "../support/cli.js";
import { hasProgram } from "../support/programs.js";
import { tempDir } from "../support/temp.js";

const LIBRARY = pathToFileURL(`${ROOT}src/index.ts`);

function project(source: string) {
  const cwd = tempDir();
  writeFileSync(join(cwd, "agent.mjs"), source);
  return cwd;
}

it("serves a module, and lets a running task finish after SIGTERM", async () => {
  const cwd = project(`
    import { once } from "node:events";
    import { defineAgent, localIssuer } from "${LIBRARY}";
    async function run() {
      const signal = once(process, "SIGTERM");
      console.log("running");
      await signal;
      await new Promise((resolve) => setTimeout(resolve, 100));
      return "finished";
    }
    export default defineAgent({ name: "a", description: "a", auth: localIssuer(), skills: { a: { description: "a", run } } });
  `);
  const server = startCli(["serve", "--port", "0", "--store", "own.db", "--data-dir", "data"], { cwd });
  const [, url] = await server.waitFor(/Serving at (\S+)\n/);
  const sending = rawCaller(url!, await mintLocalToken({ dataDir: join(cwd, "data") })).send("go");
  await server.waitFor(/running/);
  expect((await server.stop()).code).toBe(0);
  expect(await sending).toMatchObject({ artifacts: [{ parts: [{ text: "finished" }] }] });
  expect(existsSync(join(cwd, "own.db"))).toBe(true);
});

it.each([
  ["export const agent = {};", [], 2, "export default defineAgent"],
  ['export default { name: "a" };', ["--port", "0"], 2, "auth"],
  ["", ["other.mjs"], 3, "other.mjs"],
  ["", ["--port", "http"], 2, "from 0 to 65535"],
])("explains why it cannot serve (%#)", async (source, args, code, message) => {
  const result = await runCli(["serve", ...args], { cwd: project(source) });
  expect(result).toMatchObject({ code, stderr: expect.stringContaining(message) });
});

it.runIf(hasProgram("openssl", "serving HTTPS"))("serves HTTPS, which send trusts only with --ca", async () => {
  const cwd = project(`
    import { defineAgent, localIssuer } from "${LIBRARY}";
    export default defineAgent({ name: "a", description: "a", auth: localIssuer(), skills: { a: { description: "a", run: () => "hi" } } });
  `);
  const request =
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert";
  execFileSync("openssl", request.split(" "), { cwd, stdio: "pipe" });
  const server = startCli(["serve", "--port", "0", "--tls-cert", "cert", "--tls-key", "key"], { cwd });
  const [, url] = await server.waitFor(/Serving at (https:\S+)\n/);
  const env = { LEGATE_AGENT: url, LEGATE_AUTH: await mintLocalToken({ dataDir: join(cwd, ".legate") }) };
  const [trusting, doubting] = await Promise.all([
    runCli(["send", "--ca", "cert", "go"], { cwd, env }),
    runCli(["send", "go"], { cwd, env }),
  ]);
  expect(trusting).toMatchObject({ code: 0, stdout: "hi\n" });
  expect(doubting).toMatchObject({ code: 3, stderr: expect.stringContaining("certificate") });
});
