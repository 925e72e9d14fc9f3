import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { jwt, openSite } from "a2a-legate";
import { fetchHandler } from "a2a-legate/adapters";
import { describe, expect, it, onTestFinished } from "vitest";
import { scriptedAgent } from "../../examples/scripted-agent/agent.js";
import { rawCaller, startAgent, startSkill, userMessage } from "../support/agent.js";
import { gate } from "../support/gate.js";
import { startIssuer } from "../support/issuer.js";
import { startNginx } from "../support/nginx.js";
import { hasProgram } from "../support/programs.js";
import { tempDir } from "../support/temp.js";
import { callerOn, collect, wire } from "./wires.js";

const issuer = await startIssuer();
const token = await issuer.mint();
const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
const body = (text: string) => JSON.stringify({ message: userMessage(text) });

it("sends heartbeats, also before a first event that is slow to come", async () => {
  const { open, opened } = gate();
  const skill = { mayReply: true, run: (task) => opened.then(() => task.reply("At last")) };
  const { url } = await startSkill(skill, { issuer, limits: { heartbeatMs: 10 } });
  const response = await fetch(`${url}message:stream`, { method: "POST", headers, body: body("hello") });
  expect(response.headers.get("x-accel-buffering")).toBe("no");
  open();
  expect(await response.text()).toMatch(/^(:\n\n)+(id: \d+\n)?data: \{"message":.*At last.*\n\n$/);
});

it.each(["JSONRPC 1.0", "HTTP+JSON 1.0", "JSONRPC 0.3", "HTTP+JSON 0.3", "GRPC 1.0"])(
  "ends a stream over %s with an error when the server shuts down",
  async (name) => {
    const { server } = await startAgent({}, { issuer, grpcPort: 0 });
    const caller = await callerOn(wire(name), server, token);
    const events = caller.stream("SubscribeToTask", { id: (await caller.send("ask")).id });
    await events.next();
    const [rest] = await Promise.allSettled([collect(events), server.close()]);
    expect(rest).toMatchObject({ reason: { code: "UNAVAILABLE" } });
  },
);

describe("a reader that takes nothing", () => {
  /** Writes more than any socket holds, and stays open. One stream is allowed, so a second shows that the first is gone. */
  const flood = {
    description: "Floods",
    async run(task) {
      if (task.input.text === "quick") return "done";
      for (let n = 0; n < 64; n++) await task.artifact("flood").write("x".repeat(256 * 1024));
      await once(task.signal, "abort");
    },
  };
  const limits = { stalledStreamMs: 100, streamsPerCaller: 1, shutdownMs: 50 };
  const streamsAgain = (url: string) =>
    expect
      .poll(async () => (await fetch(`${url}message:stream`, { method: "POST", headers, body: body("quick") })).text())
      .toContain("TASK_STATE_COMPLETED");

  it("is dropped by node:http", async () => {
    const { url } = await startSkill(flood, { issuer, limits });
    const stalled = request(`${url}message:stream`, { method: "POST", headers }).end(body("flood"));
    const [response] = await once(stalled, "response");
    await streamsAgain(url);
    await expect(collect(response)).rejects.toThrow("aborted");
  });

  it("is dropped by gRPC", async () => {
    const { url, server } = await startSkill(flood, { issuer, limits, grpcPort: 0 });
    const caller = await callerOn(wire("GRPC 1.0"), server, token);
    const events = caller.stream("SendStreamingMessage", { message: userMessage("flood") });
    await events.next();
    await streamsAgain(url);
    await expect(collect(events)).rejects.toThrow("took nothing for 100 ms");
  });

  it("is dropped by the fetch handler", async () => {
    const url = "http://127.0.0.1/";
    const agent = scriptedAgent({ auth: jwt(issuer.options), skills: { flood } });
    const site = await openSite(agent, { url, dataDir: tempDir(), limits });
    onTestFinished(() => site.close());
    const stream = (text: string) =>
      fetchHandler(site)(new Request(`${url}message:stream`, { method: "POST", headers, body: body(text) }));
    const stalled = await stream("flood");
    await expect.poll(async () => (await stream("quick")).text()).toContain("TASK_STATE_COMPLETED");
    await expect(stalled.text()).rejects.toThrow("stalled");
  });
});

it.each(["JSONRPC 1.0", "GRPC 1.0"])("frees each stream that is abandoned over %s", async (name) => {
  const { server } = await startAgent({}, { issuer, grpcPort: 0, limits: { streamsPerCaller: 20 } });
  const caller = await callerOn(wire(name), server, token);
  const { id } = await caller.send("ask");
  const openAll = async () => {
    const streams = Array.from({ length: 20 }, () => caller.stream("SubscribeToTask", { id }));
    const firsts = await Promise.allSettled(streams.map((stream) => stream.next()));
    await Promise.all(streams.map((stream) => stream.return(undefined)));
    return firsts.filter(({ status }) => status === "fulfilled").length;
  };
  for (let round = 0; round < 5; round++) await expect.poll(openAll).toBe(20);
});

it.runIf(hasProgram("nginx", "the nginx test"))(
  "passes events at once through nginx with its default buffering",
  async () => {
    const { open, opened } = gate();
    const run = async (task) => {
      await task.artifact("a").write("first");
      await opened;
    };
    const { server } = await startSkill({ run }, { issuer, url: "https://localhost/team/" });
    const url = `${await startNginx(`location /team/ { proxy_pass http://127.0.0.1:${server.port}/; }`)}/team/`;
    await expect.poll(async () => (await fetch(`${url}.well-known/agent-card.json`)).status).toBe(200);

    const stream = await rawCaller(url, token).stream("SendStreamingMessage", { message: userMessage("go") });
    // The handler is held until this event has come through.
    let event = await stream.next();
    while (!event.artifactUpdate) event = await stream.next();
    open();
    expect((await stream.rest()).at(-1).statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
  },
);

it("frees streams that were queued on one connection when it closes", async () => {
  const { server, alice } = await startAgent({}, { issuer, limits: { streamsPerCaller: 2 } });
  const { id } = await alice.send("ask");
  const socket = connect(server.port, "127.0.0.1");
  socket.write(`GET /tasks/${id}:subscribe HTTP/1.1\r\nhost: x\r\nauthorization: Bearer ${token}\r\n\r\n`.repeat(2));
  await once(socket, "data");
  socket.destroy();
  const openBoth = async () => {
    const streams = await Promise.allSettled([1, 2].map(() => alice.stream("SubscribeToTask", { id })));
    for (const stream of streams) if (stream.status === "fulfilled") await stream.value.close();
    return streams.map(({ status }) => status);
  };
  await expect.poll(openBoth).toEqual(["fulfilled", "fulfilled"]);
});
