import { expect, test } from "vitest";
import { startAgent, startSkill, userMessage } from "../support/agent.js";
import { gate } from "../support/gate.js";

test("a message that is sent again runs once: at once, later, as a stream and after a restart", async () => {
  const release = gate();
  let runs = 0;
  const skill = { run: () => release.opened.then(() => `run ${++runs}`) };
  const first = await startSkill(skill);
  const message = userMessage("go", { metadata: { a: 1, b: 2 } });
  const sends = [1, 2, 3].map(() => first.alice.call("SendMessage", { message }));
  const stream = await first.alice.stream("SendStreamingMessage", {
    message: { ...message, metadata: { b: 2, a: 1 } },
  });
  release.open();
  const [{ task }, ...others] = await Promise.all(sends);
  expect(others).toEqual([{ task }, { task }]);
  expect((await stream.rest()).at(-1).statusUpdate.taskId).toBe(task.id);
  await first.close();

  const second = await startSkill(skill, { issuer: first.issuer, dataDir: first.dataDir });
  expect(await second.alice.call("SendMessage", { message })).toEqual({ task });
  expect(await (await second.alice.stream("SendStreamingMessage", { message })).rest()).toEqual([{ id: "3", task }]);
  expect(runs).toBe(1);
});

test("the same id with other parts, or from another caller, is another message", async () => {
  const { alice, as } = await startAgent();
  const bob = await as({ sub: "bob" });
  const tasks = [
    await alice.send("a", { messageId: "m" }),
    await alice.send("b", { messageId: "m" }),
    await bob.send("a", { messageId: "m" }),
  ];
  expect(new Set(tasks.map(({ id }) => id)).size).toBe(3);
});

test("a repeated answer and a repeated reply each give what they gave before", async () => {
  const { alice } = await startAgent();
  const answer = { messageId: "answer", taskId: (await alice.send("ask")).id };
  const [one, two] = await Promise.all([alice.send("blue", answer), alice.send("blue", answer)]);
  expect([two, await alice.send("blue", answer)]).toEqual([one, one]);
  const request = { message: userMessage("reply") };
  expect(await alice.call("SendMessage", request)).toEqual(await alice.call("SendMessage", request));
});

test("a repeat is new after the window, but never while its task is open", async () => {
  const { alice } = await startAgent({ deduplicateMs: 0 });
  const ended = await alice.send("hi", { messageId: "ended" });
  await expect.poll(async () => (await alice.send("hi", { messageId: "ended" })).id).not.toBe(ended.id);
  const open = await alice.send("ask", { messageId: "open" });
  await expect.poll(() => Date.now()).toBeGreaterThan(Date.parse(open.status.timestamp));
  expect((await alice.send("ask", { messageId: "open" })).id).toBe(open.id);
});

test("with de-duplication off, the card does not promise it", async () => {
  const { alice, url } = await startAgent({ deduplicateMs: false });
  expect((await alice.send("ask", { messageId: "m" })).id).not.toBe((await alice.send("ask", { messageId: "m" })).id);
  expect(await (await fetch(`${url}.well-known/agent-card.json`)).text()).not.toContain("deduplication");
});
