import { existsSync } from "node:fs";
import { Server, Socket } from "node:net";
import { join } from "node:path";
import { apiKeys, defineAgent, localIssuer, skill, sqlite } from "a2a-legate";
import { testAgent } from "a2a-legate/testing";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { scriptedAgent } from "../../examples/scripted-agent/agent.js";
import { collect, counting } from "../client/support.js";
import { tempDir } from "../support/temp.js";

afterEach(() => void vi.restoreAllMocks());

async function open(definition) {
  const agent = await testAgent(definition);
  onTestFinished(() => agent.close());
  return agent;
}

test("runs the real pipeline with no socket, and leaves the agent's own store alone", async () => {
  const sockets = [vi.spyOn(Socket.prototype, "connect"), vi.spyOn(Server.prototype, "listen")];
  const path = join(tempDir(), "real.db");
  const agent = await open(scriptedAgent({ auth: localIssuer(), store: sqlite(path) }));
  const alice = await agent.as("alice");
  const run = alice.send("chunks 5000");
  expect((await collect(run.text())).join("")).toBe(counting(5000));
  expect(JSON.parse((await run).evidence!.receipt.claims).caller.subject).toBe("alice");
  for (const spy of sockets) expect(spy).not.toHaveBeenCalled();
  expect(existsSync(path)).toBe(false);
});

test("keeps callers apart, and enforces their scopes", async () => {
  const agent = await open(scriptedAgent({ auth: localIssuer(), path: "/team/scripted" }));
  const { taskId } = await (await agent.as("alice")).send("mine");
  expect((await (await agent.as("alice")).getTask(taskId!)).id).toBe(taskId);
  for (const other of ["bob", { subject: "alice", tenant: "acme" }]) {
    await expect((await agent.as(other)).getTask(taskId!)).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
  }
  const reader = await agent.as({ subject: "alice", scopes: ["tasks:read"] });
  await expect(reader.send("x")).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
});

test("a handler sees the caller as the test described it", async () => {
  const who = skill({ description: "Who", run: ({ caller }) => ({ data: [caller.name, caller.claims.team] }) });
  const agent = await open(defineAgent({ name: "Who", description: "Who", auth: localIssuer(), skills: { who } }));
  const caller = await agent.as({ subject: "u1", name: "Ada", claims: { team: "blue" } });
  expect((await caller.send("?")).values).toEqual([["Ada", "blue"]]);
});

test("a client that is no test caller meets the agent's own auth, and so does a skill's", async () => {
  const guarded = skill({ description: "Guarded", auth: apiKeys(), run: () => "in" });
  const agent = await open(defineAgent({ name: "G", description: "G", auth: localIssuer(), skills: { guarded } }));
  await expect((await agent.connect()).send("x")).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  await expect((await agent.as("alice")).send("x")).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
});

test("cancels a running turn, and stops waiting at a signal", async () => {
  const alice = await (await open(scriptedAgent({ auth: localIssuer() }))).as("alice");
  const run = alice.send("wait 60000");
  for await (const event of run.events()) if ("task" in event) await run.cancel();
  await expect(run).rejects.toMatchObject({ code: "TASK_CANCELED" });
  await expect(alice.send("wait 60000", { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({
    name: "TimeoutError",
  });
});

test("takes a card that names a local URL", async () => {
  const skills = { get: skill({ description: "Gets", examples: ["get http://localhost:3000/"], run: () => "got" }) };
  const agent = await open(defineAgent({ name: "G", description: "G", auth: localIssuer(), skills }));
  expect((await (await agent.as("alice")).send("x")).text).toBe("got");
});
