// What only gRPC and TLS have. The contract suite covers the operations.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect as connectHttp2 } from "node:http2";
import { promisify } from "node:util";
import * as grpc from "@grpc/grpc-js";
import { jwt, mutualTls, openSite } from "a2a-legate";
import { bearer, connect } from "a2a-legate/client";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { AUTHORITY, LOOPBACK } from "../../bench/certificates.js";
import { scriptedAgent } from "../../examples/scripted-agent/agent.js";
import { listen } from "../../src/server/bindings/listen.js";
import { DEFAULT_LIMITS } from "../../src/server/limits.js";
import { authority } from "../identity/support.js";
import { artifactText, startAgent, userMessage } from "../support/agent.js";
import { ROOT, runCli, startSource } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { callerOn, collect, WIRES, wire } from "./wires.js";

const { url, server, token, issuer, alice } = await startAgent(
  {},
  { grpcPort: 0, limits: { requestMs: 500, senderIdleMs: 60_000 } },
);

/** Each of the SDK's servers echoes a message's parts as an artifact. */
const SDK_SERVERS = {
  async "1.0"() {
    const { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent, Part } = await import("@a2a-js/sdk");
    const { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } = await import("@a2a-js/sdk/server");
    const supportedInterfaces = [{ url: "127.0.0.1", protocolBinding: "GRPC", protocolVersion: "1.0" }];
    const card = AgentCard.fromJSON({ name: "SDK", supportedInterfaces, capabilities: { streaming: true } });
    const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), {
      async cancelTask() {},
      async execute({ taskId, contextId, userMessage }, bus) {
        const artifact = { artifactId: "echo", parts: userMessage.parts.map(Part.toJSON) };
        bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_WORKING" } })));
        bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact })));
        const status = { state: "TASK_STATE_COMPLETED" };
        bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
      },
    });
    return { requestHandler, ...(await import("@a2a-js/sdk/server/grpc")) };
  },
  async "0.3"() {
    const { DefaultRequestHandler, InMemoryTaskStore } = await import("a2a-sdk-0.3/server");
    const requestHandler = new DefaultRequestHandler(
      { capabilities: { streaming: true } } as any,
      new InMemoryTaskStore(),
      {
        async cancelTask() {},
        async execute({ taskId, contextId, userMessage: { parts } }, bus) {
          bus.publish({ kind: "task", id: taskId, contextId, status: { state: "working" } });
          bus.publish({ kind: "artifact-update", taskId, contextId, artifact: { artifactId: "echo", parts } });
          bus.publish({ kind: "status-update", taskId, contextId, status: { state: "completed" }, final: true });
        },
      },
    );
    return { requestHandler, ...(await import("a2a-sdk-0.3/server/grpc")) };
  },
};

it.each(["1.0", "0.3"] as const)("our transport calls the official SDK's %s server", async (version) => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  const { requestHandler, A2AService, grpcService, UserBuilder }: any = await SDK_SERVERS[version]();
  const peer = new grpc.Server();
  peer.addService(A2AService, grpcService({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  const grpcPort = await promisify(peer.bindAsync.bind(peer))("127.0.0.1:0", grpc.ServerCredentials.createInsecure());
  onTestFinished(() => peer.forceShutdown());
  const caller = await callerOn(wire(`GRPC ${version}`), { url: "http://127.0.0.1", grpcPort }, undefined);

  const parts = [{ text: "é😀" }, { data: { a: [1, "b"] } }, { raw: "AAEC/w==", mediaType: "b/c" }];
  const task = await caller.send(parts);
  expect(task).toMatchObject({ status: { state: "TASK_STATE_COMPLETED" }, artifacts: [{ parts }] });
  expect((await caller.call("GetTask", { id: task.id })).artifacts).toEqual(task.artifacts);
  const events = await collect(caller.stream("SendStreamingMessage", { message: userMessage("hello") }));
  expect(events.flatMap(Object.keys)).toEqual(["task", "artifactUpdate", "statusUpdate"]);
  await expect(caller.call("GetTask", { id: randomUUID() })).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
  await expect(caller.call("CancelTask", { id: task.id })).rejects.toMatchObject({ code: "TASK_NOT_CANCELABLE" });

  peer.forceShutdown();
  await expect(caller.send("hello")).rejects.toMatchObject({ code: "CONNECTION_FAILED" });
});

it.each(["1.0", "0.3"] as const)("connect() finds gRPC %s in the card", async (version) => {
  const peer = await connect(url, { auth: bearer(token), binding: "GRPC", version });
  onTestFinished(() => peer.close());
  expect(peer.endpoint).toMatchObject({ binding: "GRPC", version });
  expect((await collect(peer.send("chunks 3").text())).join("")).toBe("0,1,2,");
  expect((await peer.send("hello")).text).toBe("hello");
});

describe("a call that is written by hand", () => {
  /** Gives the status of a call whose request is `bytes` and never ends. */
  async function statusOf(bytes: number[], authorization = `Bearer ${token}`) {
    const session = connectHttp2(`http://127.0.0.1:${server.grpcPort}`);
    onTestFinished(() => session.destroy());
    const path = "/lf.a2a.v1.A2AService/GetTask";
    const stream = session.request({
      ":method": "POST",
      ":path": path,
      "content-type": "application/grpc",
      authorization,
    });
    stream.write(Buffer.from(bytes));
    return Number((await once(stream, "response"))[0]["grpc-status"]);
  }

  it("is authenticated before its message has come", async () => {
    expect(await statusOf([0, 0, 0, 1, 0], "")).toBe(grpc.status.UNAUTHENTICATED);
  });

  it.each([
    ["a message that never comes", [0, 0, 0, 1, 0], grpc.status.DEADLINE_EXCEEDED],
    ["a message that is not protobuf", [0, 0, 0, 0, 2, 0x12, 0x7f], grpc.status.INVALID_ARGUMENT],
    ["a string that is not UTF-8", [0, 0, 0, 0, 3, 0x12, 1, 0xff], grpc.status.INVALID_ARGUMENT],
    ["a length past the limit", [0, 0x7f, 0, 0, 0], grpc.status.RESOURCE_EXHAUSTED],
    ["a missing task", [0, 0, 0, 0, 3, 0x12, 1, 0x61], grpc.status.NOT_FOUND],
  ])("gets the native status for %s", async (_name, bytes, status) => {
    expect(await statusOf(bytes)).toBe(status);
  });
});

it("reads a task with a lone surrogate, which protobuf cannot hold", async () => {
  const { id } = await alice.send("a\ud800 \\ud800");
  const caller = await callerOn(wire("GRPC 1.0"), server, token);
  expect(artifactText(await caller.call("GetTask", { id }))).toBe("a\ufffd \\ud800");
});

it("holds calls that come between binding the ports and opening the site", async () => {
  const listener = await listen({ host: "127.0.0.1", port: 0, grpcPort: 0, limits: DEFAULT_LIMITS });
  const address = { url: `http://127.0.0.1:${listener.port}/`, grpcPort: listener.grpcPort };
  const callers = await Promise.all(WIRES.map((each) => callerOn(each, address, token)));
  const tasks = Promise.all(callers.map((caller) => caller.send("early")));
  const site = await openSite(scriptedAgent({ auth: jwt(issuer.options) }), { url: address.url, dataDir: tempDir() });
  listener.attach(site);
  expect((await tasks).map(artifactText)).toEqual(WIRES.map(() => "early"));
  await Promise.all([listener.close(), site.close()]);
});

it("says which package to install when it is missing", async () => {
  const hook = `import { registerHooks } from "node:module";
    registerHooks({ resolve: (name, context, next) => next(name.replace("@grpc/", "@absent/"), context) })`;
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(hook)}`, LEGATE_DATA: tempDir() };
  const { done } = startSource(`${ROOT}examples/scripted-agent/main.ts`, ["--port", "0", "--grpc-port", "0"], { env });
  expect(await done).toMatchObject({ code: 2, stderr: expect.stringContaining("npm install @grpc/grpc-js") });
});

describe("TLS", async () => {
  const root = authority();
  const { cert, key } = root.issue("/CN=agent", LOOPBACK);

  it("serves every wire, and is checked by the client", async () => {
    const secure = await startAgent({}, { issuer, grpcPort: 0, tls: { cert, key } });
    expect(secure.url).toMatch(/^https:/);
    for (const each of WIRES) {
      const trusting = await callerOn(each, secure.server, token, { tls: { ca: root.cert } });
      expect(artifactText(await trusting.send("hello"))).toBe("hello");
      const doubting = await callerOn(each, secure.server, token);
      await expect(doubting.send("hello")).rejects.toMatchObject({ code: "CONNECTION_FAILED" });
    }
  });

  it("trusts over gRPC what Node trusts, whatever roots the environment gives gRPC", async () => {
    const secure = await startAgent({}, { issuer, grpcPort: 0, tls: { cert, key } });
    const env = { NODE_EXTRA_CA_CERTS: root.certPath, GRPC_DEFAULT_SSL_ROOTS_FILE_PATH: authority().certPath };
    const sent = await runCli(["send", "-a", secure.url, "--auth", token, "--transport", "grpc", "hello"], { env });
    expect(sent).toMatchObject({ code: 0, stdout: "hello\n" });
  });

  it("is refused if its certificate names another address", async () => {
    const other = root.issue("/CN=agent", { subjectAltName: "IP:127.0.0.2,DNS:address.invalid" });
    const secure = await startAgent({}, { issuer, grpcPort: 0, tls: { cert: other.cert, key: other.key } });
    for (const each of WIRES) {
      const caller = await callerOn(each, secure.server, token, { tls: { ca: root.cert } });
      await expect(caller.send("hello")).rejects.toThrow("does not match certificate");
    }
  });

  it("shows the authenticator a client's whole chain, on every connection", async () => {
    const middle = authority("/CN=Intermediate", { by: root, extensions: AUTHORITY });
    const client = middle.issue("/CN=alice", { extendedKeyUsage: "clientAuth" });
    const secure = await startAgent(
      { auth: mutualTls({ ca: root.certPath }) },
      { issuer, grpcPort: 0, tls: { cert, key } },
    );
    for (const each of WIRES) {
      const known = await callerOn(each, secure.server, undefined, {
        tls: { ca: root.cert, cert: client.cert, key: client.key },
      });
      await known.send("first");
      expect((await Promise.all(["a", "b", "c"].map((text) => known.send(text)))).map(artifactText)).toEqual([
        "a",
        "b",
        "c",
      ]);
      const unknown = await callerOn(each, secure.server, undefined, { tls: { ca: root.cert } });
      await expect(unknown.send("hello")).rejects.toMatchObject({
        code: expect.stringMatching(/UNAUTHENTICATED|RATE_LIMITED/),
      });
    }
  });

  it("says what is wrong with a path in place of a certificate", async () => {
    await expect(startAgent({}, { issuer, tls: { cert: "cert.pem", key } })).rejects.toThrow(
      "as PEM text and not as a path",
    );
  });
});
