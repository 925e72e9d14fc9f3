import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { defaultLog } from "../../src/audit/log.js";
import { dialDirectly } from "../../src/net/dial.js";
import { sqlite } from "../../src/store/providers.js";
import { userMessage } from "../support/agent.js";
import { runCli } from "../support/cli.js";
import { gate } from "../support/gate.js";
import { getJson, isSigned, sendWith, startHook, startPushing, stateIn, upTo } from "./support.js";

async function inStore(path, read) {
  const store = await sqlite(path).open({ log: defaultLog(), existing: true });
  return read(store).finally(() => store.close());
}

const givenUp = (path) => inStore(path, (store) => store.webhooks.givenUp({ limit: 10 }));

test("a webhook gets what a stream gets, with its credentials and a signature by the published key", async () => {
  const hook = await startHook();
  const { alice, url } = await startPushing({ allow: [hook.origin] });
  const config = { url: `${hook.origin}/a?b=c`, token: "t0", authentication: { scheme: "Basic", credentials: "c0" } };
  const configuration = { taskPushNotificationConfig: config };
  const stream = await alice.stream("SendStreamingMessage", { message: userMessage("chunks 20"), configuration });
  const events = (await stream.rest()).map(({ id: _, ...event }) => event);
  const posts = await hook.completed("/a?b=c");
  expect(posts.map(({ body }) => body)).toEqual(events);

  const { capabilities } = await getJson(`${url}.well-known/agent-card.json`);
  const { params } = capabilities.extensions.find(({ uri }) => uri === "urn:a2a-legate:webhook-signature:v1");
  const jwks = await getJson(params.jwksUrl);
  const audience = createHash("sha256").update(config.url).digest("hex").slice(0, 32);
  for (const [index, post] of posts.entries()) {
    expect(post.headers).toMatchObject({
      authorization: "Basic c0",
      "x-a2a-notification-token": "t0",
      "a2a-notification-token": "t0",
      "content-type": "application/a2a+json",
      "webhook-id": expect.stringMatching(`^msg_${audience}_[0-9a-f]{32}_${index + 1}$`),
    });
    expect(isSigned(post, jwks)).toBe(true);
    expect(isSigned({ ...post, raw: Buffer.from(`${post.raw} `) }, jwks)).toBe(false);
  }
});

test("a config that is created later gets only later events", async () => {
  const hook = await startHook();
  const { alice } = await startPushing({ allow: [hook.origin] });
  const { id: taskId } = await alice.send("ask");
  await alice.call("CreateTaskPushNotificationConfig", { taskId, url: hook.origin });
  await alice.send("yes", { taskId });
  const posts = await hook.completed();
  expect(posts[0]!.body).toHaveProperty("statusUpdate");
  expect(posts.map(({ body }) => stateIn(body))).not.toContain("TASK_STATE_INPUT_REQUIRED");
  expect(posts[0]!.headers).not.toHaveProperty("authorization");
});

test("a reply to a message with a config is a task that the caller and the webhook both see", async () => {
  const hook = await startHook();
  const { alice } = await startPushing({ allow: [hook.origin] });
  const task = await sendWith(alice, "reply", { url: hook.origin });
  expect((await hook.completed()).at(-1)!.body.statusUpdate).toMatchObject({ taskId: task.id, status: task.status });
});

test("each kind of failure repeats the same event under the same id, and no redirect is followed", async () => {
  const elsewhere = await startHook();
  const failures = [
    () => 503,
    () => 401,
    (response) => response.setHeader("location", elsewhere.origin) && 307,
    (response) => response.destroy() && 500,
  ];
  const hook = await startHook(({ seq }, response) => (seq === 2 && failures.shift()?.(response)) || 204);
  const { alice, storePath, close } = await startPushing({ allow: [hook.origin, elsewhere.origin] });
  const task = await sendWith(alice, "chunks 3", { url: `${hook.origin}/?key=secret` });
  const taken = await hook.completed("/?key=secret");
  expect(hook.posts.map(({ seq }) => seq)).toEqual([1, 2, 2, 2, 2, ...upTo(taken.length, 2)]);
  expect(new Set(hook.posts.map(({ headers }) => headers["webhook-id"])).size).toBe(taken.length);
  expect(elsewhere.posts).toEqual([]);

  await close();
  const rows = await inStore(storePath, (store) => store.audit.query({ taskId: task.id, limit: 100 }));
  const records = rows.map(({ json }) => JSON.parse(json)).filter(({ direction }) => direction === "out");
  const failed = records.map(({ outcome }) => outcome).filter((outcome) => outcome !== "ok");
  expect(failed).toEqual(["HTTP_503", "HTTP_401", "HTTP_307", "CONNECTION_FAILED"]);
  expect(records.reduce((sum, { count = 1 }) => sum + count, 0)).toBe(hook.posts.length);
  expect(records[0]).toMatchObject({ method: "PushNotification", outbound_urls: [`${hook.origin}/`] });
});

test("a receiver that never answers is timed out, and one that never ends its answer is believed", async () => {
  const hook = await startHook((_, response) => {
    if (hook.posts.length > 1) response.writeHead(200).write(Buffer.alloc(100_000));
    return gate().opened;
  });
  const { alice } = await startPushing({ allow: [hook.origin], limits: { timeoutMs: 500 } });
  await sendWith(alice, "hi", { url: hook.origin });
  await expect.poll(() => hook.posts.map(({ body }) => stateIn(body))).toContain("TASK_STATE_COMPLETED");
});

test("a slow receiver delays no other receiver, nor another caller or path on its own origin", async () => {
  const { opened, open } = gate();
  const slow = await startHook(({ path, headers }) =>
    path === "/slow" && !headers["a2a-notification-token"] ? opened : 204,
  );
  const quick = await startHook();
  const limits = { concurrency: 8, timeoutMs: 600_000 };
  const { alice, as } = await startPushing({ allow: [slow.origin, quick.origin], limits });
  await Promise.all(upTo(30).map(() => sendWith(alice, "hi", { url: `${slow.origin}/slow` })));
  await expect.poll(() => slow.posts.length).toBeGreaterThan(0);
  await sendWith(alice, "hi", { url: quick.origin });
  await sendWith(await as({ sub: "bob" }), "hi", { url: `${slow.origin}/slow`, token: "bob" });
  await sendWith(alice, "hi", { url: slow.origin });
  await Promise.all([quick.completed(), slow.completed(), slow.completed("/slow")]);
  open();
  await expect.poll(() => slow.at("/slow").filter(({ body }) => /COMPLETED/.test(stateIn(body))).length).toBe(31);
});

test("deleting a config stops what is waiting for it", async () => {
  const { opened, open } = gate();
  const hook = await startHook(() => opened);
  const { alice } = await startPushing({ allow: [hook.origin] });
  const { id: taskId } = await sendWith(alice, "chunks 10", { id: "a", url: hook.origin });
  await expect.poll(() => hook.posts).toHaveLength(1);
  await alice.call("DeleteTaskPushNotificationConfig", { taskId, id: "a" });
  open();
  await sendWith(alice, "chunks 10", { url: `${hook.origin}/later` });
  await hook.completed("/later");
  expect(hook.at("/")).toHaveLength(1);
});

test("replacing a config sends the waiting events to the new URL", async () => {
  const hook = await startHook(({ path, seq }) => (path === "/old" && seq > 1 ? 500 : 204));
  const { alice } = await startPushing({ allow: [hook.origin] });
  const { id: taskId } = await sendWith(alice, "chunks 3", { id: "a", url: `${hook.origin}/old` });
  await expect.poll(() => hook.posts.length).toBeGreaterThan(1);
  await alice.call("CreateTaskPushNotificationConfig", { taskId, id: "a", url: hook.origin });
  const posts = await hook.completed();
  expect(posts.map(({ seq }) => seq)).toEqual(upTo(posts.length + 1, 2));
});

test("a name that turns private after registration is never dialled", async () => {
  const hook = await startHook();
  const answers = ["93.184.215.14"];
  let address = "10.0.0.1";
  const dialled: string[] = [];
  const { alice, alerts } = await startPushing({
    allow: ["http://hooks.example"],
    resolve: async () => [answers.shift() ?? address],
    dial: (to, _, signal) => {
      dialled.push(to);
      return dialDirectly("127.0.0.1", hook.port, signal);
    },
    limits: { attempts: 1e6 },
  });
  await sendWith(alice, "hi", { url: "http://hooks.example/" });
  await expect.poll(() => alerts).toMatchObject([{ type: "blocked_webhook", details: { stage: "delivery" } }]);
  expect(dialled).toEqual([]);
  await expect(sendWith(alice, "hi", { url: "http://hooks.example/" })).rejects.toThrow("private address");
  address = "93.184.215.14";
  expect((await hook.completed())[0]!.headers.host).toBe("hooks.example");
});

test("an origin that leaves the allow-list gets nothing more", async () => {
  const [hook, kept] = [await startHook(), await startHook()];
  const before = await startPushing({ allow: [hook.origin] });
  const { id: taskId } = await before.alice.send("ask");
  await before.alice.call("CreateTaskPushNotificationConfig", { taskId, url: hook.origin });
  await before.close();
  const { dataDir, issuer } = before;
  const after = await startPushing({ allow: [kept.origin], limits: { attempts: 1 } }, {}, { dataDir, issuer });
  await after.alice.send("yes", { taskId });
  await expect.poll(() => givenUp(after.storePath)).toMatchObject([{ lastError: expect.stringContaining("refused") }]);
  expect(hook.posts).toEqual([]);
});

test("webhooks that are given up are listed and retried from the command line", async () => {
  const hook = await startHook(({ path }) => (path === "/gone" ? 410 : 500));
  const { alice, storePath } = await startPushing({ allow: [hook.origin], limits: { attempts: 3 } });
  const task = await sendWith(alice, "hi", { url: `${hook.origin}/?key=secret`, token: "secret" });
  await sendWith(alice, "hi", { url: `${hook.origin}/gone` });
  await expect.poll(() => givenUp(storePath)).toHaveLength(2);
  expect([hook.at("/?key=secret").length, hook.at("/gone").length]).toEqual([3, 1]);

  const legate = (...args) => runCli(["webhooks", ...args, "--store", storePath]);
  const { stdout } = await legate("list", "-o", "json");
  const [listed] = JSON.parse(stdout);
  expect(listed).toMatchObject({ taskId: task.id, url: `${hook.origin}/`, failures: 3 });
  expect(stdout).not.toContain("secret");

  hook.answer = () => 204;
  expect(await legate("retry", `${listed.key}`)).toMatchObject({ code: 0, stdout: "1 webhook will be tried again\n" });
  expect((await hook.completed("/?key=secret"))[0]!.seq).toBe(1);
  expect(await givenUp(storePath)).toHaveLength(1);
  expect((await legate("retry", `${listed.key}`)).code).toBe(2);
  expect((await legate("retry", "--all")).code).toBe(0);
  await hook.completed("/gone");
});

test("the claim on a slow receiver is renewed", async () => {
  const hook = await startHook(() => gate().opened);
  const provider = sqlite(":memory:");
  let renewals = 0;
  async function open(options) {
    const store = await provider.open(options);
    const { settle } = store.webhooks;
    store.webhooks.settle = (webhook, settlement) => {
      if (Object.hasOwn(Object(settlement.next), "holdMs")) renewals++;
      return settle(webhook, settlement);
    };
    return store;
  }
  const { alice } = await startPushing(
    { allow: [hook.origin], limits: { claimMs: 300 } },
    { store: { ...provider, open } },
  );
  await sendWith(alice, "hi", { url: hook.origin });
  await expect.poll(() => renewals).toBeGreaterThan(3);
  await hook.close();
});

test("a backlog for a receiver that was down drains once it is back", async () => {
  const hook = await startHook(() => 502);
  const { alice } = await startPushing({ allow: [hook.origin], limits: { attempts: 1e6 } });
  await Promise.all(upTo(50).map(() => sendWith(alice, "hi", { url: hook.origin })));
  await expect.poll(() => hook.posts.length).toBeGreaterThan(100);
  hook.answer = () => 204;
  await expect.poll(() => hook.posts.filter(({ body }) => /COMPLETED/.test(stateIn(body))).length).toBe(50);
});
