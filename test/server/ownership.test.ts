import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { artifactText, type RawCaller, startAgent, startSkill, userMessage } from "../support/agent.js";

const { alice, as } = await startAgent();

const attempts = (id: string): [string, object][] => [
  ["GetTask", { id }],
  ["CancelTask", { id }],
  ["SubscribeToTask", { id }],
  ["SendMessage", { message: userMessage("hi", { taskId: id }) }],
  ["SendStreamingMessage", { message: userMessage("hi", { taskId: id }) }],
  ["SendMessage", { message: userMessage("hi", { referenceTaskIds: [id] }) }],
];

async function answersFor(caller: RawCaller, id: string) {
  const responses = await Promise.all(attempts(id).map(([method, params]) => caller.post(method, params)));
  return Promise.all(
    responses.map(async (response) => `${response.status} ${(await response.text()).replaceAll(id, "ID")}`),
  );
}

describe.each([
  ["another subject", { sub: "bob" }],
  ["another tenant", { tenant: "other" }],
  ["another client of the same person", { client_id: "other-app" }],
  ["an actor for the same person", { act: { sub: "agent" } }],
])("%s", (_, claims) => {
  test.each(["wait 60000", "ask", "hi"])('gets for the task "%s" what it gets for a missing one', async (script) => {
    const task = await (script.startsWith("wait") ? alice.start(script) : alice.send(script));
    const other = await as(claims);
    const answers = await answersFor(other, task.id);
    expect(answers).toEqual(await answersFor(other, randomUUID()));
    for (const answer of answers) expect(answer).toMatch(/^200 .*"code":-32001/);
    expect(await alice.state(task.id)).toBe(task.status.state);
  });

  test("learns nothing from the context's id", async () => {
    const { contextId } = await alice.send("a secret");
    const other = await as(claims);
    expect(await other.call("ListTasks", { contextId })).toMatchObject({ tasks: [], totalSize: 0 });
    expect(artifactText(await other.send("recall", { contextId }))).toBe("");
    expect(artifactText(await alice.send("recall", { contextId }))).toBe("a secret\na secret");
  });
});

test("a request's tenant field does not change who the caller is", async () => {
  const { id } = await (await as({ tenant: "acme" })).send("hi");
  await expect(alice.call("GetTask", { id, tenant: "acme" })).rejects.toMatchObject({ code: -32001 });
});

test("an owner function widens the owner, within one tenant", async () => {
  const { as } = await startAgent({ owner: ({ claims }) => claims.team as string });
  const { id } = await (await as({ team: "ops" })).send("hi");
  expect((await (await as({ sub: "bob", team: "ops" })).get(id)).id).toBe(id);
  for (const claims of [{ team: "ops", tenant: "other" }, { team: "dev" }, { sub: "ops" }]) {
    await expect((await as(claims)).get(id)).rejects.toMatchObject({ code: -32001 });
  }
});

test("a handler can read the caller's own referenced tasks", async () => {
  const { alice } = await startSkill({
    run: async (task) => task.input.text + (await task.references()).map(artifactText),
  });
  const { id } = await alice.send("first");
  expect(artifactText(await alice.send("then ", { referenceTaskIds: [id] }))).toBe("then first");
  await expect(alice.send("many", { referenceTaskIds: Array(101).fill(id) })).rejects.toThrow("limits.referencedTasks");
});

describe("ListTasks", () => {
  test("pages through the caller's tasks, newest first, with each filter", async () => {
    const carol = await as({ sub: "carol" });
    const tasks = await Promise.all(
      Array.from({ length: 23 }, (_, at) => carol.send(at % 5 ? "hi" : "ask", { contextId: `c${at % 2}` })),
    );
    const listed = [];
    let pageToken = "";
    do {
      const page = await carol.call("ListTasks", { pageSize: 5, pageToken });
      expect(page).toMatchObject({ totalSize: 23, pageSize: 5 });
      listed.push(...page.tasks);
      pageToken = page.nextPageToken;
    } while (pageToken);
    expect(listed.map(({ id }) => id).sort()).toEqual(tasks.map(({ id }) => id).sort());
    const times = listed.map(({ status }) => status.timestamp);
    expect(times).toEqual(times.toSorted().reverse());
    expect(listed.filter((task) => "artifacts" in task)).toEqual([]);

    const count = async (filter: object) => (await carol.call("ListTasks", filter)).tasks.length;
    expect(await count({ contextId: "c1" })).toBe(11);
    expect(await count({ contextId: "c0", status: "TASK_STATE_INPUT_REQUIRED" })).toBe(3);
    expect(await count({ statusTimestampAfter: times[3] })).toBe(times.lastIndexOf(times[3]) + 1);
    const full = await carol.call("ListTasks", { includeArtifacts: true, historyLength: 0 });
    expect(full.tasks.map((task: any) => [task.artifacts.length, task.history]).sort()).toEqual([
      ...Array(5).fill([0, undefined]),
      ...Array(18).fill([1, undefined]),
    ]);
  });

  test.each([
    { pageToken: "nonsense" },
    { pageSize: 0 },
    { pageSize: 101 },
    { historyLength: -1 },
    { status: "DONE" },
    { statusTimestampAfter: "today" },
  ])("refuses %j", async (params) => {
    await expect(alice.call("ListTasks", params)).rejects.toMatchObject({
      code: -32602,
      message: expect.stringContaining(Object.keys(params)[0]!),
    });
  });
});
