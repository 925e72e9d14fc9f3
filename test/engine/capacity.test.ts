import { describe, expect, test } from "vitest";
import { artifactText, startAgent, startSkill, userMessage } from "../support/agent.js";
import { gate } from "../support/gate.js";

describe("the cap on turns", () => {
  test("queues in order, then sheds load with 503, and recovers", async () => {
    const release = gate();
    const started: string[] = [];
    const { alice } = await startSkill(
      { run: (task) => void started.push(task.input.text) || release.opened },
      { limits: { concurrentTurns: 1, queuedTurns: 3 } },
    );
    const tasks = [];
    for (const text of "abcd") tasks.push(await alice.start(text));
    expect(tasks.map(({ status }) => status.state.slice(11))).toEqual([
      "WORKING",
      "SUBMITTED",
      "SUBMITTED",
      "SUBMITTED",
    ]);
    const refused = await alice.rpc("SendMessage", { message: userMessage("e") });
    expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "1"]);
    await alice.call("CancelTask", { id: tasks[2].id });
    release.open();
    expect((await alice.send("f")).status.state).toBe("TASK_STATE_COMPLETED");
    expect(started).toEqual([..."abdf"]);
  });

  test("holds for each caller alone", async () => {
    const { alice, as } = await startAgent({}, { limits: { turnsPerCaller: 1 } });
    await alice.start("wait 60000");
    expect((await alice.rpc("SendMessage", { message: userMessage("hi") })).status).toBe(429);
    expect((await (await as({ sub: "bob" })).send("hi")).status.state).toBe("TASK_STATE_COMPLETED");
  });
});

describe("a shutdown", () => {
  test("lets a running turn finish and answer", async () => {
    const [began, release] = [gate(), gate()];
    const run = () => void began.open() || release.opened.then(() => "finished");
    const { alice, close } = await startSkill({ run }, { limits: { shutdownMs: 60_000 } });
    const answer = alice.send("go");
    await began.opened;
    const closed = close();
    release.open();
    expect(artifactText(await answer)).toBe("finished");
    await closed;
  });

  test("fails a turn that outlasts it, and leaves a queued one to the next process", async () => {
    const first = await startAgent({}, { limits: { concurrentTurns: 1 } });
    const running = await first.alice.start("wait 60000");
    const queued = await first.alice.start("queued");
    const stream = await first.alice.stream("SubscribeToTask", { id: running.id });
    await first.close();
    expect((await stream.rest()).at(-1).statusUpdate.status.message.parts[0].text).toContain("cannot be resumed");
    const { alice } = await startAgent({}, { issuer: first.issuer, dataDir: first.dataDir });
    await expect.poll(async () => artifactText(await alice.get(queued.id))).toBe("queued");
  });
});
