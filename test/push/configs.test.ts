import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startAgent, userMessage } from "../support/agent.js";
import { getJson, sendWith, startHook, startPushing } from "./support.js";

const [CREATE, GET, LIST, DELETE] = [
  "CreateTaskPushNotificationConfig",
  "GetTaskPushNotificationConfig",
  "ListTaskPushNotificationConfigs",
  "DeleteTaskPushNotificationConfig",
];

async function setUp(options = {}) {
  const hook = await startHook();
  const agent = await startPushing({ allow: [hook.origin], ...options });
  return { ...agent, hook, url: hook.origin, agentUrl: agent.url, taskId: (await agent.alice.send("ask")).id };
}

test("with no allow-list the card declares no push, and every way in is refused", async () => {
  const { url, alice } = await startAgent({ push: { allow: [] } });
  const { origin } = await startHook();
  const card = await getJson(`${url}.well-known/agent-card.json`);
  expect(card.capabilities.pushNotifications).toBeFalsy();
  expect(JSON.stringify(card)).not.toContain("webhook-signature");
  const { id: taskId } = await alice.send("ask");
  for (const method of [CREATE, GET, LIST, DELETE]) {
    await expect(alice.call(method, { taskId, id: "a", url: origin })).rejects.toMatchObject({ code: -32003 });
  }
  await expect(sendWith(alice, "hi", { url: origin })).rejects.toMatchObject({ code: -32003 });
});

test.each([
  [{ allow: ["*"] }, "dangerouslyAllowAnyPublicHost"],
  [{ tenants: { acme: ["*"] } }, "dangerouslyAllowAnyPublicHost"],
  [{ allow: "https://hooks.example" }, "list of strings"],
  [{ allow: ["hooks.example"] }, "origin with no path"],
  [{ allow: ["https://hooks.example"], proxy: "proxy:3128" }, "http or https URL"],
  [{ allow: ["https://hooks.example"], limits: { attempts: 0 } }, "push.limits.attempts"],
  [{ allowed: ["https://hooks.example"] }, "push.allowed"],
])("the option %j stops the start", async (push, reason) => {
  await expect(startAgent({ push } as any)).rejects.toThrow(reason);
});

test("configs are created, replaced, listed in pages and deleted", async () => {
  const { alice, url, taskId } = await setUp();
  const first = await alice.call(CREATE, { taskId, url });
  await alice.call(CREATE, { taskId, id: "b", url: `${url}/old` });
  const second = await alice.call(CREATE, { taskId, id: "b", url: `${url}/new` });
  expect(first).toEqual({ id: expect.any(String), taskId, url });
  expect(await alice.call(GET, { taskId, id: "b" })).toEqual({ id: "b", taskId, url: `${url}/new` });

  const page = await alice.call(LIST, { taskId, pageSize: 1 });
  expect(page.configs).toEqual([first]);
  const { nextPageToken: pageToken } = page;
  expect(await alice.call(LIST, { taskId, pageSize: 1, pageToken })).toEqual({ configs: [second], nextPageToken: "" });
  await expect(alice.call(LIST, { taskId, pageToken: "made up" })).rejects.toMatchObject({ code: -32602 });

  for (const _ of [1, 2]) await alice.call(DELETE, { taskId, id: "b" });
  await expect(alice.call(GET, { taskId, id: "b" })).rejects.toMatchObject({ code: -32001 });
  expect((await alice.call(LIST, { taskId })).configs).toEqual([first]);
});

test("another caller gets the answer for a missing task, and changes nothing", async () => {
  const { alice, as, url, taskId } = await setUp();
  const config = await alice.call(CREATE, { taskId, id: "a", url });
  const bob = await as({ sub: "bob" });
  const missing = crypto.randomUUID();
  for (const method of [CREATE, GET, LIST, DELETE]) {
    const answers = [taskId, missing].map((id) => bob.rpc(method, { taskId: id, id: "a", url: `${url}/bob` }));
    const [foreign, absent] = (await Promise.all(answers)).map(({ error }) => error);
    expect(foreign.code).toBe(-32001);
    expect(JSON.stringify(foreign).replaceAll(taskId, missing)).toBe(JSON.stringify(absent));
  }
  await expect(sendWith(bob, "mine", { url }, { taskId })).rejects.toMatchObject({ code: -32001 });
  expect((await alice.call(LIST, { taskId })).configs).toEqual([config]);
});

test("credentials are never echoed in full, nor stored in the clear", async () => {
  const { alice, hook, url, taskId, dataDir } = await setUp();
  const authentication = { scheme: "Bearer", credentials: "hunter2-credential-that-is-long" };
  const config = { taskId, id: "a", url: `${url}/?key=hunter2`, token: "hunter2", authentication };
  const shown = { ...config, token: "••••", authentication: { scheme: "Bearer", credentials: "••••long" } };
  expect(await alice.call(CREATE, config)).toEqual(shown);
  expect(await alice.call(GET, { taskId, id: "a" })).toEqual(shown);
  expect((await alice.call(LIST, { taskId })).configs).toEqual([shown]);
  await expect(alice.call(CREATE, shown)).rejects.toThrow("masked");

  await sendWith(alice, "yes", config, { taskId });
  await hook.completed("/?key=hunter2");
  const files = readdirSync(dataDir, { withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map(({ name }) => readFileSync(join(dataDir, name), "latin1")).join();
  expect(stored).toContain(taskId);
  expect(stored).not.toContain("hunter2");
});

test("a config that could never be delivered is refused, naming the field", async () => {
  const { alice, url, taskId } = await setUp();
  for (const [fields, field] of [
    [{ token: "a\r\nx-injected: 1" }, "token"],
    [{ token: "naïve" }, "token"],
    [{ token: "padded " }, "token"],
    [{ token: "x".repeat(9000) }, "token"],
    [{ authentication: { scheme: "Bearer x" } }, "authentication.scheme"],
    [{ authentication: { scheme: "Bearer", credentials: "a\nb" } }, "authentication.credentials"],
    [{ url: `${url}/${"x".repeat(3000)}` }, "url"],
    [{ url: "not a URL" }, "url"],
  ] as const) {
    await expect(alice.call(CREATE, { taskId, url, ...fields })).rejects.toThrow(`${field}: `);
  }
});

test("a URL that is not allowed is refused inline and through Create, nothing is sent, and an alert is raised", async () => {
  const { alice, hook, url, taskId, alerts } = await setUp();
  const other = await startHook();
  const refused = { url: `${other.origin}/?key=secret` };
  await expect(alice.call(CREATE, { taskId, ...refused })).rejects.toMatchObject({ code: -32602 });
  await expect(sendWith(alice, "hi", refused)).rejects.toThrow("configuration.taskPushNotificationConfig.url");
  await expect(sendWith(alice, "yes", refused, { taskId })).rejects.toMatchObject({ code: -32602 });
  expect((await alice.call("ListTasks", {})).totalSize).toBe(1);

  await sendWith(alice, "yes", { url }, { taskId });
  await hook.completed();
  expect(other.posts).toEqual([]);
  await expect.poll(() => alerts).toMatchObject([{ type: "blocked_webhook" }]);
  expect(JSON.stringify(alerts)).not.toContain("secret");
});

test("a tenant's list is its own, and comes from the credential", async () => {
  const own = await startHook();
  const { as, hook, url } = await setUp({ tenants: { acme: [own.origin] } });
  const acme = await as({ tenant: "acme" });
  await sendWith(acme, "hi", { url: own.origin });
  await sendWith(acme, "hi", { url });
  await Promise.all([own.completed(), hook.completed()]);
  for (const tenant of ["globex", "constructor", undefined]) {
    const sent = sendWith(await as({ tenant }), "hi", { url: own.origin, tenant: "acme" });
    await expect(sent).rejects.toMatchObject({ code: -32602 });
  }
});

test("the cap on a task's configs holds under a race and inside messages", async () => {
  const { alice, url, taskId } = await setUp({ limits: { configsPerTask: 3 } });
  const answers = await Promise.all(Array.from({ length: 8 }, () => alice.rpc(CREATE, { taskId, url })));
  const made = answers.filter(({ result }) => result);
  expect(made).toHaveLength(3);
  await expect(sendWith(alice, "yes", { url }, { taskId })).rejects.toThrow("3 push notification configs");
  await sendWith(alice, "yes", { url, id: made[0].result.id }, { taskId });
});

test("a config that is sent with every turn is one webhook", async () => {
  const { alice, hook, url } = await setUp();
  const { id: taskId } = await sendWith(alice, "ask", { url });
  await sendWith(alice, "yes", { url }, { taskId });
  await hook.completed();
  expect((await alice.call(LIST, { taskId })).configs).toEqual([{ id: taskId, taskId, url }]);
  await alice.call(DELETE, { taskId, id: taskId });
  expect((await alice.call(LIST, { taskId })).configs).toEqual([]);
});

test("a full backlog stops its owner's new webhooks, and nothing else", async () => {
  const { alice, as, hook, url } = await setUp({ limits: { backlogPerOwner: 2, attempts: 1e6 } });
  hook.answer = () => 503;
  const attempt = async () => {
    const configuration = { taskPushNotificationConfig: { url } };
    return (await alice.rpc("SendMessage", { message: userMessage("hi"), configuration })).status;
  };
  await expect.poll(attempt, { interval: 200 }).toBe(429);
  await alice.send("no webhook");
  await sendWith(await as({ sub: "bob" }), "hi", { url });
  hook.answer = () => 204;
  await expect.poll(attempt, { interval: 200 }).toBe(200);
});
