// Three agents in a chain, on the local issuer: the caller asks `top`, which asks `middle`, which asks `leaf`.

import { setTimeout as sleep } from "node:timers/promises";
import {
  type Agent,
  bearer,
  connect,
  localExchange,
  localIssuer,
  mintLocalToken,
  peer,
  type Skill,
  sqlite,
} from "a2a-legate";
import { authorizationRequestOf, authorize, issueGrant, localGrantSigner } from "a2a-legate/delegation";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { artifactText, rawCaller, startAgent, startSkill } from "../support/agent.js";
import { gate } from "../support/gate.js";
import { tempDir } from "../support/temp.js";

const dataDir = tempDir();
const signer = await localGrantSigner(dataDir);
const tokenFor = (audience: string, options: object = {}) =>
  mintLocalToken({ dataDir, audience, subject: "alice", ...options });
const calling = (url: string, actor: string, audience: string) =>
  peer(url, { auth: localExchange({ actor, audience, dataDir }) });

function startLocal(name: string, skill?: Omit<Skill<any>, "description">, more: Partial<Agent> = {}, port = 0) {
  const skills = skill && { skills: { work: { description: name, ...skill } } };
  const definition = {
    name,
    auth: localIssuer({ audience: name }),
    store: sqlite(`${tempDir()}/tasks.db`),
    grants: { issuers: [signer.issuer] },
  };
  return startAgent({ ...definition, ...skills, ...more }, { dataDir, port, limits: { leaseMs: 500 } });
}

function relay(url: string, actor: string, audience: string): Omit<Skill<any>, "description"> {
  const next = calling(url, actor, audience);
  return {
    calls: [next],
    resumable: true,
    run: async (task) => `${actor}: ${(await task.call("ask", next, task.input.text)).text}`,
  };
}

async function startChain(leafSkill?: Omit<Skill<any>, "description">) {
  const leaf = await startLocal("leaf", leafSkill);
  const middle = await startLocal("middle", relay(leaf.url, "middle", "leaf"));
  const top = await startLocal("top", relay(middle.url, "top", "middle"));
  const token = await tokenFor("top");
  const atLeaf = rawCaller(leaf.url, await tokenFor("leaf", { act: { sub: "middle" } }));
  const leafTasks = async () => (await atLeaf.call("ListTasks", {})).tasks;
  return {
    leaf,
    top,
    atLeaf,
    leafTasks,
    alice: rawCaller(top.url, token),
    client: await connect(top.url, { auth: bearer(token) }),
  };
}

const finished = (alice: ReturnType<typeof rawCaller>, id: string) =>
  expect.poll(async () => artifactText(await alice.get(id)));

describe("along a chain", () => {
  test("each hop gets a token for its own audience, with the actors so far", async () => {
    const { alice } = await startChain({
      run: ({ caller }) => JSON.stringify([caller.subject, caller.client, caller.claims.aud, caller.claims.act]),
    });
    expect(artifactText(await alice.send("who"))).toBe(
      'top: middle: ["alice","middle","leaf",{"sub":"middle","act":{"sub":"top"}}]',
    );
  });

  test("a question goes up, and its answer reaches the same child", async () => {
    const { alice, leafTasks } = await startChain();
    const asked = await alice.send("ask");
    expect(asked.status).toMatchObject({
      state: "TASK_STATE_INPUT_REQUIRED",
      message: { parts: [{ text: "What should the artifact say?" }] },
    });
    expect(artifactText(await alice.send("blue", { taskId: asked.id }))).toBe("top: middle: blue");
    expect(await leafTasks()).toHaveLength(1);
  });

  test.each(["wait 60000", "ask"])('a cancel reaches the last child of "%s"', async (script) => {
    const { alice, leafTasks } = await startChain();
    const { id } = await (script === "ask" ? alice.send(script) : alice.start(script));
    await expect.poll(leafTasks).toHaveLength(1);
    await alice.call("CancelTask", { id });
    await expect.poll(async () => (await leafTasks())[0].status.state).toBe("TASK_STATE_CANCELED");
  });

  test("a child's failure fails the parent without its details", async () => {
    const { status } = await (await startChain()).alice.send("throw");
    expect(status).toMatchObject({
      state: "TASK_STATE_FAILED",
      message: { parts: [{ text: expect.stringMatching(/^The agent failed/) }] },
    });
  });

  test.each(["through the chain", "at the last agent"])(
    "an approval that is given %s lets every task go on",
    async (where) => {
      const { alice, client, atLeaf, leaf } = await startChain();
      const task = await alice.send("deploy 1");
      const request: any = authorizationRequestOf(task);
      expect(request).toMatchObject({ agent: leaf.url, presenter: "middle", object: "1" });
      const grant = await issueGrant(signer, { ...request, approver: "on-call", audience: request.agent });
      if (where === "through the chain") await authorize(client, task, { grant });
      else await atLeaf.call("AuthorizeTask", { id: request.taskId, requestId: request.id, grant });
      await finished(alice, task.id).toBe("top: middle: deployed 1");
    },
  );

  test("a credential goes down encrypted, and only to the agent that the caller names", async () => {
    const need = { name: "tracker", origin: "https://tracker.invalid" };
    const { alice, client, leaf, top } = await startChain({
      run: (task) => task.credential(need)?.toUpperCase() ?? task.needCredential(need),
    });
    const task = await alice.send("go");
    const request = authorizationRequestOf(task)!;
    await expect(
      alice.call("AuthorizeTask", { id: task.id, requestId: request.id, credential: "secret" }),
    ).rejects.toThrow("encryptedCredential");
    await expect(authorize(client, task, { credential: "secret" })).rejects.toThrow("askedBy");

    const impostor = await startLocal("impostor", { run: (task) => task.needCredential(need) });
    const { key }: any = authorizationRequestOf(await rawCaller(impostor.url, await tokenFor("impostor")).send("go"));
    const swapped = JSON.parse(JSON.stringify(task).replaceAll((request as any).key, key));
    await expect(authorize(client, swapped, { credential: "secret", askedBy: leaf.url })).rejects.toMatchObject({
      code: "UNTRUSTED_PEER",
    });
    await expect(authorize(client, task, { credential: "secret", askedBy: top.url })).rejects.toMatchObject({
      code: "UNTRUSTED_PEER",
    });

    await authorize(client, task, { credential: "secret", askedBy: leaf.url });
    await finished(alice, task.id).toBe("top: middle: SECRET");
  });
});

test("when one child pauses the parent, the others go on, and none is started twice", async () => {
  const release = gate();
  const started: string[] = [];
  const leaf = await startLocal("leaf", {
    run(task) {
      if (task.turn > 1) return task.input.text;
      started.push(task.input.text);
      return task.input.text === "slow" ? release.opened.then(() => "slow") : task.needInput(`${task.input.text}?`);
    },
  });
  const next = calling(leaf.url, "top", "leaf");
  const top = await startLocal("top", {
    calls: [next],
    run: async (task) =>
      (await Promise.all(["slow", "a", "b"].map((text) => task.call(text, next, text)))).map(({ text }) => text).join(),
  });
  const alice = rawCaller(top.url, await tokenFor("top"));
  let task = await alice.send("go");
  release.open();
  for (const _ of "ab")
    task = await alice.send(task.status.message.parts[0].text[0].toUpperCase(), { taskId: task.id });
  expect([artifactText(task), started.sort()]).toEqual(["slow,A,B", ["a", "b", "slow"]]);
});

test("while a child waits for an approval, the caller cannot swap the data that the parent gave it", async () => {
  const leaf = await startLocal("leaf", {
    data: z.object({ build: z.string() }),
    grant: ({ data }) => ({ action: "deploy", object: data.build }),
    run: () => "deployed",
  });
  const next = calling(leaf.url, "top", "leaf");
  const top = await startLocal("top", {
    calls: [next],
    run: async (task) => (await task.call("ship", next, { data: { build: "reviewed" } })).text,
  });
  const alice = rawCaller(top.url, await tokenFor("top"));
  const { id } = await alice.send("go");
  const task = await alice.send([{ data: { build: "unreviewed" } }], { taskId: id });
  expect(authorizationRequestOf(task)).toMatchObject({ object: "reviewed" });
  expect(task.status.message.parts.at(-1).text).toContain("The answer was not taken");
});

test("after a restart the turn finds its child again", async () => {
  const release = gate();
  let runs = 0;
  const leaf = await startLocal("leaf", { run: () => void runs++ || release.opened.then(() => "done") });
  const store = sqlite(`${tempDir()}/tasks.db`);
  const first = await startLocal("top", relay(leaf.url, "top", "leaf"), { store });
  const token = await tokenFor("top");
  const { id } = await rawCaller(first.url, token).start("go");
  await expect.poll(() => runs).toBe(1);
  await first.close();
  const second = await startLocal("top", relay(leaf.url, "top", "leaf"), { store });
  release.open();
  await finished(rawCaller(second.url, token), id).toBe("top: done");
  expect(runs).toBe(1);
});

test("a task whose caller's token ran out asks for a fresh one", async () => {
  const next = calling((await startLocal("leaf")).url, "top", "leaf");
  const top = await startLocal("top", {
    calls: [next],
    async run(task) {
      await task.step("wait", null, () => sleep((task.caller.expiresAt as number) - Date.now() + 5));
      return (await task.call("echo", next, "hello")).text;
    },
  });
  const task = await rawCaller(top.url, await tokenFor("top", { lifetimeMs: -1000 })).send("go");
  expect(authorizationRequestOf(task)?.type).toBe("token");
  const fresh = await tokenFor("top");
  await authorize(await connect(top.url, { auth: bearer(fresh) }), task);
  await finished(rawCaller(top.url, fresh), task.id).toBe("hello");
});

test.each(["cancel", "decline"])("a %s with a fresh token reaches a child after the old one ran out", async (way) => {
  const { top, alice, leafTasks } = await startChain();
  const { id } = await rawCaller(top.url, await tokenFor("top", { lifetimeMs: 60_000 })).send("deploy 1");
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 120_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const request = async () => authorizationRequestOf(await alice.get(id));
  await expect.poll(async () => (await request())?.type).toBe("token");
  await (way === "cancel"
    ? alice.call("CancelTask", { id })
    : alice.call("AuthorizeTask", { id, requestId: (await request())!.id, decline: true }));
  await expect.poll(async () => (await leafTasks())[0].status.state).toBe("TASK_STATE_CANCELED");
});

test("an approval that is declined at the last agent rejects every task", async () => {
  const { alice, atLeaf } = await startChain();
  const task = await alice.send("deploy 1");
  const { taskId, id } = authorizationRequestOf(task)!;
  await atLeaf.call("AuthorizeTask", { id: taskId, requestId: id, decline: true });
  await expect.poll(() => alice.state(task.id)).toBe("TASK_STATE_REJECTED");
});

test("a grant is narrowed on its way, and the last agent sees who approved and who passed it on", async () => {
  const need = { action: "deploy", object: "1" };
  const parked = await startLocal("parked");
  await parked.close();
  const leaf = await startLocal(
    "leaf",
    { grant: () => need, run: ({ grant }) => `${grant?.approver} through ${grant?.actors}` },
    { grants: { issuers: [signer.issuer], delegates: [parked.url] } },
  );
  const next = calling(leaf.url, "top", "leaf");
  const skill: Omit<Skill<any>, "description"> = {
    calls: [next],
    grant: () => need,
    run: async (task) => (await task.call("ship", next, "go", { grant: task.grant })).text,
  };
  const listed = await startLocal("top", skill, {}, parked.server.port);
  const unlisted = await startLocal("top", skill);
  const attempt = async (url: string, audience: string[]) => {
    const grant = await issueGrant(signer, {
      approver: "on-call",
      presenter: "alice",
      audience,
      action: ["deploy", "delete"],
      object: "1",
    });
    return rawCaller(url, await tokenFor("top"), { "a2a-grant": grant }).send("go");
  };
  expect(artifactText(await attempt(listed.url, [listed.url, leaf.url]))).toBe("on-call through top,alice");
  expect((await attempt(listed.url, [listed.url])).status.state).toBe("TASK_STATE_FAILED");
  expect((await attempt(unlisted.url, [unlisted.url, leaf.url])).status.state).toBe("TASK_STATE_FAILED");
});

test("the client refuses to send on the token that the current request came with", async () => {
  const leaf = await startAgent();
  const top = await startSkill(
    {
      run: async (task) =>
        (await connect(leaf.url, { auth: bearer(task.input.text) })).send("sent").then(
          ({ text }) => text,
          (error) => error.message,
        ),
    },
    { issuer: leaf.issuer },
  );
  expect(artifactText(await top.alice.send(top.token))).toContain("never sent on");
  expect(artifactText(await top.alice.send(leaf.token))).toBe("sent");
});
