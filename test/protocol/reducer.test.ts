import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { TaskReducer } from "../../src/protocol/reducer.js";
import { canTransition, isTerminal } from "../../src/protocol/states.js";
import { TASK_STATES, type TaskState, type TaskUpdate } from "../../src/protocol/types.js";

const ids = { taskId: "t", contextId: "c" };
const fresh = (state: TaskState = "TASK_STATE_SUBMITTED") =>
  new TaskReducer({ id: "t", contextId: "c", status: { state } });

const status = fc
  .constantFrom(...TASK_STATES)
  .map((state): TaskUpdate => ({ statusUpdate: { ...ids, status: { state } } }));
const chunk = fc
  .record({
    artifactId: fc.constantFrom("a", "b", "__proto__"),
    text: fc.string({ unit: "binary" }),
    append: fc.boolean(),
  })
  .map(({ artifactId, text, append }) => ({
    artifactUpdate: { ...ids, artifact: { artifactId, parts: [{ text }] }, append },
  }));

describe("the state machine", () => {
  test("allows exactly these transitions", () => {
    const onward = ["WORKING", "COMPLETED", "FAILED", "CANCELED", "INPUT_REQUIRED", "REJECTED", "AUTH_REQUIRED"];
    const table = TASK_STATES.map((from) => [
      from.slice(11),
      TASK_STATES.filter((to) => canTransition(from, to)).map((to) => to.slice(11)),
    ]);
    expect(Object.fromEntries(table)).toEqual({
      UNSPECIFIED: ["SUBMITTED", ...onward],
      SUBMITTED: ["SUBMITTED", ...onward],
      WORKING: onward,
      INPUT_REQUIRED: onward,
      AUTH_REQUIRED: onward,
      COMPLETED: [],
      FAILED: [],
      CANCELED: [],
      REJECTED: [],
    });
  });

  test("lets no event change an ended task, and a refused event changes nothing", async () => {
    await fc.assert(
      fc.property(fc.array(fc.oneof(status, chunk), { maxLength: 30 }), (updates) => {
        const reducer = fresh();
        for (const update of updates) {
          const before = structuredClone(reducer.task);
          try {
            reducer.apply(update);
          } catch (error) {
            expect(error).toMatchObject({ code: "STREAM_VIOLATION" });
            expect(reducer.task).toEqual(before);
            continue;
          }
          expect(isTerminal(before.status.state)).toBe(false);
        }
      }),
    );
  });
});

describe("the reducer", () => {
  test("gives each artifact the text since it was last replaced, and leaves the events alone", async () => {
    await fc.assert(
      fc.property(fc.array(chunk), fc.boolean(), (chunks, continuesText) => {
        const original = JSON.stringify(chunks);
        const reducer = fresh();
        const model = new Map<string, string[]>();
        for (const update of chunks) {
          const { artifact, append } = update.artifactUpdate;
          model.set(artifact.artifactId, [
            ...((append && model.get(artifact.artifactId)) || []),
            artifact.parts[0]!.text,
          ]);
          reducer.apply(update, continuesText);
        }
        const expected = [...model].map(([artifactId, texts]) => ({
          artifactId,
          parts: (continuesText ? [texts.join("")] : texts).map((text) => ({ text })),
        }));
        expect(reducer.task.artifacts ?? []).toEqual(expected);
        expect(JSON.stringify(chunks)).toBe(original);
      }),
    );
  });

  test("gives the same task from any snapshot as from the start", async () => {
    await fc.assert(
      fc.property(fc.array(chunk), fc.nat(), (chunks, cut) => {
        const whole = fresh();
        let resumed = fresh();
        for (const [at, update] of chunks.entries()) {
          if (at === cut % chunks.length) resumed = new TaskReducer(structuredClone(resumed.task));
          whole.apply(update, true);
          resumed.apply(update, true);
        }
        expect(resumed.task).toEqual(whole.task);
      }),
    );
  });

  test("refuses another task's event", () => {
    const update = { statusUpdate: { ...ids, taskId: "other", status: { state: "TASK_STATE_WORKING" as const } } };
    expect(() => fresh().apply(update)).toThrow("names another task");
  });
});
