// Each script kills its own process at one point of its first attempt, and notes its effects in a file.

import { appendFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { defineAgent, jwt, serve, skill, storeAt, type TaskContext } from "a2a-legate";

const text = { type: "string", default: "" } as const;
const { values } = parseArgs({ options: { port: text, issuer: text, audience: text, store: text } });
const effect = (line: string) => appendFileSync(`${values.store}.effects`, `${line}\n`);

async function crash(task: TaskContext) {
  if (task.attempt > 1 && task.input.text !== "always") return;
  await task.snapshot();
  process.kill(process.pid, "SIGKILL");
}

async function run(task: TaskContext) {
  const { text } = task.input;
  if (text === "ask") return task.needInput("?");
  await task.step("charge", null, () => effect("charge"));
  if (text.includes("in step")) {
    const work = ({ idempotencyKey }: { idempotencyKey: string }) => void effect(idempotencyKey) || crash(task);
    await task.step("send", null, work, { idempotent: text.startsWith("idempotent") }).catch(() => {});
    return "sent";
  }
  const report = task.artifact("report");
  await report.write(`attempt ${task.attempt} of ${task.caller.subject}: `);
  await crash(task);
  await report.write(text);
}

const agent = defineAgent({
  name: "Crashing",
  description: "Dies at work",
  auth: jwt({ issuer: values.issuer, audience: values.audience }),
  store: storeAt(values.store),
  route: ({ input }) => (input.text === "fragile" ? "fragile" : "resumable"),
  skills: {
    resumable: skill({ description: "Runs again", resumable: true, run }),
    fragile: skill({ description: "Does not", run }),
  },
});
const server = await serve(agent, { port: 0, limits: { leaseMs: 300, attempts: 2 } });
console.log(`Serving at ${server.url}`);
