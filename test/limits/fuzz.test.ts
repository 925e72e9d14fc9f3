// Damaged input gives a result or an A2AError, and nothing else. The parsers of cards, requests, results, errors,
// event streams and token claims have property tests of their own, beside their other tests.

import { X509Certificate } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { A2AError } from "a2a-legate";
import { readGatewayConfig } from "a2a-legate/gateway";
import { InvalidArgumentError } from "commander";
import * as fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { issueCertificate } from "../../bench/certificates.js";
import { BadDiff, parseDiff } from "../../examples/security-reviewer/diff.js";
import { parseCredential } from "../../src/cli/credential-flags.js";
import { moment } from "../../src/cli/time-flag.js";
import { readPin } from "../../src/client/discovery/lock-file.js";
import { readSignature } from "../../src/client/receipt.js";
import { readNotification } from "../../src/client/receiver/notification.js";
import { restrictionsOf } from "../../src/identity/certificate-extensions.js";
import { Challenges } from "../../src/identity/challenges.js";
import { certificateReader } from "../../src/identity/client-certificates.js";
import { sourceOf } from "../../src/identity/source.js";
import { classifyAddress } from "../../src/net/address.js";
import { AllowList } from "../../src/net/allow-list.js";
import { retryAfterSeconds } from "../../src/net/http.js";
import { parseJson } from "../../src/net/json.js";
import { GRANT_HEADER } from "../../src/protocol/authorization.js";
import { parseSecrets } from "../../src/store/secrets.js";
import { startAgent, userMessage } from "../support/agent.js";
import { ROOT } from "../support/cli.js";
import { writeGrant } from "../support/grants.js";
import { tempDir } from "../support/temp.js";
import { corrupted, mutated, retyped } from "./mutations.js";

const folder = tempDir();
const RUNS = Number(process.env.FUZZ_RUNS ?? 300);

/** Also fails if every input was refused, since then little of the parser was reached. */
async function survives<Input>(inputs: fc.Arbitrary<Input>, parse: (input: Input) => unknown, Refusal: any = A2AError) {
  let read = 0;
  const property = fc.property(inputs, (input) => {
    try {
      parse(input);
      read++;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  });
  await fc.assert(property, { numRuns: RUNS });
  expect(read).toBeGreaterThan(0);
}

function inFile(text: string): string {
  writeFileSync(join(folder, "input"), text);
  return join(folder, "input");
}

const base64url = (value: unknown) => Buffer.from(JSON.stringify(value ?? null)).toString("base64url");

describe("JSON", () => {
  const depthOf = (value: any): number =>
    value && typeof value === "object" ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;

  test("is refused exactly when it is too deep", async () => {
    const tricky = fc.string({ unit: fc.constantFrom(...'"\\[]{},1e') });
    await fc.assert(
      fc.property(tricky, fc.jsonValue(), (text, value) => {
        const document = [text, { [text]: value }];
        const json = JSON.stringify(document);
        expect(parseJson(json, depthOf(document))).toEqual(JSON.parse(json));
        expect(() => parseJson(json, depthOf(document) - 1)).toThrow("nested deeper");
      }),
    );
  });

  test("may be damaged", () => survives(corrupted(Buffer.from('{"a":["b\\"c",1.5e3]}')), (json) => parseJson(json, 3)));
});

describe("files", () => {
  test("a diff", async () => {
    const sample = readFileSync(`${ROOT}examples/security-reviewer/sample.diff`, "utf8");
    const [a, b] = ["a", "b"].map((side) => `"${side}/\\303\\251 x"`);
    const quoted = `diff --git ${a} ${b}\nindex 1..2\n--- ${a}\n+++ ${b}\n@@ -1 +1 @@\n-a\n+b\n`;
    await survives(mutated(sample, quoted), parseDiff, BadDiff);
  });

  test("a lock file", async () => {
    const url = "https://agent.invalid/";
    const pin = {
      keys: [{ kty: "EC", crv: "P-256", x: "x", y: "y" }],
      card: { name: "A", url, skills: [{ id: "s" }] },
    };
    const lock = { lockVersion: 1, agents: { [url]: pin } };
    const texts = fc.oneof(
      mutated(JSON.stringify(lock)),
      retyped(lock).map((value) => JSON.stringify(value)),
    );
    await survives(texts, (text) => readPin(inFile(text), url));
  });

  test("a gateway's YAML", async () => {
    const yaml = readFileSync(new URL("gateway.yaml", import.meta.url), "utf8");
    const read = (text: string) => readGatewayConfig(inFile(text), { TOKEN: "t" });
    expect(read(yaml).agents).toHaveLength(2);
    await survives(mutated(yaml), read);
  });
});

describe("certificates", () => {
  const extensions = { keyUsage: "critical,digitalSignature", subjectAltName: "DNS:a" };
  const issued = issueCertificate(folder, { subject: "/CN=a", extensions });
  const { raw } = new X509Certificate(issued.cert);

  // Its caller refuses a certificate for which it throws.
  test("whose DER is damaged", () =>
    survives(corrupted(raw), (der) => restrictionsOf({ raw: der } as any), RangeError));

  const pem = encodeURIComponent(issued.cert);
  test.each([
    ["client-cert", `:${raw.toString("base64")}:`],
    ["x-forwarded-client-cert", `By=spiffe://a/b;Hash=00;Cert="${pem}";Subject="CN=a"`],
    ["x-ssl-cert", pem],
  ])("in a proxy's %s", async (header, valid) => {
    const reader = certificateReader({ addresses: ["127.0.0.1"], header });
    const read = (value: string) =>
      reader({ remoteAddress: "127.0.0.1", header: (name: string) => (name === header ? value : undefined) } as any);
    expect(read(valid)).toHaveLength(1);
    await survives(mutated(valid), read);
  });
});

describe("short texts", () => {
  const addresses = mutated("10.1.2.3", "::ffff:10.1.2.3", "2001:db8::1", "fe80::1%eth0", "1:2:3:4:5:6:7:8");
  const receipt = `${base64url({ alg: "ES256", typ: "a2a-receipt+jwt", kid: "k" })}.${base64url({ digests: [] })}.AAAA`;

  test.each<[string, fc.Arbitrary<string>, (text: string) => unknown]>([
    ["an address", addresses, (text) => [classifyAddress(text), sourceOf(text)]],
    ["a credential", mutated("Bearer abc", "Basic YTpi", "legate_abc"), parseCredential],
    ["LEGATE_SECRET", mutated(`${"A".repeat(43)}=, ${"B".repeat(43)}`), (text) => parseSecrets(text, "the test")],
    ["a receipt's signature", mutated(receipt), (text) => readSignature(text, [])],
  ])("%s", (_, texts, parse) => survives(texts, parse));

  test("an allow-list entry, which allows no unrelated host", async () => {
    const entries = mutated("https://hooks.example.com:8443", "*.hooks.example.com", "10.0.0.0/8", "http://[::1]:9");
    const other = new URL("https://other.invalid/");
    await survives(entries, (entry) => expect(new AllowList([entry]).refuseUrl(other)).toBeDefined());
  });

  test("Retry-After", async () => {
    await survives(mutated("120", "Sat, 02 Jan 2027 10:00:00 GMT"), (text) =>
      expect(retryAfterSeconds({ "retry-after": text }) ?? 0).toBeGreaterThanOrEqual(0),
    );
  });

  test("a time on the command line", async () => {
    const times = mutated("2027-01-31T09:30:00.5+01:00", "2027-01-31", "1.5h");
    await survives(times, (text) => expect(moment(text)).not.toBeNaN(), InvalidArgumentError);
  });

  test("a challenge stays one header, whatever it quotes", async () => {
    const challenges = new Challenges("https://agent.invalid/", [], []);
    await survives(mutated("tasks:read"), (scope) =>
      expect(challenges.insufficientScope([scope], false)[0]).toMatch(/^Bearer (\w+="[ !#-[\]-~]*"(, |$)){3}$/),
    );
  });
});

const file = { artifactId: "a", parts: [{ kind: "file", file: { bytes: "AA==" } }] };

test.each([
  { statusUpdate: { taskId: "t", contextId: "c", status: { state: "TASK_STATE_WORKING", message: userMessage("a") } } },
  { kind: "task", id: "t", contextId: "c", status: { state: "working" }, artifacts: [file] },
  { id: "t", artifact: { index: 0, parts: [{ type: "text", text: "a" }] } },
])("a push notification (%#)", (event) =>
  survives(retyped(event), (body) => readNotification(Buffer.from(JSON.stringify(body)), 100)),
);

describe("a server never answers 500 to a damaged", () => {
  let agent: Awaited<ReturnType<typeof startAgent>>;
  let id: string;

  beforeAll(async () => {
    agent = await startAgent();
    await agent.alice.send("older");
    ({ id } = await agent.alice.send("ask"));
  });

  async function neverFails<Input>(inputs: fc.Arbitrary<Input>, ask: (input: Input) => [string, object?, object?]) {
    const property = fc.property(inputs, async (input) => {
      const [path, more, body] = ask(input);
      const headers = { authorization: `Bearer ${agent.token}`, "content-type": "application/json", ...more };
      const response = await fetch(agent.url + path, {
        headers,
        ...(body && { method: "POST", body: JSON.stringify(body) }),
      });
      await response.body?.cancel();
      expect(response.status).toBeLessThan(500);
    });
    await fc.assert(property, { numRuns: RUNS / 5 });
  }
  const inHeader = (...seeds: string[]) => mutated(...seeds).map((text) => text.replace(/[^ -~\xa0-\xff]/g, ""));

  test("path or query", () => {
    const query = "pageSize=1&status=TASK_STATE_WORKING&statusTimestampAfter=2027-01-01T00:00:00+01:00&historyLength=1";
    return neverFails(mutated(`tasks?${query}`, `v1/tasks/${id}`, `tasks/${id}/pushNotificationConfigs/c`), (path) => [
      path,
    ]);
  });

  test("cursor", async () => {
    const { nextPageToken } = await agent.alice.call("ListTasks", { pageSize: 1 });
    const cursors = mutated(Buffer.from(nextPageToken, "base64url").toString());
    await neverFails(cursors, (text) => [`tasks?pageToken=${Buffer.from(text).toString("base64url")}`]);
  });

  test.each([
    ["authorization", () => `Bearer ${agent.token}`],
    ["a2a-version", () => "1.0"],
    ["a2a-extensions", () => "urn:a2a-legate:integrity:v1, https://example.com/x"],
    ["last-event-id", () => "1"],
    ["traceparent", () => `00-${"1".repeat(32)}-${"2".repeat(16)}-01`],
  ])("%s header", (name, valid) =>
    neverFails(inHeader(valid()), (value) => [`tasks/${id}:subscribe`, { [name]: value }, {}]),
  );

  test("grant", async () => {
    const valid = await writeGrant(agent.issuer, "1");
    const [header, claims, signature] = valid.split(".") as [string, string, string];
    const read = (part: string) => retyped(JSON.parse(Buffer.from(part, "base64url").toString())).map(base64url);
    const grants = fc.oneof(
      inHeader(valid),
      read(header).map((other) => `${other}.${claims}.${signature}`),
      read(claims).map((other) => `${header}.${other}.${signature}`),
    );
    await neverFails(grants, (grant) => [
      "message:send",
      { [GRANT_HEADER]: grant },
      { message: userMessage("deploy 1") },
    ]);
  });
});
