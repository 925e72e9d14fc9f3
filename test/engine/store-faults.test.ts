// A commit can be reported as failed and still have happened. These tests put that fault between the engine and SQLite.

import { join } from "node:path";
import { A2AError, type StoreProvider, sqlite } from "a2a-legate";
import { expect, test } from "vitest";
import { artifactText, startAgent, userMessage } from "../support/agent.js";
import { tempDir } from "../support/temp.js";

async function startFaulty() {
  const faults: { write: "create" | "change"; commits: boolean }[] = [];
  const real = sqlite(join(tempDir(), "tasks.db"));
  const store: StoreProvider = {
    location: real.location,
    async open(options) {
      const opened = await real.open(options);
      for (const write of ["create", "change"] as const) {
        const original = opened.tasks[write].bind(opened.tasks) as any;
        opened.tasks[write] = async (...args: unknown[]) => {
          if (faults[0]?.write !== write) return original(...args);
          if (faults.shift()?.commits) await original(...args);
          throw new A2AError("UNAVAILABLE", "The connection broke");
        };
      }
      return opened;
    },
  };
  return { faults, ...(await startAgent({ store }, { limits: { leaseMs: 250 } })) };
}

test.each([true, false])("a turn's write is stored once (the failed commit happened: %s)", async (commits) => {
  const { alice, faults } = await startFaulty();
  faults.push({ write: "change", commits }, { write: "change", commits });
  const task = await alice.send("chunks 3000");
  expect(task.status.state).toBe("TASK_STATE_COMPLETED");
  expect(artifactText(task)).toBe(Array.from({ length: 3000 }, (_, at) => `${at},`).join(""));
  expect(faults).toEqual([]);
});

test("a blocking caller gets 503 while the store is away, and its retry gets the finished task", async () => {
  const { alice, faults } = await startFaulty();
  faults.push(...Array(4).fill({ write: "change", commits: false }));
  const request = { message: userMessage("hi") };
  expect((await alice.rpc("SendMessage", request)).status).toBe(503);
  expect(artifactText((await alice.call("SendMessage", request)).task)).toBe("hi");
});

test.each(["create", "change"] as const)("a lease that a failed %s did take leaves no task stuck", async (write) => {
  const { alice, faults } = await startFaulty();
  const taskId = write === "change" ? (await alice.send("ask")).id : undefined;
  faults.push({ write, commits: true });
  const request = { message: userMessage("hi", { taskId }) };
  expect((await alice.rpc("SendMessage", request)).status).toBe(503);
  expect((await alice.call("SendMessage", request)).task.status.state).toBe("TASK_STATE_FAILED");
});
