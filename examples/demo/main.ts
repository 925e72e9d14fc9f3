import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Narrator } from "./narrator.js";
import { tellStory } from "./story.js";

const dataDir = mkdtempSync(join(tmpdir(), "legate-demo-"));
const narrator = new Narrator(console.log);
try {
  await tellStory(narrator, dataDir, { issuers: ["legate:local"], approvers: ["on-call", "alice"] });
} finally {
  rmSync(dataDir, { recursive: true, force: true });
}
const { scenes, wrong } = narrator;
console.log(wrong === 0 ? `\nAll ${scenes} outcomes are right.` : `\n${wrong} of ${scenes} outcomes are wrong.`);
process.exitCode = wrong === 0 ? 0 : 1;
