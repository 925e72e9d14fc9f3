import { expect, test } from "vitest";
import { httpRequest, retryAfterSeconds } from "../../src/net/http.js";
import { startHttp } from "./loopback.js";

test("sends a request and gives any status, also after a call to fetch", async () => {
  const { origin } = await startHttp((request, response) => {
    request.pipe(response.writeHead(418, { "x-seen": `${request.method} ${request.url} ${request.headers["x-a"]}` }));
  });
  await fetch(origin);
  const reply = await httpRequest(`${origin}/p?q=1#f`, { method: "POST", headers: { "x-a": "b" }, body: "héllo" });
  expect([reply.status, reply.headers["x-seen"], String(reply.body)]).toEqual([418, "POST /p?q=1 b", "héllo"]);
});

test("follows no redirect", async () => {
  const paths: string[] = [];
  const { origin } = await startHttp((request, response) => {
    paths.push(request.url!);
    response.writeHead(307, { location: "/next" }).end();
  });
  expect((await httpRequest(origin)).status).toBe(307);
  expect(paths).toEqual(["/"]);
});

test("the size limit is exact", async () => {
  const { origin } = await startHttp((_, response) => response.end("x".repeat(100)));
  expect((await httpRequest(origin, { maxBytes: 100 })).body).toHaveLength(100);
  await expect(httpRequest(origin, { maxBytes: 99 })).rejects.toMatchObject({ code: "TOO_LARGE" });
});

test("with statusOnly, a body without end gives its status", async () => {
  const { origin } = await startHttp((_, response) => response.writeHead(202).write("x".repeat(100)));
  expect((await httpRequest(origin, { maxBytes: 10, statusOnly: true })).status).toBe(202);
});

test("the deadline covers a body that trickles", async () => {
  const { origin } = await startHttp((_, response) => {
    const timer = setInterval(() => response.write("."), 5);
    response.on("close", () => clearInterval(timer));
  });
  await expect(httpRequest(`${origin}/?key=secret`, { timeoutMs: 100 })).rejects.toMatchObject({
    code: "TIMEOUT",
    message: `${origin}/ did not answer within 100 ms`,
  });
});

test("aborting rejects with the reason, and hangs up", async () => {
  const abort = new AbortController();
  let closed = false;
  const { origin } = await startHttp((_, response) => {
    response.on("close", () => (closed = true));
    abort.abort(new Error("enough"));
  });
  await expect(httpRequest(origin, { signal: abort.signal })).rejects.toThrow("enough");
  await expect.poll(() => closed).toBe(true);
});

test("a failure names its cause and not the query", async () => {
  const { origin } = await startHttp((request) => request.socket.destroy());
  await expect(httpRequest(`${origin}/p?key=secret`)).rejects.toMatchObject({
    code: "CONNECTION_FAILED",
    message: `The request to ${origin}/p failed: the connection was closed early`,
  });
});

test("a header that cannot be sent is an error", async () => {
  const { origin } = await startHttp((_, response) => response.end());
  await expect(httpRequest(origin, { headers: { a: "b\r\nc: d" } })).rejects.toThrow("invalid a header");
});

test("reads Retry-After", () => {
  const read = (value) => retryAfterSeconds({ "retry-after": value });
  expect([read("7"), read(undefined), read("soon"), read(new Date(0).toUTCString())]).toEqual([
    7,
    undefined,
    undefined,
    0,
  ]);
  expect(read(new Date(Date.now() + 86_400_000).toUTCString())).toBeGreaterThan(80_000);
});
