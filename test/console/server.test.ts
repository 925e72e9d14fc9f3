import { join } from "node:path";
import { peer, postgres, skill, sqlite } from "a2a-legate";
import { observeCalls } from "a2a-legate/audit";
import { bearer, connect } from "a2a-legate/client";
import { request } from "undici";
import { beforeAll, describe, expect, it } from "vitest";
import { startWatched, times } from "../audit/support.js";
import { runCli, startCli } from "../support/cli.js";
import { freshDatabase, hasPostgres } from "../support/postgres.js";
import { tempDir } from "../support/temp.js";
import { buildPage, startConsole } from "./support.js";

beforeAll(buildPage);

async function statusOf(url: string, headers: Record<string, string> = {}, method = "GET") {
  const { statusCode, body } = await request(url, { method, headers });
  await body.dump();
  return statusCode;
}

it("answers only to its token, its own host and its own origin", async () => {
  const { provider } = await startWatched();
  const [{ url }, earlier] = [await startConsole({ store: provider }), await startConsole({ store: provider })];
  const { origin, port } = new URL(url);
  expect(origin).toMatch(/^http:\/\/127\.0\.0\.1:/);
  for (const path of ["", "main.js", "api/tasks"]) {
    expect(await statusOf(url + path)).toBe(200);
    expect(await statusOf(url + path, { host: `localhost:${port}` })).toBe(200);
    expect(await statusOf(`${origin}/${path}`)).toBe(401);
    expect(await statusOf(origin + new URL(earlier.url).pathname + path)).toBe(401);
    expect(await statusOf(url + path, { host: `127.0.0.1.rebound.test:${port}` })).toBe(403);
    expect(await statusOf(url + path, { origin: new URL(earlier.url).origin })).toBe(403);
  }
  expect(await statusOf(`${url}api/verify`, { origin }, "POST")).toBe(200);
  for (const headers of [{}, { origin: "null" }]) expect(await statusOf(`${url}api/verify`, headers, "POST")).toBe(403);
  for (const path of ["api/retry?all=1", "..%2f..%2fpackage.json", "api/constructor"])
    expect(await statusOf(url + path)).toBe(404);
  expect(await statusOf(`${url}api/audit?since=soon`)).toBe(400);
  const policy = (await fetch(url)).headers.get("content-security-policy");
  expect(policy).toMatch(/^default-src 'none'.*frame-ancestors 'none'/);
  expect(policy).not.toContain("unsafe");
});

it("prints its link from the command line, and opens no store that is not there", async () => {
  const { storePath } = await startWatched();
  const running = startCli(["console", "--store", storePath]);
  const [url] = await running.waitFor(/http:\S+\/(?=\n)/);
  expect(await (await fetch(url)).text()).toContain("<title>Legate</title>");
  expect((await running.stop()).code).toBe(0);
  expect((await runCli(["console", "--store", join(tempDir(), "typo.db")])).code).toBe(2);
});

it("shows a long task by its start and its end", async () => {
  const chatty = skill({ description: "Talks", run: (task) => times(400, (n) => task.progress(`step ${n}`)) });
  const agent = await startWatched({ skills: { chatty } });
  const { id } = await agent.alice.send("x".repeat(100_000));
  const { timeline } = await (await startConsole({ store: agent.provider })).read(`task?id=${id}`);
  expect(timeline).toHaveLength(221);
  expect(timeline[0].text).toHaveLength(2001);
  expect([timeline[200], timeline.at(-1)]).toMatchObject([{ title: "183 more events" }, { title: "completed" }]);
});

it("does not take the record of a task's caller for a call that the task made", async () => {
  const { url, token, provider: store } = await startWatched();
  const { hooks, close } = await observeCalls({ name: "planner", store });
  const { taskId } = await (await connect(url, { ...hooks, auth: bearer(token) })).send("hello");
  await close();
  const { chain, audit } = await (await startConsole({ store })).read(`task?id=${taskId}`);
  expect(audit).toHaveLength(2);
  expect(chain).toMatchObject([{ role: "caller", children: [{ role: "agent", children: [] }] }]);
});

describe.each([
  ["SQLite", true, async () => sqlite(join(tempDir(), "tasks.db"))],
  ["PostgreSQL", hasPostgres("the console"), async () => postgres(await freshDatabase())],
])("on %s", (_, available, newStore) => {
  it.skipIf(!available)("pages through tasks and records, and adds up the traffic", async () => {
    const store = await newStore();
    const agent = await startWatched({ store });
    await Promise.all(Array.from({ length: 60 }, (_, n) => agent.alice.send(n < 3 ? "ask" : "hello")));
    await agent.alice.rpc("GetTask", { id: "gone" });
    await agent.close();
    const { read } = await startConsole({ store });
    for (const [name, total] of [
      ["tasks", 60],
      ["audit", 61],
    ] as const) {
      const first = await read(name);
      const second = await read(`${name}?from=${first.next}`);
      expect(new Set([...first.items, ...second.items].map(({ id, key }) => id ?? key)).size).toBe(total);
      expect([first.items.length + second.items.length, second.next]).toEqual([total, undefined]);
    }
    expect((await read("tasks?state=input-required")).items).toHaveLength(3);
    expect((await read("audit?outcome=refused&caller=alice")).items).toMatchObject([{ record: { task_id: "gone" } }]);
    expect(await read("overview?minutes=1440")).toMatchObject({
      whole: { requests: { ok: 60, TASK_NOT_FOUND: 1 }, states: { completed: 57, "input-required": 3 } },
      open: { "input-required": 3 },
    });
    await expect.poll(() => read("verification")).toMatchObject({ verdict: { ok: true, records: 61 } });
  });

  it.skipIf(!available)("follows a delegation from the person, through this store's tasks, to a peer's", async () => {
    const store = await newStore();
    const relayTo = ({ url, token }: { url: string; token: string }) => {
      const next = peer(url, { auth: bearer(token) });
      return {
        relay: skill({
          description: "Relays",
          calls: [next],
          run: async (task) => (await task.call("next", next, "hi")).text,
        }),
      };
    };
    const far = await startWatched();
    const middle = await startWatched({ name: "Middle", store, skills: relayTo(far) });
    const front = await startWatched({ name: "Front", store, skills: relayTo(middle) });
    const { id } = await (await front.as({ sub: "carol", act: { sub: "planner" } })).send("go");
    const [[middleTask], [farTask]] = [
      (await middle.alice.call("ListTasks", {})).tasks,
      (await far.alice.call("ListTasks", {})).tasks,
    ];
    await Promise.all([front.close(), middle.close()]);

    const { chain } = await (await startConsole({ store })).read(`task?id=${id}`);
    const flat = [];
    for (let [node] = chain; node; [node] = node.children) flat.push(node);
    expect(flat).toMatchObject([
      { role: "principal", name: "carol" },
      { role: "caller", name: "planner" },
      { role: "agent", name: "Front" },
      { role: "peer", name: middle.url, note: "for carol", taskId: middleTask.id, outcome: "ok" },
      { role: "peer", name: far.url, note: expect.stringContaining(farTask.id) },
    ]);
  });
});
