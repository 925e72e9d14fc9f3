// The agents that the official compatibility kits expect. docs/compatibility.md says how to run the kits.

import { setTimeout as sleep } from "node:timers/promises";
import { type Agent, dangerouslyAllowAnyone, type SkillResult, skill, type TaskContext } from "a2a-legate";
import { scriptedAgent } from "./agent.js";

type Scenario = (task: TaskContext) => SkillResult | Promise<SkillResult>;

/** Twice the time for which the kits listen to a stream. */
const SLOW_MS = 4000;

const OUTPUT_FILE = { filename: "output.txt", mediaType: "text/plain" };
const file: Scenario = () => ({ raw: Buffer.from("Generated file content").toString("base64"), ...OUTPUT_FILE });

function working(then: Scenario): Scenario {
  return async (task) => {
    await task.progress();
    return then(task);
  };
}

const slow = working(async (task) => {
  await sleep(SLOW_MS, undefined, { signal: task.signal });
  return "done";
});

/** By the start of the message's id. The first match wins. */
const SCENARIOS: Record<string, Scenario> = {
  "tck-complete-task": (task) => task.complete("Hello from TCK"),
  "tck-artifact-text": () => "Generated text content",
  "tck-artifact-file-url": () => ({ url: "http://127.0.0.1/output.txt", ...OUTPUT_FILE }),
  "tck-artifact-file": file,
  "tck-artifact-data": () => ({ data: { key: "value", count: 42 } }),
  "tck-message-response": (task) => task.reply("Direct message response"),
  "tck-input-required": (task) => task.needInput("More, please"),
  "tck-reject-task": (task) => task.reject("rejected"),
  "tck-stream-001": working(() => "Stream hello from TCK"),
  "tck-stream-002": () => undefined,
  "tck-stream-003": working(() => "Stream task lifecycle"),
  "tck-stream-ordering-001": working(() => "Ordered output"),
  "tck-stream-artifact-text": working(() => "Streamed text content"),
  "tck-stream-artifact-file": working(file),
  "tck-stream-artifact-chunked": working(async (task) => {
    for (const chunk of ["chunk-1 ", "chunk-2"]) await task.artifact("chunks").write(chunk);
  }),
  "test-resubscribe-message-id": slow,
};

const OTHERWISE: Record<string, Scenario> = {
  "1.0": (task) => task.message.parts,
  // This kit cancels and continues any task that it has started, so a task must stay open.
  "0.3": working(async (task) => {
    await task.artifact("echo").add(task.message.parts);
    return task.needInput("More, please");
  }),
};

export const KIT_VERSIONS = Object.keys(OTHERWISE);

/** The kits send no credentials, and use one message id for different tests. */
export function kitAgent(version: string, settings: Partial<Agent>): Agent {
  const run: Scenario = (task) => {
    const found = Object.entries(SCENARIOS).find(([prefix]) => task.message.messageId.startsWith(prefix));
    return (found?.[1] ?? OTHERWISE[version])?.(task);
  };
  const kit = skill({ description: "Plays the scenario that the message's id names", mayReply: true, run });
  const extra = skill({ description: "Is only in the extended card", extended: true, run });
  // The 0.3 kit expects an agent with an extended card to refuse its anonymous calls.
  const skills: Agent["skills"] = version === "0.3" ? { kit } : { kit, extra };
  return scriptedAgent({
    ...settings,
    auth: dangerouslyAllowAnyone,
    deduplicateMs: false,
    olderVersions: version === "0.3",
    skills,
  });
}
