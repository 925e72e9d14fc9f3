import { expect, test } from "vitest";
import { Narrator } from "../../examples/demo/narrator.js";
import { tellStory } from "../../examples/demo/story.js";
import { ROOT, startSource } from "../support/cli.js";
import { tempDir } from "../support/temp.js";

test("the demo tells its story and exits", async () => {
  const { code, stdout, stderr } = await startSource(`${ROOT}examples/demo/main.ts`).done;
  expect({ code, stderr }, stdout).toEqual({ code: 0, stderr: "" });
  expect(stdout).toMatch(/approved this.*Deployed 4472.*already used.*another action.*All 8 outcomes are right/s);
}, 120_000);

test("the demo notices a deployer that lets callers approve themselves", async () => {
  const lines: string[] = [];
  const narrator = new Narrator((line) => lines.push(line));
  await tellStory(narrator, tempDir(), { issuers: ["legate:local"], dangerouslyAllowSelfApproval: true });
  expect([narrator.wrong, lines.join("\n")]).toEqual([3, expect.stringMatching(/approved by alice.\n +✗/)]);
});
