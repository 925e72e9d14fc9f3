import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { artifactText, startScripted } from "../support/agent.js";

const program = fileURLToPath(new URL("crashing-agent.ts", import.meta.url));

/** Sends `text`, restarts the agent after each of its deaths, and gives the task once it has ended. */
async function crashOn(text: string, { deaths = 1, afterQuestion = false } = {}) {
  let agent = await startScripted({ program });
  const { store, issuer } = agent;
  const taskId = afterQuestion ? (await agent.alice.send("ask")).id : undefined;
  const { id } = await agent.alice.start(text, { taskId });
  for (let death = 0; death < deaths; death++) {
    await agent.done;
    agent = await startScripted({ program, store, issuer });
  }
  await expect.poll(() => agent.alice.state(id)).not.toBe("TASK_STATE_WORKING");
  const task = await agent.alice.get(id);
  await agent.stop();
  const effects = readFileSync(`${store}.effects`, "utf8").trim().split("\n");
  return { task, effects, said: task.status.message?.parts[0].text };
}

test("a resumable turn runs again, skips its recorded step and replaces its half-written artifact", async () => {
  const { task, effects } = await crashOn("the answer", { afterQuestion: true });
  expect([task.status.state, artifactText(task), effects]).toEqual([
    "TASK_STATE_COMPLETED",
    "attempt 2 of alice: the answer",
    ["charge"],
  ]);
});

test("any other turn fails with the reason", async () => {
  const { task, said } = await crashOn("fragile");
  expect([task.status.state, said]).toEqual(["TASK_STATE_FAILED", expect.stringContaining("cannot be resumed")]);
});

test("a step that was cut off fails the task, even if the handler catches the error", async () => {
  const { said, effects } = await crashOn("in step");
  expect(said).toContain('The step "send" was interrupted');
  expect(effects).toHaveLength(2);
});

test("an idempotent step that was cut off runs again with the same key", async () => {
  const { task, effects } = await crashOn("idempotent, in step");
  expect([artifactText(task), effects]).toEqual(["sent", ["charge", effects[1], effects[1]]]);
});

test("a turn that keeps killing its process is given up", async () => {
  expect((await crashOn("always", { deaths: 2 })).said).toContain("interrupted 2 times");
});

test("after kill -9 every acknowledged task is there, and a paused one resumes", async () => {
  const first = await startScripted();
  const paused = await first.alice.send("ask");
  const acknowledged: any[] = [];
  const sendUntilDead = async () => {
    for (;;)
      if (acknowledged.push(await first.alice.send(`task ${acknowledged.length}`)) === 200) void first.stop("SIGKILL");
  };
  await Promise.allSettled(Array.from({ length: 16 }, sendUntilDead));
  const { alice } = await startScripted({ store: first.store, issuer: first.issuer });
  expect(acknowledged.length).toBeGreaterThanOrEqual(200);
  expect(await Promise.all(acknowledged.map(({ id }) => alice.get(id)))).toEqual(acknowledged);
  expect(artifactText(await alice.send("blue", { taskId: paused.id }))).toBe("blue");
});
