import { postgres } from "a2a-legate";
import { describe, expect, onTestFinished, test } from "vitest";
import { startScripted } from "../support/agent.js";
import { gate } from "../support/gate.js";
import { startIssuer } from "../support/issuer.js";
import { freshDatabase, hasPostgres } from "../support/postgres.js";
import { getJson, isSigned, type Post, sendWith, startHook, startPushing, upTo } from "./support.js";

const numbers = (posts: Post[]) => posts.map(({ seq }) => seq);

test("a receiver that answers 503 twice gets everything in order, though the sender is killed in between", async () => {
  const hook = await startHook(({ path }) => (path === "/" ? 503 : 204));
  const args = ["--webhook-allow", hook.origin];
  const first = await startScripted({ args });
  const paused = await sendWith(first.alice, "ask", { url: `${hook.origin}/paused` });
  await sendWith(first.alice, "chunks 5", { url: hook.origin });
  await expect.poll(() => hook.at("/")[0]?.status).toBe(503);
  await first.stop("SIGKILL");

  const before = hook.at("/").length;
  hook.answer = ({ path }) => (path === "/" && hook.at("/").length === before + 1 ? 503 : 204);
  const second = await startScripted({ args, store: first.store, issuer: first.issuer });
  onTestFinished(async () => void (await second.stop()));
  await second.alice.send("yes", { taskId: paused.id });
  const posts = await hook.completed();
  expect(numbers(posts)).toEqual(upTo(posts.length));
  expect(posts.flatMap(({ body }) => body.artifactUpdate?.artifact.parts[0]?.text ?? []).join("")).toBe("0,1,2,3,4,");
  await hook.completed("/paused");
  const jwks = await getJson(`${second.url}.well-known/jwks.json`);
  expect(hook.posts.every((post) => isSigned(post, jwks))).toBe(true);
});

test("closing hangs up on a silent receiver, and hands the webhook on with no failure counted", async () => {
  const hook = await startHook(({ seq }) => (seq === 2 ? gate().opened : 204));
  const push = { allow: [hook.origin], limits: { attempts: 1, claimMs: 600_000, timeoutMs: 600_000 } };
  const first = await startPushing(push);
  await sendWith(first.alice, "chunks 3", { url: hook.origin });
  await expect.poll(() => hook.posts).toHaveLength(2);
  await first.close();
  hook.answer = () => 204;
  await startPushing(push, {}, { dataDir: first.dataDir });
  const { length } = await hook.completed();
  expect(numbers(hook.posts)).toEqual([1, 2, ...upTo(length, 2)]);
});

describe.runIf(hasPostgres("push across replicas"))("on PostgreSQL", () => {
  async function startReplicas(origin: string, limits: object = { claimMs: 600_000 }) {
    const [database, issuer] = [await freshDatabase(), await startIssuer()];
    const start = () => startPushing({ allow: [origin], limits }, { store: postgres(database) }, { issuer });
    return { database, issuer, start };
  }

  test("two replicas deliver each event once and in order, through failures", async () => {
    const hook = await startHook(() => (hook.posts.length % 5 === 0 ? 503 : 204));
    const { start } = await startReplicas(hook.origin);
    const replicas = [await start(), await start()];
    const send = (n) => sendWith(replicas[n % 2]!.alice, "chunks 10", { url: `${hook.origin}/${n}` });
    await Promise.all(upTo(20).map(send));
    const jwks = await getJson(`${replicas[0]!.url}.well-known/jwks.json`);
    for (const n of upTo(20)) {
      const posts = await hook.completed(`/${n}`);
      expect(numbers(posts)).toEqual(upTo(posts.length));
      expect(posts.every((post) => isSigned(post, jwks))).toBe(true);
    }
  });

  test("a deletion on one replica stops the other's delivery", async () => {
    const { opened, open } = gate();
    const hook = await startHook(() => opened);
    const { start } = await startReplicas(hook.origin);
    const a = await start();
    const { id: taskId } = await sendWith(a.alice, "ask", { id: "x", url: hook.origin });
    await a.alice.send("yes", { taskId });
    await expect.poll(() => hook.posts).toHaveLength(1);
    await (await start()).alice.call("DeleteTaskPushNotificationConfig", { taskId, id: "x" });
    open();
    await sendWith(a.alice, "chunks 10", { url: `${hook.origin}/later` });
    await hook.completed("/later");
    expect(hook.at("/")).toHaveLength(1);
  });

  test("a replica that dies in mid-delivery is taken over, and only that event is repeated", async () => {
    const hook = await startHook(({ seq }) => (seq === 3 ? gate().opened : 204));
    const { database: store, issuer, start } = await startReplicas(hook.origin);
    const env = { LEGATE_SECRET: process.env.LEGATE_SECRET! };
    const doomed = await startScripted({ store, issuer, env, args: ["--webhook-allow", hook.origin] });
    await sendWith(doomed.alice, "chunks 5", { url: hook.origin });
    await expect.poll(() => hook.posts).toHaveLength(3);
    await start();
    await doomed.stop("SIGKILL");
    hook.answer = () => 204;
    const { length } = await hook.completed();
    expect(numbers(hook.posts)).toEqual([1, 2, 3, ...upTo(length, 3)]);
  });
});
