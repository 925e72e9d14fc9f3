// Every guard here has a stub resolver, and a dialler or proxy that reaches only the test's own server.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import type { TLSSocket } from "node:tls";
import { type GuardOptions, OutboundGuard } from "a2a-legate/push";
import { describe, expect, onTestFinished, test } from "vitest";
import { dialDirectly } from "../../src/net/dial.js";
import { hasProgram } from "../support/programs.js";
import { tempDir } from "../support/temp.js";
import { listening, startHttp } from "./loopback.js";

const PUBLIC = "93.184.215.14";

/** `answers` are the resolver's, in turn; the last one stays. Without a `port`, no dial connects. */
function stubbed(answers: string[][], { port, ...options }: GuardOptions & { port?: number } = {}) {
  const resolved: string[] = [];
  const dialled: string[] = [];
  const guard = new OutboundGuard({
    ...options,
    async resolve(name) {
      return answers[Math.min(resolved.push(name), answers.length) - 1]!;
    },
    async dial(address, asked, signal) {
      dialled.push(`${address}:${asked}`);
      if (!port || address.includes(":")) throw new Error("no route");
      return dialDirectly("127.0.0.1", port, signal);
    },
  });
  onTestFinished(() => guard.close());
  return { guard, resolved, dialled };
}

test.each([
  "https://127.0.0.1/",
  "https://2130706433/",
  "https://0x7f.1/",
  "https://0177.0.0.1/",
  "https://127.1/",
  "https://①②⑦.0.0.1/",
  "https://0/",
  "https://localhost/",
  "https://[::1]/",
  "https://[::ffff:10.0.0.1]/",
  "https://169.254.169.254/",
  "https://metadata.google.internal/",
  "http://files.example/",
  "gopher://files.example/",
  "/relative",
])("by default %s is refused with no lookup and no dial", async (url) => {
  const { guard, resolved, dialled } = stubbed([[PUBLIC]]);
  await expect(guard.check(url)).rejects.toMatchObject({ code: "URL_BLOCKED" });
  await expect(guard.request(url)).rejects.toMatchObject({ code: "URL_BLOCKED" });
  expect([resolved, dialled]).toEqual([[], []]);
});

test("check resolves a public name and does not dial", async () => {
  const { guard, resolved, dialled } = stubbed([[PUBLIC]]);
  expect((await guard.check("https://files.example/a")).pathname).toBe("/a");
  expect([resolved, dialled]).toEqual([["files.example"], []]);
});

test("one bad address refuses the name, and the message shows neither it nor the query", async () => {
  const { guard } = stubbed([[PUBLIC, "10.9.8.7"]]);
  await expect(guard.check("https://files.example/a?key=secret")).rejects.toThrow(
    /^The URL https:\/\/files.example\/a is refused: it leads to a private address$/,
  );
});

test("a name with no address fails", async () => {
  await expect(stubbed([[]]).guard.check("https://files.example/")).rejects.toMatchObject({
    code: "CONNECTION_FAILED",
  });
});

test("a name that is rebound after its check is never dialled", async () => {
  const { guard, dialled } = stubbed([[PUBLIC], ["10.0.0.1"]]);
  await guard.check("https://hooks.example/");
  await expect(guard.request("https://hooks.example/")).rejects.toMatchObject({ code: "URL_BLOCKED" });
  expect(dialled).toEqual([]);
});

test("a connection goes to the address that was classified, and each new one is classified again", async () => {
  const { port } = await startHttp((request, response) =>
    response.setHeader("connection", "close").end(request.headers.host),
  );
  const answers = [["2606:4700::1111", PUBLIC], ["127.0.0.1"]];
  const { guard, dialled } = stubbed(answers, { port, allow: ["http://hooks.example:81"] });
  expect(String((await guard.request("http://hooks.example:81/")).body)).toBe("hooks.example:81");
  await expect(guard.request("http://hooks.example:81/")).rejects.toMatchObject({ code: "URL_BLOCKED" });
  expect(dialled).toEqual(["2606:4700::1111:81", `${PUBLIC}:81`]);
});

test("checks of one name at one time share a lookup", async () => {
  const { guard, resolved } = stubbed([[PUBLIC]]);
  await Promise.all([1, 2, 3].map((n) => guard.check(`https://files.example/${n}`)));
  expect(resolved).toHaveLength(1);
});

describe.runIf(hasProgram("openssl", "the guard's TLS tests"))("TLS", () => {
  async function startTls() {
    const file = join(tempDir(), "hooks.pem");
    const args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hooks.example -addext";
    const cert = execFileSync("openssl", [...args.split(" "), "subjectAltName=DNS:hooks.example", "-keyout", file], {
      stdio: "pipe",
    });
    const server = createServer({ cert, key: readFileSync(file) }, (request, response) => {
      response.end(`${(request.socket as TLSSocket).servername} ${request.headers.host}`);
    });
    return { ca: cert, port: (await listening(server)).port };
  }

  test("the name is the SNI and the Host, and the certificate must be trusted for it", async () => {
    const { ca, port } = await startTls();
    const { guard, dialled } = stubbed([[PUBLIC]], { port, ca });
    expect(String((await guard.request("https://hooks.example/")).body)).toBe("hooks.example hooks.example");
    expect(dialled).toEqual([`${PUBLIC}:443`]);
    await expect(guard.request("https://other.example/")).rejects.toThrow("altnames");
    await expect(guard.request(`https://${PUBLIC}/`)).rejects.toThrow("altnames");
    await expect(stubbed([[PUBLIC]], { port }).guard.request("https://hooks.example/")).rejects.toThrow("self-signed");
  });

  test("a proxy is asked for the checked address, and never for a refused one", async () => {
    const { ca, port } = await startTls();
    const proxy = await startHttp();
    const tunnels: string[] = [];
    proxy.server.on("connect", async (request, client) => {
      tunnels.push(`${request.url} ${atob(request.headers["proxy-authorization"]!.slice(6))}`);
      if (!request.url!.endsWith(`:${port}`)) return client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
      const upstream = await dialDirectly("127.0.0.1", port, new AbortController().signal);
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      for (const [from, to] of [
        [client, upstream],
        [upstream, client],
      ])
        from!.on("error", () => {}).pipe(to!);
    });
    // Loopback addresses, so that a guard that skipped the proxy would still reach nothing else.
    const guard = new OutboundGuard({
      ca,
      allow: ["*", "127.0.0.2/32"],
      proxy: `http://me:p%40ss@127.0.0.1:${proxy.port}`,
      resolve: async (name) => [name === "hooks.example" ? "127.0.0.2" : "127.0.0.3"],
    });
    onTestFinished(() => guard.close());
    const { body } = await guard.request(`https://hooks.example:${port}/`);
    expect(String(body)).toBe(`hooks.example hooks.example:${port}`);
    await expect(guard.request(`https://inside.example:${port}/`)).rejects.toMatchObject({ code: "URL_BLOCKED" });
    await expect(guard.request(`https://hooks.example:${proxy.port}/`)).rejects.toThrow(
      "refused the tunnel with HTTP 403",
    );
    expect(tunnels).toEqual([`127.0.0.2:${port} me:p@ss`, `127.0.0.2:${proxy.port} me:p@ss`]);
  });
});
