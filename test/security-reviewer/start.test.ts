import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { mintLocalToken } from "a2a-legate";
import { expect, it } from "vitest";
import { artifactText, rawCaller } from "../support/agent.js";
import { ROOT, startProcess, startSource } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { repository } from "./repository.js";

const MAIN = `${ROOT}examples/security-reviewer/main.ts`;

async function start(LEGATE_DATA: string) {
  const server = startSource(MAIN, [], { env: { PORT: "0", LEGATE_DATA } });
  const [command, url] = await server.waitFor(/git diff \|.* -a (\S+) .*\n/);
  const as = async (subject?: string) => rawCaller(url!, await mintLocalToken({ dataDir: LEGATE_DATA, subject }));
  return { ...server, command, url: url!, as };
}

it("prints a command that reviews a real diff; the task outlives a restart, for its caller alone", async () => {
  const dataDir = join(tempDir(), "it's mine");
  const first = await start(dataDir);
  const repo = repository();
  repo.commit({ "src/app.js": "start();\nrequireAuth(request);\nrun();\n" });
  writeFileSync(join(repo.folder, "src/app.js"), "start();\nrun();\neval(request.body); // café\n", "latin1");
  const { code, stdout, stderr } = await startProcess("sh", ["-c", first.command], { cwd: repo.folder }).done;
  expect(stdout).toMatch(/`src\/app.js:2` \(old file\) removed-authorization.*\n.*`src\/app.js:3` code-injection/);
  expect(code).toBe(0);
  expect((await first.stop()).code).toBe(0);

  const second = await start(dataDir);
  const id = /Task (\S+)/.exec(stderr)![1]!;
  expect(artifactText(await (await second.as()).get(id))).toBe(stdout);
  await expect((await second.as("someone-else")).get(id)).rejects.toMatchObject({ code: -32001 });
});

it("reviews a file, rejects what is no diff, and keeps its port", async () => {
  const server = await start(tempDir());
  const caller = await server.as();
  const raw = readFileSync(`${ROOT}examples/security-reviewer/sample.diff`, "base64");
  expect(artifactText(await caller.send([{ text: "Please review" }, { raw }]))).toContain(
    "4 findings in 2 changed files",
  );
  expect((await caller.send("Hello")).status).toMatchObject({
    state: "TASK_STATE_REJECTED",
    message: { parts: [{ text: expect.stringContaining("not a unified diff") }] },
  });
  const utf16 = Buffer.from(Buffer.from(raw, "base64").toString(), "utf16le").toString("base64");
  expect((await caller.send([{ raw: utf16 }])).status.message.parts[0].text).toContain("UTF-16");
  expect((await caller.send([{ raw: "" }])).status.message.parts[0].text).toContain("The diff is empty.");

  const busy = await startSource(MAIN, [], { env: { PORT: new URL(server.url).port } }).done;
  expect(busy).toMatchObject({ code: 2, stderr: expect.stringMatching(/^Port \d+ is in use.*PORT=/) });
});
