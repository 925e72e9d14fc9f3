// HTTP as it is on the wire: envelopes, versions, bad input, the card and CORS.

import { once } from "node:events";
import { connect } from "node:net";
import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { startAgent, userMessage } from "../support/agent.js";

const PAGE = "http://127.0.0.1:1";
const { url, token, server, alice, issuer } = await startAgent({}, { cors: [PAGE] });
const HEADERS = { authorization: `Bearer ${token}`, "content-type": "application/json" };

async function call(path: string, body?: unknown, headers = {}, method = body === undefined ? "GET" : "POST") {
  const bytes = typeof body === "string" || body instanceof Buffer ? body : JSON.stringify(body);
  const response = await fetch(url + path, { method, body: bytes, headers: { ...HEADERS, ...headers } });
  const text = await response.text();
  return { status: response.status, headers: Object.fromEntries(response.headers), body: text && JSON.parse(text) };
}

const rpc = (method: string, params: unknown, id: unknown = 1) => ({ jsonrpc: "2.0", id, method, params });
const send = () => rpc("SendMessage", { message: userMessage("hello") });

/** A socket to write a request by hand. */
function dial(port: number, head: string) {
  const socket = connect(port, "127.0.0.1").setEncoding("utf8");
  const peer = { socket, received: "", closed: new Promise((resolve) => socket.on("close", resolve)) };
  socket.on("data", (text) => (peer.received += text)).on("error", () => {});
  socket.write(head);
  return peer;
}

const head = (lines: string) => `POST / HTTP/1.1\r\nhost: x\r\ncontent-type: application/json\r\n${lines}\r\n\r\n`;
const AUTH = `authorization: Bearer ${token}`;

describe("JSON-RPC", () => {
  it.each([
    ["no body", "", -32700, "JSON"],
    ["a cut body", '{"jsonrpc":"2.0","secret', -32700, "syntax error"],
    ["bytes that are not UTF-8", Buffer.from([0x22, 0xff, 0x22]), -32700, "UTF-8"],
    ["a batch", [send()], -32600, "batch"],
    ["a number", 7, -32600, "object"],
    ["another jsonrpc", { ...send(), jsonrpc: "1.0" }, -32600, "jsonrpc"],
    ["no method", { jsonrpc: "2.0", id: 1 }, -32600, "method"],
    ["an object as id", rpc("GetTask", {}, {}), -32600, "id must"],
    ["an id that lost digits", '{"jsonrpc":"2.0","id":9007199254740993,"method":"GetTask"}', -32600, "2^53"],
    ["an inherited name", rpc("constructor", {}), -32601, "constructor"],
    ["params as a list", rpc("GetTask", ["x"]), -32602, "expected object"],
    ["params as text", rpc("message/send", "x"), -32602, "expected object"],
    ["a million levels", "[".repeat(1e6), -32600, "100 levels"],
  ])("refuses %s", async (_name, body, code, words) => {
    const answer = await call("", body);
    expect(answer).toMatchObject({ status: 200, body: { error: { code, message: expect.stringContaining(words) } } });
    expect(JSON.stringify(answer.body)).not.toContain("secret");
  });

  it.each([0, -5, "", 'a"\n', null])("echoes the id %j, also with an error", async (id) => {
    expect((await call("", { ...send(), id })).body).toMatchObject({ id, result: { task: {} } });
    expect((await call("", rpc("GetTask", { id: "missing" }, id))).body).toMatchObject({ id, error: { code: -32001 } });
  });

  it("reads a byte-order mark, a charset and the protocol's media type", async () => {
    const type = { "content-type": "Application/A2A+JSON; charset=utf-8" };
    expect((await call("", `\ufeff${JSON.stringify(send())}\r\n`, type)).body).toHaveProperty("result.task");
  });

  it("refuses a body that a foreign page could have sent, or that is compressed", async () => {
    expect((await call("", send(), { "content-type": "text/plain" })).body.error.code).toBe(-32005);
    const untyped = async (headers: object) => {
      const init = { method: "POST", body: Buffer.from(JSON.stringify(send())) };
      return (await fetch(url, { ...init, headers: { authorization: HEADERS.authorization, ...headers } })).json();
    };
    expect(await untyped({ origin: "http://127.0.0.1:2" })).toHaveProperty("error.code", -32005);
    expect(await untyped({})).toHaveProperty("result.task");
    const zipped = await call("", gzipSync(JSON.stringify(send())), { "content-encoding": "gzip" });
    expect(zipped.body.error.message).toContain("Content-Encoding");
  });

  it("gives ErrorInfo and BadRequest", async () => {
    expect((await call("", rpc("GetTask", {}))).body.error.data).toMatchObject([
      { "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason: "INVALID_PARAMS", domain: "a2a-protocol.org" },
      { "@type": "type.googleapis.com/google.rpc.BadRequest", fieldViolations: [{ field: "id" }] },
    ]);
  });

  it("negotiates the version by header, query and method name", async () => {
    const code = async (method: string, version?: string, path = "") =>
      (await call(path, rpc(method, { id: "missing" }), version === undefined ? {} : { "a2a-version": version })).body
        .error.code;
    for (const version of [undefined, "", "1.0", "1.0.7"]) expect(await code("GetTask", version)).toBe(-32001);
    for (const version of [undefined, "0.3", "0.2.5", "0.1"]) expect(await code("tasks/get", version)).toBe(-32001);
    for (const version of ["1.1", "2.0", "latest"]) expect(await code("GetTask", version)).toBe(-32009);
    expect(await code("GetTask", undefined, "?A2A-Version=9.0")).toBe(-32009);
    const mixed = await call("", rpc("message/send", {}), { "a2a-version": "1.0" });
    expect(mixed.body.error).toMatchObject({ code: -32601, message: expect.stringContaining("belongs to A2A 0.3") });
  });
});

describe("REST", () => {
  it("answers in the client's media type, and keeps answers out of caches", async () => {
    const { id } = await alice.send("hello");
    expect((await call(`tasks/${id}`)).headers).toMatchObject({
      "content-type": "application/json",
      "cache-control": "no-store",
    });
    const own = await call(`tasks/${id}`, undefined, { accept: "application/a2a+json" });
    expect(own.headers["content-type"]).toBe("application/a2a+json");
  });

  it("takes the id from the path, whatever the body or query says", async () => {
    const [named, other] = [await alice.send("ask"), await alice.send("ask")];
    expect((await call(`tasks/${named.id}?id=${other.id}`)).body.id).toBe(named.id);
    expect((await call(`tasks/${named.id}:cancel`, { id: other.id })).body.id).toBe(named.id);
    expect((await call(`tasks/${other.id}:cancel`, undefined, {}, "POST")).body.status.state).toBe(
      "TASK_STATE_CANCELED",
    );
  });

  it("reads snake_case and a time zone's plus sign in the query", async () => {
    const { contextId } = await alice.send("hello");
    const { body } = await call(`tasks?context_id=${contextId}&statusTimestampAfter=2020-01-01T00:00:00+01:00`);
    expect(body.tasks).toHaveLength(1);
  });

  it("subscribes by GET", async () => {
    const { id } = await alice.send("ask");
    const response = await fetch(`${url}tasks/${id}:subscribe`, { headers: HEADERS });
    await alice.call("CancelTask", { id });
    expect(await response.text()).toMatch(
      /^id: \d+\ndata: \{"task":.*\n\nid: \d+\ndata: \{"statusUpdate":.*CANCELED.*\n\n$/,
    );
  });

  it.each([
    ["tasks/missing", undefined, 404, "NOT_FOUND"],
    ["tasks/%ff", undefined, 400, "INVALID_ARGUMENT"],
    ["tasks?pageSize=0", undefined, 400, "INVALID_ARGUMENT"],
    ["message:send", [], 400, "INVALID_ARGUMENT"],
    ["message:send", undefined, 405, "UNIMPLEMENTED"],
    ["tasks/x:cancel", undefined, 405, "UNIMPLEMENTED"],
    ["nowhere", undefined, 404, "UNIMPLEMENTED"],
  ])("refuses %s with %j", async (path, body, code, status) => {
    expect(await call(path, body)).toMatchObject({ status: code, body: { error: { code, status } } });
  });
});

describe("a request's body", async () => {
  const tight = (await startAgent({}, { issuer, limits: { senderIdleMs: 300, requestMs: 900 } })).server;

  it("is not waited for, or invited, before authentication", async () => {
    const peer = dial(server.port, head("content-length: 1000\r\nexpect: 100-continue"));
    await expect.poll(() => peer.received).toMatch(/^HTTP\/1.1 401 .*www-authenticate: Bearer /s);
    peer.socket.destroy();
  });

  it("is invited after it, and may come in pieces", async () => {
    const body = Buffer.from(JSON.stringify(rpc("SendMessage", { message: userMessage("é😀") })));
    const peer = dial(server.port, head(`${AUTH}\r\ntransfer-encoding: chunked\r\nexpect: 100-continue`));
    await expect.poll(() => peer.received).toContain("100 Continue");
    for (const byte of body)
      peer.socket.write(Buffer.concat([Buffer.from("1\r\n"), Buffer.of(byte), Buffer.from("\r\n")]));
    peer.socket.write("0\r\n\r\n");
    await expect.poll(() => peer.received).toMatch(/"artifacts":.*é😀/);
    peer.socket.destroy();
  });

  it("is refused past the limit, by its declared length or as it arrives", async () => {
    const declared = dial(server.port, head(`${AUTH}\r\ncontent-length: 999999999`));
    await expect.poll(() => declared.received).toMatch(/^HTTP\/1.1 413 .*16777216 bytes/s);
    declared.socket.destroy();
    const body = ReadableStream.from(Array.from({ length: 20 }, () => Buffer.alloc(2 ** 20, " ")));
    expect((await fetch(url, { method: "POST", headers: HEADERS, body, duplex: "half" })).status).toBe(413);
    expect((await call("", " ".repeat(17 * 2 ** 20))).status).toBe(413);
  });

  it("is taken just below the limit", async () => {
    const text = "x".repeat(16_000_000);
    expect((await alice.send(text)).artifacts[0].parts[0].text === text).toBe(true);
  });

  it.each([
    ["headers that stop", "POST / HTTP/1.1\r\nhost: x\r\n", "", 408],
    ["a body that stops", `${head(`${AUTH}\r\ncontent-length: 100000`)}{`, "", 408],
    ["a body that trickles", head(`${AUTH}\r\ncontent-length: 100000`), " ", 408],
    ["a refused body that trickles", head("content-length: 100000"), " ", 401],
  ])("loses its connection for %s", async (_name, start, trickle, status) => {
    const peer = dial(tight.port, start);
    const timer = setInterval(() => peer.socket.write(trickle), 50);
    await peer.closed;
    clearInterval(timer);
    expect(peer.received).toMatch(`HTTP/1.1 ${status}`);
  });
});

describe("the card", () => {
  const card = (headers = {}, name = "agent-card.json") =>
    call(`.well-known/${name}`, undefined, { authorization: "", ...headers });

  it("has the shape that its client reads, and never the Host header's URL", async () => {
    const own = (await card({ "a2a-version": "1.0", "x-forwarded-host": "elsewhere.invalid" })).body;
    expect(own).not.toHaveProperty("url");
    expect(own.supportedInterfaces[0].url).toBe(url);
    expect((await card()).body).toMatchObject({ url, supportedInterfaces: own.supportedInterfaces });
    expect((await card({}, "agent.json")).body).toMatchObject({ url, authentication: { schemes: ["Bearer"] } });
  });

  it("is also at the base URL, and after a doubled slash", async () => {
    const { body } = await card();
    expect((await call("")).body).toEqual(body);
    expect((await call("/.well-known/agent-card.json")).body).toEqual(body);
  });

  it("can be cached, by version", async () => {
    const { headers } = await card();
    expect(headers).toMatchObject({ "cache-control": "public, max-age=300", vary: "Origin, A2A-Version" });
    expect((await card({ "if-none-match": `"x", W/${headers.etag}` })).status).toBe(304);
    expect((await card({ "if-modified-since": headers["last-modified"] })).status).toBe(304);
    expect((await card({ "if-none-match": headers.etag, "a2a-version": "1.0" })).status).toBe(200);
  });
});

describe("CORS", () => {
  const preflight = (origin: string, target = url) =>
    fetch(target, {
      method: "OPTIONS",
      headers: { origin, "access-control-request-method": "POST", "access-control-request-headers": "authorization" },
    });

  it("admits a listed origin, which can read a challenge", async () => {
    expect(Object.fromEntries((await preflight(PAGE)).headers)).toMatchObject({
      "access-control-allow-origin": PAGE,
      "access-control-allow-headers": "authorization",
    });
    const { headers } = await call("", send(), { origin: PAGE, authorization: "" });
    expect(headers["access-control-expose-headers"]).toContain("WWW-Authenticate");
    expect(headers).not.toHaveProperty("access-control-allow-credentials");
  });

  it.each(["*", "null", "https://app.example.com/", "app.example.com"])("does not start with %s", async (origin) => {
    await expect(startAgent({}, { issuer, cors: [origin] })).rejects.toThrow("List each origin");
  });

  it("admits no other, and none by default", async () => {
    const plain = await startAgent({}, { issuer });
    for (const response of [await preflight("http://127.0.0.1:2"), await preflight(PAGE, plain.url)]) {
      expect([...response.headers.keys()].filter((name) => name.startsWith("access-control"))).toEqual([]);
    }
  });
});

it("closes connections that are idle or never spoke, and names a port that is taken", async () => {
  const own = await startAgent({}, { issuer, limits: { shutdownMs: 600_000, senderIdleMs: 600_000 } });
  await expect(startAgent({}, { issuer, port: own.server.port })).rejects.toThrow("another program is using it");
  const silent = dial(own.server.port, "");
  await once(silent.socket, "connect");
  await own.alice.send("hello");
  await own.close();
  await silent.closed;
});
