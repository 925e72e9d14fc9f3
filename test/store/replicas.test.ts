// Several servers on one PostgreSQL database, through the real engine.

import { once } from "node:events";
import { type Agent, postgres, type TaskContext } from "a2a-legate";
import { describe, expect, onTestFinished, test } from "vitest";
import { artifactText, startAgent, startScripted, userMessage } from "../support/agent.js";
import { startIssuer } from "../support/issuer.js";
import { freshDatabase, hasPostgres, SECRET, testCluster } from "../support/postgres.js";
import { hasProgram } from "../support/programs.js";
import { throughPooler } from "./pooler.js";

/** Both start at once, on an empty database. */
async function startPair(url: string, definition: Partial<Agent> = {}, limits = {}) {
  const issuer = await startIssuer();
  const start = () => startAgent({ store: postgres(url), ...definition }, { issuer, limits });
  const pair = await Promise.all([start(), start()]);
  onTestFinished(() => Promise.all(pair.map(({ close }) => close())));
  return pair;
}

const only = (run: (task: TaskContext) => unknown, resumable = false) =>
  ({ skills: { test: { description: "Under test", resumable, run } } }) as Partial<Agent>;

function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

const ways: [string, () => Promise<string>][] = [];
if (hasPostgres("replicas")) {
  ways.push(["directly", freshDatabase]);
  if (hasProgram("pgbouncer", "replicas behind a pooler"))
    ways.push(["through PgBouncer", async () => throughPooler(await freshDatabase())]);
}

describe.runIf(ways.length > 0)("replicas", () => {
  describe.each(ways)("%s", (_, fresh) => {
    test("turns that go to A, B and A lose no artifact or message", async () => {
      const run = async (task: TaskContext) => {
        await task.artifact(`turn ${task.turn}`).write(task.input.text);
        return task.turn < 3 ? task.needInput("More?") : undefined;
      };
      const [a, b] = await startPair(await fresh(), only(run));
      const { id: taskId } = await a.alice.send("one,");
      await b.alice.send("two,", { taskId });
      const task = await a.alice.send("three", { taskId });
      expect([task.status.state, artifactText(task)]).toEqual(["TASK_STATE_COMPLETED", "one,two,three"]);
      expect(task.history.filter(({ role }: any) => role === "ROLE_USER")).toHaveLength(3);
      expect(await b.alice.get(taskId)).toEqual(task);
      expect(await b.alice.call("ListTasks", {})).toMatchObject({ totalSize: 1, tasks: [{ id: taskId }] });
      await expect((await b.as({ sub: "bob" })).get(taskId)).rejects.toMatchObject({ code: -32001 });
    });

    test("B streams what A streams, resumes from an event id, and its cancel aborts A's silent handler", async () => {
      const [writing, aborted] = [gate(), gate()];
      const run = async (task: TaskContext) => {
        await writing.opened;
        for (let n = 0; n < 20; n++) await task.artifact(`${n}`).write("x");
        await once(task.signal, "abort");
        aborted.open();
      };
      const [a, b] = await startPair(await fresh(), only(run));
      const onA = await a.alice.stream("SendStreamingMessage", { message: userMessage("go") });
      const { id } = (await onA.next()).task;
      const onB = await b.alice.stream("SubscribeToTask", { id }, { "last-event-id": "1" });
      await onB.next();
      writing.open();
      const seenOnB = [];
      while (seenOnB.filter((event) => event.artifactUpdate).length < 20) seenOnB.push(await onB.next());
      const resumed = await b.alice.stream("SubscribeToTask", { id }, { "last-event-id": seenOnB[9].id });
      await b.alice.call("CancelTask", { id });
      await aborted.opened;
      seenOnB.push(...(await onB.rest()));
      expect(seenOnB.at(-1).statusUpdate.status.state).toBe("TASK_STATE_CANCELED");
      expect(await onA.rest()).toEqual(seenOnB);
      expect((await resumed.rest()).slice(1)).toEqual(seenOnB.slice(10));
    });

    test("a message that reaches both at once runs once", async () => {
      let runs = 0;
      const [a, b] = await startPair(
        await fresh(),
        only(() => `run ${++runs}`),
      );
      const requests = Array.from({ length: 10 }, () => ({ message: userMessage("hi") }));
      const answers = (server: typeof a) =>
        Promise.all(requests.map((request) => server.alice.call("SendMessage", request)));
      const [fromA, fromB] = await Promise.all([answers(a), answers(b)]);
      expect(fromA).toEqual(fromB);
      expect(runs).toBe(10);
    });
  });

  test("in a rolling deploy, a turn that outlasts the drain goes on at the other replica", async () => {
    const started = gate();
    let runs = 0;
    const run = async (task: TaskContext) => {
      if (++runs > 1) return "finished elsewhere";
      started.open();
      await once(task.signal, "abort");
      throw task.signal.reason;
    };
    const [a, b] = await startPair(await freshDatabase(), only(run, true), { leaseMs: 5000 });
    const { id } = await a.alice.start("go");
    await started.opened;
    await a.close();
    await expect.poll(async () => artifactText(await b.alice.get(id))).toBe("finished elsewhere");
  });

  test("a frozen replica's task is failed by another, and the frozen one cannot write when it wakes", async () => {
    const store = await freshDatabase();
    const frozen = await startScripted({ store, env: { LEGATE_SECRET: SECRET } });
    const other = await startAgent({ store: postgres(store) }, { issuer: frozen.issuer, limits: { leaseMs: 1000 } });
    const stream = await frozen.alice.stream("SendStreamingMessage", { message: userMessage("wait 8000") });
    const { id } = (await stream.next()).task;
    frozen.child.kill("SIGSTOP");
    await expect.poll(() => other.alice.state(id)).toBe("TASK_STATE_FAILED");
    const failed = await other.alice.get(id);
    frozen.child.kill("SIGCONT");
    expect((await stream.rest()).at(-1).statusUpdate.status).toEqual(failed.status);
    expect(await frozen.stop()).toMatchObject({ code: 0 });
    expect(await other.alice.get(id)).toEqual(failed);
    await other.close();
  });

  test("while the database is down callers get 503 with Retry-After; then service and the running turn go on", async () => {
    const finish = gate();
    const run = async (task: TaskContext) => {
      await finish.opened;
      return task.input.text;
    };
    const [a, b] = await startPair(await freshDatabase(), only(run));
    const { id } = await a.alice.start("survivor");
    const health = async () =>
      Promise.all(["healthz", "readyz"].map(async (path) => (await fetch(a.url + path)).status));
    const cluster = await testCluster();
    await cluster.halt();
    finish.open();
    for (const [method, params] of [
      ["SendMessage", { message: userMessage("hi") }],
      ["GetTask", { id }],
    ] as const) {
      const { status, headers } = await b.alice.rpc(method, params);
      expect([status, headers.get("retry-after")]).toEqual([503, "1"]);
    }
    await expect.poll(health).toEqual([200, 503]);
    await cluster.start();
    await expect.poll(async () => artifactText(await b.alice.get(id))).toBe("survivor");
    await expect.poll(health).toEqual([200, 200]);
  });
});
