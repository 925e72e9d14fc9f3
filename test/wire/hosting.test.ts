// The same agent in other people's servers, behind proxies, and beside other agents.

import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { type Agent, jwt, type OpenSite, openSite, serve } from "a2a-legate";
import { expressAgents, fastifyAgents, fetchHandler, honoAgents, nodeHandler } from "a2a-legate/adapters";
import { bearer, connect } from "a2a-legate/client";
import express from "express";
import Fastify from "fastify";
import { Hono } from "hono";
import { afterAll, describe, expect, it } from "vitest";
import { scriptedAgent } from "../../examples/scripted-agent/agent.js";
import { artifactText, rawCaller, startAgent, userMessage } from "../support/agent.js";
import { runCli } from "../support/cli.js";
import { startIssuer } from "../support/issuer.js";
import { tempDir } from "../support/temp.js";
import { callerOn, collect, listenOn, WIRES, wire } from "./wires.js";

const issuer = await startIssuer();
const token = await issuer.mint();
const auth = jwt(issuer.options);
const limits = { shutdownMs: 50, requestBytes: 300_000 };
const HTTP_WIRES = WIRES.filter(({ binding }) => binding !== "GRPC");

const open: { close(): Promise<void> }[] = [];
afterAll(() => Promise.all(open.map((item) => item.close())));

const expressWith =
  (...before: any[]) =>
  (site: OpenSite) =>
    express()
      .use([...before, expressAgents(site)])
      .get("/tasks", (_request, response) => void response.send("the app's"));

const APPS: Record<string, (site: OpenSite) => any> = {
  Express: expressWith(),
  "Express after its JSON parser": expressWith(express.json({ limit: "1mb" })),
  "Express after a raw parser": expressWith(express.raw({ type: "*/*", limit: "1mb" })),
  "Express at a mount path": (site) =>
    express()
      .use("/a2a", expressAgents(site))
      .get("/tasks", (_request, response) => void response.send("the app's")),
  async Fastify(site) {
    const app = Fastify().addHook("onRequest", fastifyAgents(site));
    await app.get("/tasks", async () => "the app's").ready();
    return app.routing;
  },
  Hono: (site) =>
    getRequestListener(new Hono().use(honoAgents(site)).get("/tasks", (c) => c.text("the app's")).fetch, {
      overrideGlobalObjects: false,
    }),
  "a fetch handler": (site) =>
    getRequestListener((request) => fetchHandler(site)(request), { overrideGlobalObjects: false }),
  "a node:http handler": nodeHandler,
};

async function host(makeApp: (site: OpenSite) => any) {
  const server = createServer();
  const origin = await listenOn(server);
  const site = await openSite(scriptedAgent({ auth }), { url: `${origin}/a2a`, dataDir: tempDir(), limits });
  open.push(site);
  server.on("request", await makeApp(site));
  return { origin, site, url: site.url };
}

describe.each(Object.keys(APPS))("in %s", async (name) => {
  const { origin, url } = await host(APPS[name]!);
  const alice = rawCaller(url, token);

  it("serves every HTTP wire, the card and the keys", async () => {
    for (const each of HTTP_WIRES) {
      const caller = await callerOn(each, { url }, token);
      expect(artifactText(await caller.send("é😀"))).toBe("é😀");
      const id = await caller.start("wait 600000");
      const events = caller.stream("SubscribeToTask", { id });
      await events.next();
      await caller.call("CancelTask", { id });
      expect((await collect(events)).at(-1).statusUpdate.status.state).toBe("TASK_STATE_CANCELED");
    }
    expect(await (await fetch(`${url}.well-known/agent-card.json`)).json()).toMatchObject({ url });
    expect(await (await fetch(`${url}.well-known/jwks.json`)).json()).toHaveProperty("keys");
  });

  it("refuses as our own server does", async () => {
    const post = (body: string, authorization = `Bearer ${token}`) =>
      fetch(url, { method: "POST", body, headers: { authorization, "content-type": "application/json" } });
    const anonymous = await post("{", "");
    expect([anonymous.status, anonymous.headers.get("www-authenticate")]).toEqual([
      401,
      expect.stringMatching(/^Bearer/),
    ]);
    expect(await (await post("{")).json()).toMatchObject({ error: { code: -32700 } });
    const deep = await post(`${"[".repeat(100_000)}${"]".repeat(100_000)}`);
    expect(await deep.json()).toMatchObject({ error: { message: expect.stringContaining("100 levels") } });
    expect((await alice.rpc("SendMessage", { message: userMessage("x".repeat(400_000)) })).status).toBe(413);
  });

  it.skipIf(name.includes("handler"))("leaves the app its own paths", async () => {
    expect(await (await fetch(`${origin}/tasks`)).text()).toBe("the app's");
  });
});

it("names the limit of an app's own parser", async () => {
  const { url } = await host(expressWith(express.json({ limit: 1000 })));
  const { status, error } = await rawCaller(url, token).rpc("SendMessage", { message: userMessage("x".repeat(2000)) });
  expect([status, error.message]).toEqual([413, expect.stringContaining("1000 bytes that the app's body parser")]);
});

describe("behind a proxy with a path prefix", () => {
  it.each(["/team/agent/", "/team/agent", "/agent/", "/"])("answers at %s, and names the public URL", async (path) => {
    const url = "https://localhost/team/agent/";
    const { server } = await startAgent({}, { url, issuer });
    const local = `http://127.0.0.1:${server.port}${path}`;
    for (const each of HTTP_WIRES) {
      expect(artifactText(await (await callerOn(each, { url: local }, token)).send("hello"))).toBe("hello");
    }
    const card = await fetch(`${local.replace(/\/$/, "")}/.well-known/agent-card.json`);
    expect(await card.json()).toMatchObject({ url });
  });

  it("answers in an app that is told what the proxy strips", async () => {
    const { origin, site } = await host((site) => express().use(expressAgents(site, { strippedPrefix: "/a2a" })));
    expect(artifactText(await rawCaller(`${origin}/`, token).send("hello"))).toBe("hello");
    expect(() => expressAgents(site, { strippedPrefix: "/other" })).toThrow("strippedPrefix must be a start");
    expect(() => expressAgents(Promise.resolve(site) as any)).toThrow("await openSite");
  });
});

describe("several agents", async () => {
  const named = (name: string, place: Partial<Agent>) =>
    scriptedAgent({ auth, name, ...place, skills: { name: { description: "Says its name", run: () => name } } });
  const agents = [
    named("a", { tenant: "a" }),
    named("b", { tenant: "b" }),
    named("c", { path: "c" }),
    named("d", { path: "c/d" }),
  ];
  const server = await serve(agents, { port: 0, grpcPort: 0, dataDir: tempDir(), limits });
  open.push(server);

  it.each(HTTP_WIRES)("are told apart by path over $name, and share no task", async (each) => {
    const places = ["a", "b", "c", "c/d"];
    const callers = await Promise.all(places.map((place) => callerOn(each, { url: `${server.url}${place}/` }, token)));
    const tasks = await Promise.all(callers.map((caller) => caller.send("who")));
    expect(tasks.map(artifactText)).toEqual(["a", "b", "c", "d"]);
    for (const [n, caller] of callers.entries()) {
      await expect(caller.call("GetTask", { id: tasks.at(n - 1).id })).rejects.toMatchObject({
        code: "TASK_NOT_FOUND",
      });
    }
  });

  it.each(["JSONRPC 1.0", "HTTP+JSON 1.0", "GRPC 1.0"])("are told apart by the tenant field over %s", async (name) => {
    const { call } = await callerOn(wire(name), server, token);
    const { task } = await call("SendMessage", { tenant: "b", message: userMessage("who") });
    expect(artifactText(await call("GetTask", { tenant: "b", id: task.id }))).toBe("b");
    await expect(call("GetTask", { tenant: "a", id: task.id })).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
    await expect(call("GetTask", { id: task.id })).rejects.toMatchObject({ violations: [{ field: "tenant" }] });
  });

  it.each(["1.0", "0.3"] as const)("are not called through another tenant's card in %s", async (version) => {
    const open = (path: string) => connect(server.url + path, { auth: bearer(token), tenant: "b", version });
    await expect(open("a")).rejects.toMatchObject({ code: "INVALID_CONFIGURATION" });
    expect((await (await open("b")).send("who")).text).toBe("b");
  });

  it("are not called by a tenant's name through the card of an agent that has none", async () => {
    const refused = { code: "INVALID_CONFIGURATION", message: expect.stringContaining("own URL") };
    await expect(connect(`${server.url}c`, { auth: bearer(token), tenant: "b" })).rejects.toMatchObject(refused);
    const shown = await runCli(["card", "-a", `${server.url}a`, "--tenant", "b"]);
    expect(shown).toMatchObject({ code: 2, stdout: "", stderr: refused.message });
  });

  it("have no card at their shared URL, and the error says where a tenant's is", async () => {
    await expect(connect(server.url, { auth: bearer(token), tenant: "b" })).rejects.toThrow("ends in /TENANT");
  });

  it("each have a card", async () => {
    const nameAt = async (path: string) =>
      ((await (await fetch(`${server.url}${path}.well-known/agent.json`)).json()) as any).name;
    expect(await Promise.all(["a/", "b/", "c/", "c/d/", ""].map(nameAt))).toEqual(["a", "b", "c", "d", undefined]);
  });
});
