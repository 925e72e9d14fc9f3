import { randomUUID } from "node:crypto";
import { Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, type AgentExecutor } from "@a2a-js/sdk/server";
import { fromExecutor } from "a2a-legate";
import type { AgentExecutor as OlderExecutor } from "a2a-sdk-0.3/server";
import { describe, expect, test, vi } from "vitest";
import { artifactText, startAgent, userMessage } from "../support/agent.js";

const canceled: string[] = [];
const cancelTask = async (taskId: string) => void canceled.push(taskId);

/** What the executor was told of the task so far. */
function after(task: any): string {
  if (!task) return " at first";
  const state = task.status.state.toLowerCase().replace("task_state_", "").replace("_", "-");
  return ` after ${task.history.length}, ${state}: ${task.status.message?.parts[0].text}`;
}

const current: AgentExecutor = {
  cancelTask,
  async execute({ taskId, contextId, userMessage, task, context }, bus) {
    const text = userMessage.parts[0]!.content!.value;
    const said = { messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text: `for ${context.user?.userName}` }] };
    const status = (state: string) =>
      AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: { state, message: said } }));
    if (text === "reply") return bus.publish(AgentEvent.message(Message.fromJSON(said)));
    if (text === "throw") throw new Error("internal detail");
    bus.publish(
      AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } })),
    );
    if (text === "wait") return new Promise(() => {});
    if (text === "ask") return bus.publish(status("TASK_STATE_INPUT_REQUIRED"));
    if (text === "give up") return bus.finished();
    for (const [at, chunk] of [text, after(task && (Task.toJSON(task) as any))].entries()) {
      const artifact = { artifactId: "a", parts: [{ text: chunk }] };
      bus.publish(
        AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, append: at > 0 })),
      );
    }
    bus.publish(status("TASK_STATE_COMPLETED"));
  },
};

const older: OlderExecutor = {
  cancelTask,
  async execute({ taskId, contextId, userMessage, task }, bus) {
    const { text } = userMessage.parts.find((part) => part.kind === "text")!;
    const said = {
      kind: "message",
      messageId: randomUUID(),
      role: "agent",
      parts: [{ kind: "text", text: "for alice" }],
    } as any;
    const status = (state: any) =>
      bus.publish({ kind: "status-update", taskId, contextId, status: { state, message: said }, final: true });
    if (text === "reply") return bus.publish(said);
    if (text === "throw") throw new Error("internal detail");
    bus.publish(task ?? { kind: "task", id: taskId, contextId, status: { state: "submitted" } });
    if (text === "wait") return;
    if (text === "ask") return status("input-required");
    if (text === "give up") return bus.finished();
    setImmediate(() => {
      for (const [at, chunk] of [text, after(task)].entries()) {
        const artifact = { artifactId: "a", parts: [{ kind: "text" as const, text: chunk }] };
        bus.publish({ kind: "artifact-update", taskId, contextId, artifact, append: at > 0 });
      }
      status("completed");
    });
  },
};

describe.each([
  ["1.x", current, undefined],
  ["0.3", older, "a2a-sdk-0.3/server"],
  ["0.2", older, "a2a-sdk-0.2/server"],
])("an executor of the SDK %s", (_, executor, installed) => {
  test("completes, asks, replies, fails and is canceled", async () => {
    if (installed) vi.doMock("@a2a-js/sdk/server", () => import(installed));
    const { alice } = await startAgent({ skills: { main: fromExecutor(executor) } });
    const done = await alice.send("hello");
    expect([artifactText(done), done.status.message.parts]).toEqual(["hello at first", [{ text: "for alice" }]]);
    const asked = await alice.send("ask");
    expect((await alice.send("give up", { taskId: asked.id })).status.state).toBe("TASK_STATE_INPUT_REQUIRED");
    expect(artifactText(await alice.send("blue", { taskId: asked.id }))).toBe(
      "blue after 5, input-required: for alice",
    );
    expect((await alice.call("SendMessage", { message: userMessage("reply") })).message.parts).toEqual([
      { text: "for alice" },
    ]);
    for (const text of ["throw", "give up"]) {
      expect((await alice.send(text)).status.message.parts[0].text).toMatch(/^The agent failed/);
    }
    const { id } = await alice.start("wait");
    await alice.call("CancelTask", { id });
    await expect.poll(() => canceled).toContain(id);
  });
});

describe("an executor's message", () => {
  const said = { messageId: "own", role: "ROLE_AGENT", parts: [{ text: "Sunny" }], extensions: ["urn:weather"] };
  const heard = { parts: said.parts, extensions: said.extensions };
  const start = (execute: AgentExecutor["execute"]) => {
    vi.doUnmock("@a2a-js/sdk/server");
    return startAgent({ skills: { main: fromExecutor({ execute, cancelTask }) } });
  };

  test("is the status message when only the task's history holds it", async () => {
    const { alice } = await start(async ({ taskId, contextId }, bus) => {
      const task = { id: taskId, contextId, status: { state: "TASK_STATE_COMPLETED" }, history: [said] };
      bus.publish(AgentEvent.task(Task.fromJSON(task)));
    });
    const { status, history } = await alice.send("Weather?");
    expect(status).toMatchObject({ state: "TASK_STATE_COMPLETED", message: heard });
    expect(history).toMatchObject([{ parts: [{ text: "Weather?" }] }, heard]);
  });

  test("keeps its extensions in a plain reply", async () => {
    const { alice } = await start(async (_, bus) => bus.publish(AgentEvent.message(Message.fromJSON(said))));
    expect((await alice.call("SendMessage", { message: userMessage("Weather?") })).message).toMatchObject(heard);
  });
});
