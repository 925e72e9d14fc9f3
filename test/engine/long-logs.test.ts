import { eraseOwner } from "a2a-legate/store";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { artifactEvent } from "../../src/engine/artifact-writer.js";
import { readLog } from "../../src/engine/read-log.js";
import { foldTask, statusChange } from "../../src/engine/task-log.js";
import { databaseOf } from "../../src/store/assemble.js";
import type { NewEvent, Store } from "../../src/store/contract.js";
import { eventKey } from "../../src/store/rows.js";
import { alice, bob, open, start, storeKinds } from "../store/stores.js";
import { startSkill, userMessage } from "../support/agent.js";

async function startTask(store: Store) {
  const ids = { id: crypto.randomUUID(), contextId: "context" };
  const first: NewEvent = {
    kind: "task",
    json: JSON.stringify({ task: { ...ids, status: { state: "TASK_STATE_WORKING" }, history: [userMessage("0")] } }),
  };
  const { change, key } = await start(store, { id: ids.id, event: first });
  const log = [first];
  const chunk = (text: string, append: boolean, kind?: "text") =>
    artifactEvent(ids, { artifact: { artifactId: "a", parts: [{ text }] }, append }, kind);
  const makers = {
    text: (text: string) => [chunk(text, true, "text")],
    part: (text: string) => [chunk(text, true)],
    replace: (text: string) => [chunk(text, false)],
    turn: (text: string) => [
      statusChange(ids, "TASK_STATE_INPUT_REQUIRED", { parts: [{ text }], metadata: { [text]: 1 } }).event,
      { ...statusChange(ids, "TASK_STATE_WORKING").event, input: JSON.stringify(userMessage(text)) },
    ],
  };
  async function write(kinds: (keyof typeof makers)[], by = store) {
    const events = kinds.flatMap((kind, n) => makers[kind](`${log.length + n}`));
    await change({ events }, by);
    log.push(...events);
  }
  return { id: ids.id, key, log, write };
}

describe.each(storeKinds("long logs"))("%s", (_, fresh) => {
  test("every read is the fold of the whole log up to its event, whoever wrote, and stays so", async () => {
    const location = await fresh();
    const [store, replica] = [await open(location), await open(location)];
    const kinds = fc.array(fc.constantFrom("text", "part", "replace", "turn"), { maxLength: 40, size: "max" });
    const steps = fc.array(fc.record({ kinds, back: fc.oneof(fc.constant(0), fc.nat(30)) }), { minLength: 3 });
    await fc.assert(
      fc.asyncProperty(steps, async (steps) => {
        const { id, log, write } = await startTask(store);
        const answers = [];
        for (const { kinds, back } of steps) {
          await write(kinds, replica);
          const seq = Math.max(1, log.length - back);
          answers.push({ seq, task: (await readLog(store.tasks, alice, id, seq)).task(seq) });
        }
        for (const { seq, task } of answers) expect(task).toEqual(foldTask(log.slice(0, seq)));
      }),
      { seed: 11, numRuns: 25 },
    );
  });

  test("a read starts where the last turn ended, whatever was read since, and counts the whole log's size", async () => {
    const store = await open(await fresh());
    const { id, log, write } = await startTask(store);
    await write(new Array(100).fill("turn"));
    for (const _ of [1, 2]) {
      (await readLog(store.tasks, alice, id)).task();
      await write(["text"]);
    }
    const last = await readLog(store.tasks, alice, id, 201);
    expect(last.events.map(({ seq }) => seq)).toEqual([200, 201, 202, 203]);
    expect(last.bytes).toBe(log.map(({ json, input = "" }) => json + input).join("").length);
  });

  test("a remembered task is not found by another owner, nor once it is erased", async () => {
    const store = await open(await fresh());
    const { id, write } = await startTask(store);
    await write(new Array(100).fill("turn"));
    (await readLog(store.tasks, alice, id)).task();
    await expect(readLog(store.tasks, bob, id)).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
    await eraseOwner(store, alice);
    await expect(readLog(store.tasks, alice, id)).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
  });

  test.each([0, 100])("a log that went back to an earlier state and grew by %i turns is believed", async (turns) => {
    const store = await open(await fresh());
    const { id, key, log, write } = await startTask(store);
    await write(new Array(100).fill("turn"));
    (await readLog(store.tasks, alice, id)).task();
    const goBack = [
      `DELETE FROM legate_events WHERE key > ${eventKey("@key", 51)}`,
      "UPDATE legate_tasks SET seq = 51 WHERE key = @key",
    ];
    await databaseOf(store).write(goBack, { key });
    log.length = 51;
    await write(new Array(turns).fill("turn"));
    expect((await readLog(store.tasks, alice, id)).task()).toEqual(foldTask(log));
  });
});

test("a handler that changes its snapshot of a long task changes no later answer", async () => {
  const { alice } = await startSkill({
    async run(task) {
      const [last, ...others] = (await task.snapshot({ historyLength: 1 })).history!;
      last!.parts.length = 0;
      return task.needInput(`${others.length} more`);
    },
  });
  let task = await alice.send("0");
  for (let turn = 1; turn < 30; turn++) task = await alice.send(`${turn}`, { taskId: task.id });
  const said = Array.from({ length: 30 }, (_, turn) => [`${turn}`, "0 more"]).flat();
  expect(task.history.map(({ parts }: any) => parts[0]?.text)).toEqual(said);
});
