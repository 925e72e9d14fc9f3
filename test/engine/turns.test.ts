import { describe, expect, test } from "vitest";
import * as z from "zod";
import { artifactText, startAgent, startSkill, userMessage } from "../support/agent.js";

const { alice } = await startAgent();

describe("a turn", () => {
  test("completes with the parts of every kind unchanged", async () => {
    const parts = [
      { text: "nul \0, lone \ud800, 😀" },
      { raw: "AAEC/w==", filename: "a.png", mediaType: "image/png" },
      { url: "https://files.invalid/a.pdf", metadata: { empty: "", nothing: null, snake_case: 1 } },
      { data: JSON.parse('{"__proto__": {"a": [1, null]}}') },
      { data: null },
    ];
    const task = await alice.send(parts, { contextId: "context \0 \udc00" });
    expect(task.status.state).toBe("TASK_STATE_COMPLETED");
    expect(JSON.stringify(task.artifacts[0].parts)).toBe(JSON.stringify(parts));
    expect(task.id).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
    expect(await alice.get(task.id)).toEqual(task);
    expect((await alice.call("ListTasks", { contextId: "context \0 \udc00" })).totalSize).toBe(1);
  });

  test("reads 5,000 streamed chunks back as one part", async () => {
    const task = await alice.send("chunks 5000");
    const text = Array.from({ length: 5000 }, (_, at) => `${at},`).join("");
    expect(task.artifacts).toEqual([{ artifactId: "1-chunks", name: "chunks", parts: [{ text }] }]);
    expect(await alice.get(task.id)).toEqual(task);
  });

  test("keeps the boundaries of explicit parts between streamed text", async () => {
    const { alice } = await startSkill({
      async run(task) {
        const artifact = task.artifact("mixed", { mediaType: "text/markdown" });
        for (const text of ["a", "b"]) await artifact.write(text);
        await artifact.add(["c", "d"]);
        for (const text of ["e", "f"]) await artifact.write(text);
      },
    });
    expect((await alice.send("go")).artifacts[0].parts).toEqual([
      { text: "ab", mediaType: "text/markdown" },
      { text: "c" },
      { text: "d" },
      { text: "ef", mediaType: "text/markdown" },
    ]);
  });

  test("that throws fails with an error id, and without the exception's text", async () => {
    const task = await alice.send("throw");
    expect(task.status.state).toBe("TASK_STATE_FAILED");
    expect(task.status.message.parts[0].text).toMatch(/error id [\da-f-]{36}/);
    expect(JSON.stringify(task)).not.toContain("internal detail");
  });

  test.each([[42], [{ nonsense: true }], [[]], [{ data: 1n }]])(
    "that returns %o fails, and stays readable",
    async (value) => {
      const { alice } = await startSkill({ run: () => value as any });
      const task = await alice.send("go");
      expect(await alice.state(task.id)).toBe("TASK_STATE_FAILED");
    },
  );

  test("whose outcome cannot be serialised fails", async () => {
    const { alice } = await startSkill({ run: (task) => task.complete("done", { metadata: { big: 1n } }) });
    expect((await alice.send("go")).status.state).toBe("TASK_STATE_FAILED");
  });

  test("can reject its task", async () => {
    const { alice } = await startSkill({ run: (task) => task.reject("Not for me") });
    expect((await alice.send("go")).status).toMatchObject({
      state: "TASK_STATE_REJECTED",
      message: { role: "ROLE_AGENT", parts: [{ text: "Not for me" }] },
    });
  });

  test("fails at its deadline, even if the handler ignores the signal", async () => {
    let signal: AbortSignal | undefined;
    const { alice } = await startSkill({
      turnMs: 20,
      run(task) {
        signal = task.signal;
        return new Promise(() => {});
      },
    });
    expect((await alice.send("go")).status.message.parts[0].text).toContain("deadline of 20 ms");
    expect(signal?.reason.code).toBe("TIMEOUT");
  });

  test("that completes without what its skill produces fails", async () => {
    const { alice } = await startSkill({
      produces: { artifacts: 1 },
      run: (task) => (task.input.text === "full" ? "x" : undefined),
    });
    expect((await alice.send("full")).status.state).toBe("TASK_STATE_COMPLETED");
    expect((await alice.send("empty")).status).toMatchObject({
      state: "TASK_STATE_FAILED",
      message: { parts: [{ text: expect.stringContaining("0 artifacts") }] },
    });
  });

  test("sees the verified caller, and nothing that holds the token", async () => {
    const { alice, token } = await startSkill({ run: (task) => ({ data: { ...task, metadata: task.metadata } }) });
    const { artifacts } = await alice.send("go");
    expect(artifacts[0].parts[0].data.caller).toMatchObject({
      subject: "alice",
      scopes: ["tasks:read", "tasks:write"],
    });
    expect(JSON.stringify(artifacts)).not.toContain(token.split(".")[2]);
  });
});

describe("several turns", () => {
  test("a question pauses the task, and the answer resumes it", async () => {
    const asked = await alice.send("ask");
    expect(asked.status.state).toBe("TASK_STATE_INPUT_REQUIRED");
    const done = await alice.send("blue", { taskId: asked.id });
    expect(done).toMatchObject({ id: asked.id, contextId: asked.contextId, status: { state: "TASK_STATE_COMPLETED" } });
    expect(artifactText(done)).toBe("blue");
    expect(done.history.map(({ role }: any) => role)).toEqual(["ROLE_USER", "ROLE_AGENT", "ROLE_USER"]);
    expect((await alice.call("GetTask", { id: done.id, historyLength: 1 })).history).toEqual([done.history[2]]);
    expect(await alice.call("GetTask", { id: done.id, historyLength: 0 })).not.toHaveProperty("history");
  });

  test("of many answers at once, exactly one resumes the task", async () => {
    const { id } = await alice.send("ask");
    const answers = await Promise.allSettled(["a", "b", "c", "d"].map((text) => alice.send(text, { taskId: id })));
    const refused = answers.flatMap((answer) => (answer.status === "rejected" ? answer.reason.code : []));
    expect(refused).toEqual([-32004, -32004, -32004]);
    expect((await alice.get(id)).history).toHaveLength(3);
  });

  test("a running task, an ended task and the wrong context each refuse a message", async () => {
    const running = await alice.start("wait 60000");
    await expect(alice.send("more", { taskId: running.id })).rejects.toThrow(
      /is working, so the message was not accepted/,
    );
    await expect(alice.send("more", { taskId: (await alice.send("hi")).id })).rejects.toMatchObject({ code: -32004 });
    const asked = await alice.send("ask");
    await expect(alice.send("x", { taskId: asked.id, contextId: "other" })).rejects.toThrow(/message.contextId/);
    expect(await alice.state(asked.id)).toBe("TASK_STATE_INPUT_REQUIRED");
  });

  test("state, data and steps carry over to the next turn", async () => {
    const keys: string[] = [];
    const { alice } = await startSkill({
      data: z.object({ day: z.iso.date().transform((day) => new Date(day)) }),
      async run(task) {
        const step = () => task.step("book", { b: 1, a: 2 }, ({ idempotencyKey }) => keys.push(idempotencyKey));
        const [booked] = await Promise.all([step(), step()]);
        task.state.turns = ((task.state.turns as number) ?? 0) + 1;
        return task.turn < 3
          ? task.needInput("More?")
          : `${booked} ${task.state.turns} ${task.data.day.getUTCFullYear()}`;
      },
    });
    await expect(alice.send([{ data: { day: "soon" } }])).rejects.toThrow(/message\.parts\[0\]\.data\.day/);
    await expect(alice.send("no data")).rejects.toThrow(/exactly one data part/);
    const { id } = await alice.send([{ data: { day: "2030-01-01" } }]);
    await alice.send("yes", { taskId: id });
    expect(artifactText(await alice.send("yes", { taskId: id }))).toBe("1 3 2030");
    expect(keys).toHaveLength(1);
  });

  test("a step that threw can be tried again", async () => {
    let tries = 0;
    const flaky = () => {
      if (++tries === 1) throw new Error("not yet");
      return "second";
    };
    const { alice } = await startSkill({
      run: (task) => task.step("s", null, flaky).catch(() => task.step("s", null, flaky)),
    });
    expect(artifactText(await alice.send("go"))).toBe("second");
  });

  test("state past its limit fails the task", async () => {
    const { alice } = await startSkill(
      {
        run(task) {
          task.state = { text: "x".repeat(200) };
          return task.needInput("?");
        },
      },
      { limits: { stateBytes: 100 } },
    );
    expect((await alice.send("go")).status.state).toBe("TASK_STATE_FAILED");
  });
});

describe("a conversation", () => {
  test("holds earlier turns, replies and artifacts, by who really said them", async () => {
    const { alice } = await startSkill({
      mayReply: true,
      async run(task) {
        const { text } = task.input;
        if (text === "hello") return task.reply("hi");
        if (text === "ask") return task.needInput("what?");
        if (!text.startsWith("show")) return `re: ${text}`;
        const entries = await task.conversation(text === "show little" ? { maxCharacters: 10 } : {});
        return task.complete({ data: entries.map(({ role, content }) => `${role}: ${content}`) });
      },
    });
    const contextId = "chat";
    await alice.send("hello", { contextId });
    await alice.send("elsewhere");
    const { id } = await alice.send("ask", { contextId, role: "ROLE_AGENT" });
    await alice.send("this", { taskId: id });
    expect((await alice.send("show little", { contextId })).status.message.parts[0].data).toEqual([
      "user: is",
      "assistant: re: this",
    ]);
    expect((await alice.send("show", { contextId })).status.message.parts[0].data.slice(0, 7)).toEqual([
      "user: hello",
      "assistant: hi",
      "user: ask",
      "assistant: what?",
      "user: this",
      "assistant: re: this",
      "user: show little",
    ]);
  });
});

describe("a plain reply", () => {
  test("makes no task that the caller can see", async () => {
    const contextId = "replies";
    const { message } = await alice.call("SendMessage", { message: userMessage("reply", { contextId }) });
    expect(message).toEqual({
      messageId: expect.any(String),
      contextId,
      role: "ROLE_AGENT",
      parts: [{ text: "A plain reply" }],
    });
    const stream = await alice.stream("SendStreamingMessage", { message: userMessage("reply", { contextId }) });
    expect(await stream.rest()).toEqual([{ message: expect.objectContaining({ parts: message.parts }) }]);
    expect(await alice.call("ListTasks", { contextId })).toMatchObject({ tasks: [], totalSize: 0 });
  });

  test("is the completed task's status message once the task was announced", async () => {
    const { id } = await alice.start("reply");
    await expect.poll(() => alice.state(id)).toBe("TASK_STATE_COMPLETED");
    expect((await alice.get(id)).status.message.parts).toEqual([{ text: "A plain reply" }]);
  });
});
