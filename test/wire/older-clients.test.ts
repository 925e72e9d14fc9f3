// Requests as preview clients and hand-written scripts send them, with no version header.

import { describe, expect, it } from "vitest";
import { rawCaller, startAgent, startSkill } from "../support/agent.js";

const { url, token, issuer } = await startAgent();
const unversioned = (target: string, bearer: string) => rawCaller(target, bearer, { "a2a-version": "" });
const alice = unversioned(url, token);
const bob = unversioned(url, await issuer.mint({ sub: "bob" }));
const message = (text: string, fields = {}) => ({ role: "user", parts: [{ type: "text", text }], ...fields });
const textOf = (task: any) => task.artifacts[0].parts[0].text;

describe("a preview client", () => {
  it("names its task and session, and reads them back in its own shape", async () => {
    const asked = await alice.call("tasks/send", { id: "task-1", sessionId: "session-1", message: message("ask") });
    expect(asked).toMatchObject({ id: "task-1", sessionId: "session-1", status: { state: "input-required" } });
    const done = await alice.call("tasks/send", { id: "task-1", sessionId: "session-1", message: message("blue") });
    expect(done.artifacts).toEqual([{ name: "result", index: 0, parts: [{ type: "text", text: "blue" }] }]);
    expect(await alice.call("tasks/get", { id: "task-1" })).toEqual(done);
  });

  it("shares no name with another owner", async () => {
    await alice.call("tasks/send", { id: "same", message: message("alice's") });
    expect((await bob.rpc("tasks/get", { id: "same" })).error.code).toBe(-32001);
    expect(textOf(await bob.call("tasks/send", { id: "same", message: message("bob's") }))).toBe("bob's");
    expect(textOf(await alice.call("tasks/get", { id: "same" }))).toBe("alice's");
  });

  it("cannot reach a task by using its id as a name", async () => {
    const { id } = await alice.call("message/send", { message: message("ask") });
    expect(textOf(await bob.call("tasks/send", { id, message: message("mine") }))).toBe("mine");
    expect(await alice.call("tasks/get", { id })).toMatchObject({ kind: "task", status: { state: "input-required" } });
  });

  it.each([undefined, "", 7, "x".repeat(513)])("is refused a bad name", async (id) => {
    const { error } = await alice.rpc("tasks/send", { id, message: message("hello") });
    expect(error).toMatchObject({ code: -32602, message: expect.stringContaining("id: expected the task's name") });
  });

  it("gets only updates, with numbered artifacts, and a rejection as a failure", async () => {
    const own = await startSkill(
      {
        async run(task) {
          for (const name of ["a", "b", "a"]) await task.artifact(name).write(name);
          return task.reject("No");
        },
      },
      { issuer },
    );
    const stream = await unversioned(own.url, token).stream("tasks/sendSubscribe", { id: "t", message: message("go") });
    const events = await stream.rest();
    const chunks = events.flatMap(({ artifact }) =>
      artifact?.parts[0]?.text ? [[artifact.index, artifact.parts[0].text]] : [],
    );
    expect(chunks).toEqual([
      [0, "a"],
      [1, "b"],
      [0, "a"],
    ]);
    expect(events.map(({ id }) => id)).toEqual(events.map(() => "t"));
    expect(events.filter(({ final }) => final)).toMatchObject([{ status: { state: "failed" } }]);
  });
});

describe("a hand-written script", () => {
  it("may send a preview message to message/send, whose metadata is only metadata", async () => {
    const other = await alice.call("message/send", { message: message("ask") });
    const metadata = { taskId: other.id, sessionId: other.contextId };
    const task = await alice.call("message/send", { message: message("hello", { metadata }), metadata });
    expect([task.id === other.id, task.contextId === other.contextId, textOf(task)]).toEqual([false, false, "hello"]);
    expect(task.history[0].metadata).toEqual(metadata);
  });

  it("still needs a messageId in a 0.3 message", async () => {
    const { error } = await alice.rpc("message/send", {
      message: { role: "user", parts: [{ kind: "text", text: "x" }] },
    });
    expect(error.message).toContain("message.messageId");
  });

  it("may say taskId for id, and then reads a missing or foreign task from the status", async () => {
    const { id } = await alice.call("message/send", { message: message("hello") });
    expect((await alice.call("tasks/get", { taskId: id })).id).toBe(id);
    const [byTaskId, byId] = [await bob.rpc("tasks/get", { taskId: id }), await bob.rpc("tasks/get", { id })];
    expect([byTaskId.status, byId.status]).toEqual([404, 200]);
    expect(byTaskId.error).toEqual(byId.error);
  });
});
