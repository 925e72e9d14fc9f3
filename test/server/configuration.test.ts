import { defineAgent, localIssuer, serve } from "a2a-legate";
import { expect, test } from "vitest";
import { startAgent } from "../support/agent.js";
import { tempDir } from "../support/temp.js";

const echo = { description: "Echoes", run: () => "hi" };
const valid = { name: "Agent", description: "Valid", auth: localIssuer(), skills: { echo } };
const refusal = (text: string) => ({ code: "INVALID_CONFIGURATION", message: expect.stringContaining(text) });

test.each([
  [{ auth: undefined }, "auth: expected jwt("],
  [{ skills: {} }, "skills: needs a skill"],
  [{ skills: { echo: { ...echo, scope: ["admin"] } } }, 'skills.echo: Unrecognized key: "scope"'],
  [{ skills: { echo: { description: "No handler" } } }, "skills.echo.run"],
  [{ inputModes: ["text"] }, "a media type such as text/plain"],
  [{ scopes: { Send: [] } }, "scopes"],
  [{ store: "./tasks.db" }, "sqlite(path)"],
  [{ path: "../other" }, "path"],
  [{ skills: { s: { description: "S", run() {}, produces: { schema: { type: "object" } } } } }, "a Standard Schema"],
  [{ fileGuard: "x" }, "expected an OutboundGuard"],
  [{ push: "x" }, "expected an object"],
])("a definition with %j is refused", (fields, text) => {
  expect(() => defineAgent({ ...valid, ...fields } as any)).toThrow(expect.objectContaining(refusal(text)));
});

test.each([
  [valid, { host: "0.0.0.0" }, "set url"],
  [valid, { host: "0.0.0.0", url: "http://localhost:1" }, "dangerouslyAllowPlainHttp"],
  [valid, { url: "http://agent.invalid" }, "Set tls"],
  [valid, { url: "agent.invalid" }, "such as https://"],
  [valid, { url: "https://0.0.0.0" }, "No caller can reach"],
  [valid, { port: 70_000 }, "port"],
  [valid, { limits: { requestSize: 1 } }, "requestBytes"],
  [valid, { limits: { turnMs: 0 } }, "limits.turnMs"],
  [valid, { tsl: {} }, '"tsl"'],
  [{ ...valid, documentationUrl: "http://10.0.0.1/" }, { url: "https://agent.example.com" }, "documentationUrl"],
  [[valid, { ...valid, name: "Other" }], {}, "its own path or tenant"],
  [[valid, { ...valid, path: "other" }], {}, "its own id"],
  [[valid, { ...valid, name: "Other", tenant: "t", auth: localIssuer() }], {}, "share one auth"],
])("serving fails at start with the way out (%#)", async (agents, options, text) => {
  await expect(serve(agents, { port: 0, dataDir: tempDir(), ...(options as object) })).rejects.toMatchObject(
    refusal(text),
  );
});

test("a port in use is named", async () => {
  const { server } = await startAgent();
  await expect(serve(valid, { port: server.port, dataDir: tempDir() })).rejects.toMatchObject(
    refusal("another program"),
  );
});

test("the health checks need no credential", async () => {
  const { url } = await startAgent();
  expect(await Promise.all(["healthz", "readyz"].map(async (path) => (await fetch(url + path)).status))).toEqual([
    200, 200,
  ]);
});
