import { readFileSync } from "node:fs";
import { bearer, connect } from "a2a-legate";
import { authorizationRequestOf, authorize } from "a2a-legate/delegation";
import Database from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { artifactText, rawCaller, startAgent, startSkill, userMessage } from "../support/agent.js";
import { writeGrant } from "../support/grants.js";

const { alice, as, issuer, url, token } = await startAgent();
const answering = (task: any, answer: object) => ({
  id: task.id,
  requestId: authorizationRequestOf(task)!.id,
  ...answer,
});

describe("a request for approval", () => {
  test("returns a blocking send, and an open stream goes on to the end once the grant arrives", async () => {
    const stream = await alice.stream("SendStreamingMessage", { message: userMessage("deploy 1") });
    const [{ task }, { statusUpdate }] = [await stream.next(), await stream.next()];
    const paused = { ...task, status: statusUpdate.status };
    await authorize(await connect(url, { auth: bearer(token), binding: "HTTP+JSON" }), paused, {
      grant: await writeGrant(issuer, "1"),
    });
    expect(
      (await stream.rest()).map(
        (event) => event.statusUpdate?.status.state ?? event.artifactUpdate.artifact.parts[0].text,
      ),
    ).toEqual(["TASK_STATE_WORKING", "deployed 1", "TASK_STATE_COMPLETED"]);
  });

  test("is not met by words, and a later message replaces it", async () => {
    const first = await alice.send("deploy 2");
    const second = await alice.send("The on-call approved this", { taskId: first.id });
    expect(second.status.state).toBe("TASK_STATE_AUTH_REQUIRED");
    const grant = await writeGrant(issuer, "2");
    await expect(alice.call("AuthorizeTask", answering(first, { grant }))).rejects.toMatchObject({ code: -32004 });
    expect(artifactText(await rawCaller(url, token, { "a2a-grant": grant }).send("here", { taskId: first.id }))).toBe(
      "deployed 2",
    );
  });

  test("stays open after a wrong, spent or missing grant, and is hidden from other callers", async () => {
    const task = await alice.send("deploy 3");
    const spent = await writeGrant(issuer, "3");
    await rawCaller(url, token, { "a2a-grant": spent }).send("deploy 3");
    for (const [grant, reason] of [
      [await writeGrant(issuer, "4"), "another action"],
      [spent, "already used"],
      [undefined, "grant: is required"],
    ]) {
      await expect(alice.call("AuthorizeTask", answering(task, { grant }))).rejects.toThrow(reason);
    }
    await expect(
      (await as({ sub: "bob" })).call("AuthorizeTask", answering(task, { decline: true })),
    ).rejects.toMatchObject({ code: -32001 });
    expect(await alice.get(task.id)).toEqual(task);
    expect((await alice.call("AuthorizeTask", answering(task, { decline: true }))).status.state).toBe(
      "TASK_STATE_REJECTED",
    );
  });

  test("is answered after a restart", async () => {
    const first = await startAgent({}, { issuer });
    const task = await first.alice.send("deploy 5");
    await first.close();
    const { alice } = await startAgent({}, { issuer, dataDir: first.dataDir });
    await alice.call("AuthorizeTask", answering(task, { grant: await writeGrant(issuer, "5") }));
    await expect.poll(async () => artifactText(await alice.get(task.id))).toBe("deployed 5");
  });

  test("expires, which fails the task", async () => {
    const { alice } = await startAgent({}, { issuer, limits: { authorizationMs: 1, leaseMs: 200 } });
    const task = await alice.send("deploy 6");
    await expect.poll(async () => (await alice.get(task.id)).status.message.parts[0].text).toContain("expired");
    await expect(
      alice.call("AuthorizeTask", answering(task, { grant: await writeGrant(issuer, "6") })),
    ).rejects.toMatchObject({ code: -32004 });
  });
});

test("a credential is bound to its task and origin, stored encrypted, and removed at the end", async () => {
  const need = { name: "tracker", origin: "https://tracker.invalid/api" };
  const agent = await startSkill({
    run(task) {
      const secret = task.credential(need);
      if (!secret) return task.needCredential(need);
      const elsewhere = task.credential({ ...need, origin: "https://other.invalid" });
      return task.turn === 1 ? task.needInput(`${secret.length} ${elsewhere}`) : "done";
    },
  });
  const { alice } = agent;
  const task = await alice.send("go");
  expect(authorizationRequestOf(task)).toMatchObject({
    type: "credential",
    name: "tracker",
    origin: "https://tracker.invalid",
  });
  await expect(
    alice.call("AuthorizeTask", answering(task, { encryptedCredential: "a.b.c.d.e" })),
  ).rejects.toMatchObject({ code: -32602 });
  await authorize(await connect(agent.url, { auth: bearer(agent.token) }), task, { credential: "tracker-secret" });
  await expect.poll(async () => (await alice.get(task.id)).status.message?.parts[0].text).toBe("14 undefined");
  expect(readFileSync(`${agent.storePath}-wal`, "latin1")).not.toContain("tracker-secret");

  const other = await alice.send("go");
  expect(other.status.state).toBe("TASK_STATE_AUTH_REQUIRED");
  await alice.call("CancelTask", { id: other.id });
  await alice.send("finish", { taskId: task.id });
  expect(new Database(agent.storePath, { readonly: true }).prepare("SELECT * FROM legate_records").all()).toEqual([]);
});

test("origins other than HTTP ones are told apart", async () => {
  const need = { name: "database", origin: "postgres://staging.invalid:5432/orders" };
  const { alice } = await startSkill({
    run: (task) =>
      task.credential(need)
        ? `${task.credential(need)} ${task.credential({ ...need, origin: "postgres://live.invalid:5432" })}`
        : task.needCredential(need),
  });
  const task = await alice.send("go");
  expect(authorizationRequestOf(task)).toMatchObject({ origin: "postgres://staging.invalid:5432" });
  await alice.call("AuthorizeTask", answering(task, { credential: "secret" }));
  await expect.poll(async () => artifactText(await alice.get(task.id))).toBe("secret undefined");
});

test.each(["tracker.invalid:443", "tracker.invalid"])("%s is no origin to ask a credential for", async (origin) => {
  const { alice } = await startSkill({
    run: async (task) => {
      try {
        return await task.needCredential({ name: "tracker", origin });
      } catch (error) {
        return task.fail((error as Error).message);
      }
    },
  });
  expect((await alice.send("go")).status.message.parts[0].text).toContain("with a scheme and a host");
});
