import { type Agent, allOf, apiKeys, jwt, type PolicyQuestion } from "a2a-legate";
import { bearer, connect, apiKey as keyCredential } from "a2a-legate/client";
import { describe, expect, test, vi } from "vitest";
import { changeApiKey, createApiKey } from "../../src/identity/api-key-records.js";
import { rawCaller, startAgent, userMessage } from "../support/agent.js";
import { gate } from "../support/gate.js";
import { startIssuer } from "../support/issuer.js";
import { openStore, stopClocks } from "./support.js";

const echo = { description: "Echoes", run: (task: any) => task.input.text };
const cardOf = async (url: string): Promise<any> => (await fetch(`${url}.well-known/agent-card.json`)).json();

test("a 401 leads to the metadata that names the issuer", async () => {
  const { url, issuer } = await startAgent({ path: "team" });
  const response = await fetch(`${url}team/`, { method: "POST" });
  const [, metadata] = /resource_metadata="([^"]+)"/.exec(response.headers.get("www-authenticate")!)!;
  expect([response.status, new URL(metadata!).origin]).toEqual([401, new URL(url).origin]);
  expect(await (await fetch(metadata!)).json()).toMatchObject({
    resource: `${url}team`,
    authorization_servers: [issuer.url],
  });
});

test("a public agent with an internal issuer starts, takes its tokens and does not name it", async () => {
  const { server, issuer, token } = await startAgent({}, { url: "https://agent.example.com" });
  const local = `http://127.0.0.1:${server.port}/`;
  const card = await cardOf(local);
  const metadata = await (await fetch(`${local}.well-known/oauth-protected-resource`)).json();
  expect(card.securitySchemes.oauth).toMatchObject({ httpAuthSecurityScheme: { scheme: "Bearer" } });
  expect(metadata).toMatchObject({ resource: "https://agent.example.com" });
  expect(JSON.stringify([card, metadata])).not.toContain(issuer.url);
  expect((await rawCaller(local, token).rpc("ListTasks", {})).status).toBe(200);
});

test("an unreachable issuer gives 503 with Retry-After, and the card is still served", async () => {
  const issuer = Object.assign(await startIssuer(), { down: true });
  const { alice, url } = await startAgent({}, { issuer });
  const { status, headers } = await alice.rpc("SendMessage", { message: userMessage("hello") });
  expect([status, headers.get("retry-after"), (await cardOf(url)).name]).toEqual([503, "5", "Scripted agent"]);
});

test("a skill can demand a further scheme, which the card declares and our client then shows", async () => {
  const issuer = await startIssuer();
  const oauth = jwt(issuer.options);
  const run = vi.fn(() => "deployed");
  const skills = { echo, deploy: { description: "Deploys", auth: allOf(oauth, apiKeys()), run } };
  const { url, token, alice, storePath } = await startAgent({ auth: oauth, skills }, { issuer });
  const { key } = await createApiKey((await openStore(storePath)).entries, { subject: "ci" });
  const [{ schemes }] = (await cardOf(url)).skills[1].securityRequirements;
  expect(Object.keys(schemes)).toEqual(["oauth", "apiKey"]);

  const tokenOnly = await connect(url, { auth: bearer(token) });
  expect((await tokenOnly.send("hi", { skill: "echo" })).text).toBe("hi");
  await expect(tokenOnly.send("hi", { skill: "deploy" })).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  expect(run).not.toHaveBeenCalled();
  const both = await connect(url, { auth: [keyCredential(key), bearer(token)] });
  const { taskId } = await both.send("hi", { skill: "deploy" });
  expect(await alice.state(taskId!)).toBe("TASK_STATE_COMPLETED");
});

test("the policy sees the caller, operation and skill, and anything but true refuses", async () => {
  const run = vi.fn(() => "done");
  const asked: PolicyQuestion[] = [];
  const policy = async (question: PolicyQuestion): Promise<any> => {
    asked.push(question);
    if (question.caller.subject === "broken") throw new Error("internal detail");
    return question.caller.subject === "alice" || "yes";
  };
  const { alice, as } = await startAgent({ skills: { work: { description: "Works", run } }, policy });
  const bob = await as({ sub: "bob" });
  expect((await bob.rpc("SendMessage", { message: userMessage("hi") })).status).toBe(403);
  expect((await bob.rpc("ListTasks", {})).status).toBe(403);
  await expect((await as({ sub: "broken" })).send("hi")).rejects.not.toThrow(/internal detail/);
  expect(run).not.toHaveBeenCalled();
  await alice.send("hi");
  expect(asked.at(-1)).toMatchObject({ caller: { subject: "alice" }, operation: "SendMessage", skill: "work" });
});

describe("the extended card", () => {
  const skills = { echo, audit: { ...echo, extended: true }, purge: { ...echo, extended: true, scopes: ["admin"] } };
  const ids = (card: any) => card.skills.map(({ id }: any) => id);

  test("needs a credential, shows what its scopes allow, and is never publicly cacheable", async () => {
    const { url, token, alice, as } = await startAgent({ skills });
    expect(ids(await cardOf(url))).toEqual(["echo"]);
    expect(ids(await alice.call("GetExtendedAgentCard", {}))).toEqual(["echo", "audit"]);
    const admin = await as({ scope: "tasks:read admin" });
    expect(ids(await admin.call("GetExtendedAgentCard", {}))).toEqual(["echo", "audit", "purge"]);
    const get = (headers = {}) => fetch(`${url}extendedAgentCard`, { headers: { "a2a-version": "1.0", ...headers } });
    expect((await get()).status).toBe(401);
    const response = await get({ authorization: `Bearer ${token}` });
    expect([response.status, response.headers.get("cache-control")]).toEqual([
      200,
      expect.stringMatching(/no-store|private/),
    ]);
  });

  test("its scopes are not named in public", async () => {
    const { url } = await startAgent({ skills });
    const metadata = await (await fetch(`${url}.well-known/oauth-protected-resource`)).text();
    expect(metadata + JSON.stringify(await cardOf(url))).not.toContain("admin");
  });

  test.each<[string, Partial<Agent>, number]>([
    ["undeclared", { skills: { echo } }, -32004],
    ["not configured", { extendedCard: () => undefined }, -32007],
    ["made unfit by its author", { extendedCard: (card) => ({ ...card, supportedInterfaces: [] }) }, -32603],
  ])("has its own error when it is %s", async (_name, definition, code) => {
    const { alice } = await startAgent(definition);
    await expect(alice.call("GetExtendedAgentCard", {})).rejects.toMatchObject({ code });
  });
});

describe("an open stream", () => {
  function held() {
    const { open, opened } = gate();
    const run = async (task: any) => {
      const artifact = task.artifact("out");
      await artifact.write("before ");
      await opened;
      await artifact.write("after");
    };
    return { open, skills: { held: { description: "Waits for the test", run } } };
  }

  test("ends when its token does, and our client goes on with a fresh one", async () => {
    const { open, skills } = held();
    const { url, issuer } = await startAgent({ skills });
    const advance = stopClocks();
    const exp = Math.floor(Date.now() / 1000) - 4;
    const brief = await issuer.mint({ exp });
    const raw = await rawCaller(url, brief).stream("SendStreamingMessage", { message: userMessage("hi") });
    let renewed = false;
    const token = async () => {
      if (Date.now() < (exp + 5) * 1000) return brief;
      renewed = true;
      return issuer.mint();
    };
    let text = "";
    for await (const piece of (await connect(url, { auth: bearer(token) })).send("hi").text()) {
      text += piece;
      if (renewed) continue;
      advance(1_000);
      expect((await raw.rest()).at(-1).error.message).toMatch(/no longer valid/);
      void vi.waitUntil(() => renewed, { timeout: 50_000 }).then(open);
    }
    expect([text, renewed]).toEqual(["before after", true]);
  });

  test("ends when its API key is revoked", async () => {
    const { open, skills } = held();
    const { url, storePath } = await startAgent({ auth: apiKeys(), skills });
    const { entries } = await openStore(storePath);
    // With the clocks stopped, the key never runs out, and its nearness makes the stream check it often.
    const advance = stopClocks();
    const now = Date.now();
    const { key, record } = await createApiKey(entries, { subject: "ci", expiresAt: now + 100 });
    const stream = await rawCaller(url, "", { "x-api-key": key }).stream("SendStreamingMessage", {
      message: userMessage("hi"),
    });
    await changeApiKey(entries, record.id, { revokedAt: now });
    advance(5_000);
    vi.setSystemTime(now);
    expect((await stream.rest()).at(-1).error.message).toMatch(/no longer valid/);
    open();
  });
});
