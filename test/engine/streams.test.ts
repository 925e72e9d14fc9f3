import { describe, expect, test } from "vitest";
import { artifactText, startAgent, startSkill, userMessage } from "../support/agent.js";
import { gate } from "../support/gate.js";

const { alice } = await startAgent();
const textOf = (events: any[]) => events.map((event) => event.artifactUpdate?.artifact.parts[0].text ?? "").join("");

/** A task that writes one letter each time the test lets it. */
async function startStepper() {
  const gates = [..."abcde"].map((letter) => ({ letter, ...gate() }));
  const agent = await startSkill({
    async run(task) {
      for (const { letter, opened } of gates) {
        await opened;
        await task.artifact("letters").write(letter);
      }
    },
  });
  return { ...agent, write: (count: number) => gates.slice(0, count).map(({ open }) => open()) };
}

describe("a message stream", () => {
  test("is the task, its chunks and its end, numbered from 1", async () => {
    const events = await (await alice.stream("SendStreamingMessage", { message: userMessage("chunks 3") })).rest();
    expect(events.map(({ id }) => id)).toEqual(["1", "2", "3", "4", "5"]);
    expect(events[0].task.status.state).toBe("TASK_STATE_WORKING");
    expect(events.slice(1, 4).map(({ artifactUpdate: { append, lastChunk } }) => [append, lastChunk])).toEqual([
      [undefined, undefined],
      [true, undefined],
      [true, true],
    ]);
    expect(events[4].statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
  });

  test("closes at a question, and the answer's stream starts with the task", async () => {
    const asked = await (await alice.stream("SendStreamingMessage", { message: userMessage("ask") })).rest();
    expect(asked.at(-1).statusUpdate.status.state).toBe("TASK_STATE_INPUT_REQUIRED");
    const message = userMessage("blue", { taskId: asked[0].task.id });
    const events = await (
      await alice.stream("SendStreamingMessage", { message, configuration: { historyLength: 1 } })
    ).rest();
    expect(events[0]).toMatchObject({
      id: "3",
      task: { status: { state: "TASK_STATE_WORKING" }, history: [{ parts: message.parts }] },
    });
    expect(textOf(events)).toBe("blue");
  });

  test("loses nothing when the handler outruns the subscriber's buffer", async () => {
    const { alice } = await startAgent({}, { limits: { streamBufferBytes: 1000 } });
    const events = await (await alice.stream("SendStreamingMessage", { message: userMessage("chunks 3000") })).rest();
    expect(events.map(({ id }) => Number(id))).toEqual(events.map((_, at) => at + 1));
    expect(textOf(events)).toBe(artifactText(await alice.get(events[0].task.id)));
    expect(textOf(events)).toMatch(/^0,1,.*,2999,$/);
  });

  test("that its caller drops leaves the task running, and a new subscription sees it end", async () => {
    const { alice, write } = await startStepper();
    const stream = await alice.stream("SendStreamingMessage", { message: userMessage("go") });
    const { task } = await stream.next();
    await stream.close();
    const subscription = await alice.stream("SubscribeToTask", { id: task.id });
    write(5);
    const events = await subscription.rest();
    expect([textOf(events), events.at(-1).statusUpdate.status.state]).toEqual(["abcde", "TASK_STATE_COMPLETED"]);
  });
});

describe("a subscription", () => {
  test("starts with everything so far, or with the task as of Last-Event-ID", async () => {
    const { alice, write } = await startStepper();
    const { id } = await alice.start("go");
    write(4);
    await expect.poll(async () => artifactText(await alice.get(id))).toBe("abcd");
    const fresh = await alice.stream("SubscribeToTask", { id });
    const resumed = await alice.stream("SubscribeToTask", { id }, { "last-event-id": "3" });
    for (const bad of ["0", "99", "x"]) {
      await expect(alice.stream("SubscribeToTask", { id }, { "last-event-id": bad })).rejects.toThrow("Last-Event-ID");
    }
    write(5);
    const seen = [await fresh.rest(), await resumed.rest()];
    expect(seen.map(([first, ...rest]) => [first.id, artifactText(first.task), textOf(rest)])).toEqual([
      ["5", "abcd", "e"],
      ["3", "ab", "cde"],
    ]);
  });

  test("stays open through a question, and gives every subscriber the same events", async () => {
    const { id } = await alice.send("ask");
    const streams = await Promise.all([1, 2, 3].map(() => alice.stream("SubscribeToTask", { id })));
    await alice.send("blue", { taskId: id });
    const [first, ...others] = await Promise.all(streams.map((stream) => stream.rest()));
    expect(first!.map((event) => (event.task ?? event.statusUpdate)?.status.state ?? textOf([event]))).toEqual([
      "TASK_STATE_INPUT_REQUIRED",
      "TASK_STATE_WORKING",
      "blue",
      "TASK_STATE_COMPLETED",
    ]);
    expect(others).toEqual([first, first]);
  });

  test("to an ended task is refused", async () => {
    await expect(alice.stream("SubscribeToTask", { id: (await alice.send("hi")).id })).rejects.toMatchObject({
      code: -32004,
    });
  });

  test("that is dropped gives its place back, a thousand times", async () => {
    const { alice } = await startAgent({}, { limits: { streamsPerCaller: 50 } });
    const { id } = await alice.send("ask");
    const open = () =>
      expect.poll(async () => (await alice.stream("SubscribeToTask", { id })).close().then(() => true)).toBe(true);
    for (let round = 0; round < 40; round++) await Promise.all(Array.from({ length: 25 }, open));
  });
});

describe("a cancel", () => {
  test("aborts the handler, ends streams and blocking sends, and no later write counts", async () => {
    const late = gate();
    const seen: Record<string, unknown> = {};
    const { alice } = await startSkill({
      async run(task) {
        seen.id = task.id;
        await late.opened;
        seen.reason = task.signal.reason.code;
        void task.artifact("ignored").write("its rejection is not awaited");
        seen.write = await task
          .artifact("late")
          .write("x")
          .catch((error) => error.code);
        return "too late";
      },
    });
    const blocked = alice.send("go");
    await expect.poll(() => seen.id).toBeDefined();
    const stream = await alice.stream("SubscribeToTask", { id: seen.id });
    const canceled = await alice.call("CancelTask", { id: seen.id });
    expect(canceled.status.state).toBe("TASK_STATE_CANCELED");
    expect(await blocked).toEqual(canceled);
    expect((await stream.rest()).at(-1).statusUpdate.status).toEqual(canceled.status);
    late.open();
    await expect.poll(() => seen).toMatchObject({ reason: "TASK_CANCELED", write: "TASK_CANCELED" });
    expect(await alice.call("CancelTask", { id: seen.id })).toEqual(canceled);
  });

  test("ends a paused task, and not a completed one", async () => {
    expect((await alice.call("CancelTask", { id: (await alice.send("ask")).id })).status.state).toBe(
      "TASK_STATE_CANCELED",
    );
    await expect(alice.call("CancelTask", { id: (await alice.send("hi")).id })).rejects.toMatchObject({ code: -32002 });
  });

  test("that races completion leaves the one terminal state that it reported", async () => {
    const race = async (ms: number) => {
      const { id } = await alice.start(`wait ${ms}`);
      const { result, error } = await alice.rpc("CancelTask", { id });
      return { id, told: result?.status.state ?? error.data[0].metadata.state };
    };
    for (const { id, told } of await Promise.all(Array.from({ length: 60 }, (_, ms) => race(ms)))) {
      expect(await alice.state(id)).toBe(told);
    }
  });
});
