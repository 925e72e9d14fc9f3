// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the file's variables
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { serve } from "a2a-legate";
import { readGatewayConfig } from "a2a-legate/gateway";
import { expect, onTestFinished, test } from "vitest";
import { checkGatewayConfig } from "../../src/gateway/config/check-config.js";
import { configJsonSchema } from "../../src/gateway/config/schema.js";
import { artifactText, rawCaller, userMessage } from "../support/agent.js";
import { ROOT } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { eventually, issuer, startRecorder } from "./support.js";

function read(text: string | Buffer, env = {}) {
  const path = join(tempDir(), "gateway.yaml");
  writeFileSync(path, text);
  return readGatewayConfig(path, env);
}

const AUTH = "auth: { type: localIssuer }\n";
const ONE = `${AUTH}upstreams:\n  a:\n    url: http://127.0.0.1:1\n`;

test("the JSON Schema in the package is the one that `legate gateway --schema` prints", () => {
  expect(JSON.parse(readFileSync(`${ROOT}src/gateway/gateway.schema.json`, "utf8"))).toEqual(configJsonSchema());
});

test.each([
  ["", "1:1: upstreams: is required"],
  ["auth: { type: jwt, issuer: 'https://idp.example' }", "1:1: auth.audience: is required"],
  [`${AUTH}upstreams: {}`, "2:1: upstreams: needs at least one"],
  [`${ONE}    scope: {}`, "5:5: upstreams.a.scope: is not a setting"],
  [`${ONE}    allow:`, "5:5: upstreams.a.allow: has no value"],
  [`${ONE}    allow: [{}]`, "5:13: upstreams.a.allow.0: a rule with no condition"],
  [`${ONE}    url: again`, "5:5: Map keys must be unique"],
  [`${ONE}\tpath: x`, "5:1: Tabs are not allowed"],
  [`${ONE}port: http`, "5:1: port: expected a whole number from 0 to 65535"],
  [`${ONE}port: "70000"`, "5:1: port: expected a whole number from 0 to 65535"],
  [`${ONE}limits:\n  turnMS: 5`, "6:3: limits.turnMS: is not a setting"],
  [`${ONE}store: \${MISSING}`, "5:8: the environment variable MISSING is not set"],
  [`${ONE}store: \${A B}`, "5:8: write a variable as"],
  [`${ONE}tls: { cert: no.pem, key: no.pem }`, "5:8: tls.cert: ENOENT"],
  [`${ONE}push:\n  allow:\n    - https://a.example\n    - https://b.example/path`, "8:7: push.allow.1: The allow-list"],
  [`${ONE}push:\n  allow:\n    - *.example.com`, "7:7: this is read as an alias"],
  [`${ONE}    credential: { type: bearer }`, "5:5: upstreams.a.credential.token: is required"],
  [`${ONE}    auth: { type: jwtt }`, "5:13: upstreams.a.auth.type: "],
  [`${ONE}    auth: { type: jwt, issuer: nowhere, audience: a }`, "5:5: upstreams.a.auth: jwt(): issuer"],
  [`${ONE}    grant: { action: a, object: b }`, "3:3: upstreams.a: A skill needs a grant"],
  [`${ONE}  b c: { url: http://127.0.0.1:1 }`, "5:3: upstreams.b c: a name has letters"],
  [`${ONE}  b: { url: "agent:8000" }`, "5:8: upstreams.b.url: It must be an absolute URL"],
  [ONE.replace(AUTH, ""), "2:3: upstreams.a: needs `auth`"],
  [Buffer.from(`\ufeff${ONE}`, "utf16le"), "1:1: the file is not UTF-8"],
])("fault %#: %j", (text, expected) => {
  expect(() => read(text)).toThrow(`gateway.yaml:${expected}`);
});

test("every fault is listed, and no secret is", () => {
  const text = `${ONE}    credential: { type: bearer, token: "\${TOKEN}" }\nport: \${TOKEN}`;
  const failing = () => read(text, { TOKEN: "top\nsecret" });
  expect(failing).toThrow(/:5:5: .*\n.*:6:1: [^\n]*$/);
  expect(failing).not.toThrow(/secret/);
});

test("a variable stays one value, and a BOM and CRLF change nothing", () => {
  const text = `\ufeff${ONE}    card:\n      name: \${NAME} $\${NAME} $5\nport: \${PORT}\nhost: \${HOST:-localhost}\n`;
  const { agents, options } = read(text.replaceAll("\n", "\r\n"), { NAME: "x\nauth: ${PORT}", PORT: "81" });
  expect([agents[0]!.name, options]).toEqual(["x\nauth: ${PORT} ${NAME} $5", { port: 81, host: "localhost" }]);
});

test("a check finds what only a start would", async () => {
  await checkGatewayConfig(read(ONE));
  await expect(checkGatewayConfig(read(`${ONE}host: 0.0.0.0`))).rejects.toThrow("To listen on 0.0.0.0");
  const clash = read(`${ONE}  b: { url: http://127.0.0.1:1, path: a }`);
  await expect(checkGatewayConfig(clash)).rejects.toThrow("Two agents would be served");
});

test("the file's rules are enforced for each upstream, and one that hangs or is down holds up no other", async () => {
  const [open, strict, hanging, down] = await Promise.all([1, 2, 3, 4].map(() => startRecorder()));
  hanging!.answer = () => undefined;
  await down!.close();
  const { agents, options } = read(
    `
port: 0
store: tasks.db
limits: { shutdownMs: 50, concurrentTurns: 2 }
auth:
  type: anyOf
  of:
    - { type: jwt, issuer: "${issuer.url}", audience: ${issuer.audience} }
    - { type: apiKeys }
owner: tenant
upstreams:
  open: { url: "${open!.url}", credential: { type: bearer, token: "\${TOKEN}" }, a2aVersion: 1.0 }
  hanging: { url: "${hanging!.url}" }
  down: { url: "${down!.url}" }
  strict:
    url: ${strict!.url}
    owner: caller
    scopes: { write: [strict] }
    allow: [{ claims: { groups: admins } }, { operations: [read] }]
    inputModes: [application/json]
    data: { type: object, required: [n], properties: { n: { type: integer } } }
`,
    { TOKEN: "own-token" },
  );
  const server = await serve(agents, options);
  onTestFinished(server.close);
  const at = async (path: string, claims = {}) => rawCaller(`${server.url}${path}/`, await issuer.mint(claims));
  const outcome = async (path: string, claims: object, content: string | object[]) => {
    const { status, error } = await (await at(path, claims)).rpc("SendMessage", { message: userMessage(content) });
    return status === 200 ? (error?.code ?? "ok") : status;
  };

  for (const _ of [1, 2, 3]) await (await at("hanging")).start("hello");
  await eventually(() => expect(hanging!.received).toHaveLength(2));
  expect(await outcome("down", {}, "hello")).toBe(503);
  const { id } = await (await at("open", { tenant: "acme" })).send("hello");
  expect(open!.received[0]!.headers.authorization).toBe("Bearer own-token");
  expect(artifactText(await (await at("open", { sub: "bob", tenant: "acme" })).get(id))).toBe("hello");
  await expect((await at("strict", { tenant: "acme" })).get(id)).rejects.toMatchObject({ code: -32001 });

  const [admin, good] = [{ scope: "strict", groups: ["staff", "admins"] }, [{ data: { n: 1 } }]];
  expect([
    await outcome("strict", { groups: ["admins"] }, good),
    await outcome("strict", { scope: "strict", groups: ["staff"] }, good),
    await outcome("strict", admin, "text"),
    await outcome("strict", admin, [{ data: { n: "one" } }]),
    await outcome("strict", admin, good),
  ]).toEqual([403, 403, -32005, -32602, "ok"]);
  expect(strict!.received).toHaveLength(1);
});
