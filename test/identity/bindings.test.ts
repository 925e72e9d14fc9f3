// Every scheme on every binding, over real TLS.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { anyOf, apiKeys, basicAuth, hashPassword, jwt, mutualTls, spiffeX509 } from "a2a-legate";
import { apiKey, basic, bearer, type Credential, clientCertificate, connect } from "a2a-legate/client";
import { decodeJwt, SignJWT, UnsecuredJWT } from "jose";
import { Agent } from "undici";
import { describe, expect, test } from "vitest";
import { type Issued, LOOPBACK } from "../../bench/certificates.js";
import type { Presenter } from "../../src/client/credentials/credential.js";
import { changeApiKey, createApiKey } from "../../src/identity/api-key-records.js";
import { startAgent } from "../support/agent.js";
import { runCli } from "../support/cli.js";
import { startIssuer } from "../support/issuer.js";
import { tempDir } from "../support/temp.js";
import { authority, basicHeader, capturedLog, dpopKey, openStore, thumbprintOf } from "./support.js";

const [issuer, stranger] = [await startIssuer(), await startIssuer()];
const [root, workloads, elsewhere] = [authority(), authority("/O=SPIFFE"), authority("/CN=Elsewhere")];
const worker = authority("/CN=Intermediate", { by: root }).issue("/CN=worker");
const svid = workloads.issue("/O=SPIRE", { subjectAltName: "URI:spiffe://example.org/planner" });
const [held, notHeld] = [elsewhere.issue("/CN=holder"), elsewhere.issue("/CN=holder")];
const { cert, key } = root.issue("/CN=agent", LOOPBACK);
const password = "correct horse battery staple";

let runs = 0;
const { lines, log } = capturedLog();
const auth = anyOf(
  jwt(issuer.options),
  apiKeys(),
  basicAuth({ users: { legacy: { passwordHash: await hashPassword(password) } } }),
  mutualTls({ ca: root.certPath }),
  spiffeX509({ bundles: { "example.org": workloads.certPath } }),
);
const whoami = { description: "Names the caller", run: ({ caller }: any) => `${caller.subject} ${++runs}` };
const agent = await startAgent({ auth, skills: { whoami } }, { issuer, tls: { cert, key }, grpcPort: 0, log });
const { entries } = await openStore(agent.storePath);
const good = await createApiKey(entries, { subject: "ci" });
const revoked = await createApiKey(entries, { subject: "ci" });
await changeApiKey(entries, revoked.record.id, { revokedAt: Date.now() });

const sent: string[] = [];

/** Shows exactly these headers, whatever the card says. */
function showing(headers: Presenter["headers"], certificate?: Issued): Credential {
  const recorded: Presenter["headers"] = async (request) => {
    const shown = await headers(request);
    sent.push(...Object.values(shown).map((value) => value.slice(-30)));
    return shown;
  };
  const tls = certificate && { cert: certificate.cert, key: certificate.key };
  return { satisfies: () => false, presenter: () => ({ headers: recorded, certificate: tls }) };
}

const token = (make: () => string | Promise<string>, certificate?: Issued) =>
  showing(async () => ({ authorization: `Bearer ${await make()}` }), certificate);
const minted = (claims = {}, header = {}) => token(() => issuer.mint(claims, header));

const [holder, thief] = [await dpopKey(), await dpopKey()];
const keyBound = await issuer.mint({ cnf: holder.cnf });
const certificateBound = await issuer.mint({ cnf: { "x5t#S256": thumbprintOf(held) } });
const proving = (prover: typeof holder, claims = {}) =>
  showing(({ method, url }) => prover.headers(keyBound, { htm: method, htu: url, ...claims }));

const claims = decodeJwt(agent.token);
const { kid, publicKey } = issuer.keys[0]!;
const publicPem = Buffer.from(publicKey.export({ type: "spki", format: "pem" }));
const [head, , signature] = agent.token.split(".");
const asMallory = Buffer.from(JSON.stringify({ ...claims, sub: "mallory" })).toString("base64url");

const BAD: [name: string, reason: string, credential: Credential][] = [
  ["nothing", "missing", showing(() => ({}))],
  ["an expired token", "expired", minted({ exp: Math.floor(Date.now() / 1000) - 10 })],
  ["a token for later", "not_yet_valid", minted({ nbf: Math.floor(Date.now() / 1000) + 3600 })],
  ["no expiry", "bad_claim", minted({ exp: undefined })],
  ["no subject", "bad_claim", minted({ sub: undefined })],
  ["no audience", "bad_claim", minted({ aud: undefined })],
  ["the wrong audience", "wrong_audience", minted({ aud: "another" })],
  ["the wrong issuer", "wrong_issuer", token(() => stranger.mint())],
  ["alg none", "bad_algorithm", token(() => new UnsecuredJWT(claims).encode())],
  [
    "HMAC with the public key",
    "bad_algorithm",
    token(() => new SignJWT(claims).setProtectedHeader({ alg: "HS256", kid }).sign(publicPem)),
  ],
  ["an unknown key", "unknown_key", token(() => stranger.mint({ iss: issuer.url }))],
  [
    "a key that the token brings along",
    "bad_signature",
    token(() => stranger.mint({ iss: issuer.url }, { kid, jwk: stranger.keys[0]!.jwk, jku: `${stranger.url}/jwks` })),
  ],
  ["altered claims", "bad_signature", token(() => `${head}.${asMallory}.${signature}`)],
  ["an ID token", "id_token", minted({ scope: undefined, nonce: "n" }, { typ: "JWT" })],
  ["a grant", "wrong_type", minted({}, { typ: "a2a-grant+jwt" })],
  ["something that is no token", "malformed", token(() => "not-a-token-of-any-kind")],
  ["a DPoP token as Bearer", "dpop_missing", token(() => keyBound)],
  ["a proof by another key", "dpop_invalid", proving(thief)],
  ["a replayed proof", "dpop_replayed", proving(holder, { jti: "used" })],
  ["a bound token with no certificate", "wrong_certificate", token(() => certificateBound)],
  ["a bound token with the wrong certificate", "wrong_certificate", token(() => certificateBound, notHeld)],
  ["an untrusted certificate", "untrusted_certificate", showing(() => ({}), held)],
  ["a revoked API key", "revoked", showing(() => ({ "x-api-key": revoked.key }))],
  ["a wrong password", "wrong_password", showing(() => basicHeader(`legacy:${password}!`))],
];

const GOOD: [name: string, subject: string, credential: Credential][] = [
  ["a JWT", "alice", bearer(agent.token)],
  ["a DPoP token", "alice", proving(holder)],
  ["a certificate-bound token", "alice", token(() => certificateBound, held)],
  ["an API key", "ci", apiKey(good.key)],
  ["Basic", "legacy", basic("legacy", password)],
  ["a certificate under an intermediate", "CN=worker", clientCertificate(worker)],
  ["an X.509-SVID", "spiffe://example.org/planner", clientCertificate(svid)],
];

async function send(credential: Credential, way = {}, streamed = false) {
  const peer = await connect(agent.url, { auth: credential, tls: { ca: root.cert }, ...way });
  try {
    const run = peer.send("hello");
    if (streamed) for await (const _ of run.events());
    return (await run).text;
  } finally {
    await peer.close();
  }
}

await send(proving(holder, { jti: "used" }));

describe.each([
  ["JSONRPC", "1.0"],
  ["HTTP+JSON", "1.0"],
  ["GRPC", "1.0"],
  ["JSONRPC", "0.3"],
  ["HTTP+JSON", "0.3"],
  ["GRPC", "0.3"],
  ["JSONRPC", "0.1"],
])("%s in A2A %s", (binding, version) => {
  test.each(GOOD)("%s is accepted", async (_name, subject, credential) => {
    expect(await send(credential, { binding, version }, true)).toBe(`${subject} ${runs}`);
  });

  test.each(BAD)("%s is refused, and no handler runs", async (_name, reason, credential) => {
    const before = runs;
    lines.length = 0;
    await expect(send(credential, { binding, version })).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
    expect(runs).toBe(before);
    expect(lines.filter(({ alert }) => !alert)).toMatchObject([
      { reason, scheme: expect.any(String), source: expect.stringMatching(/^[\da-f]{16}$/) },
    ]);
    for (const secret of [...sent.splice(0), "127.0.0.1"]) expect(JSON.stringify(lines)).not.toContain(secret);
  });
});

test("no URL that a token named was fetched", () => {
  expect(stranger.requests).toEqual([]);
});

test("a certificate under an intermediate works on a client's later connections", async () => {
  const late = authority("/CN=Intermediate", { by: root }).issue("/CN=late");
  const dispatcher = new Agent({ connect: { ca: root.cert, cert: late.cert, key: late.key }, pipelining: 0 });
  const peer = await connect(agent.url, { dispatcher });
  expect((await peer.send("hello")).text).toBe(`CN=late ${runs}`);
  await dispatcher.close();
});

test("the command line shows a client certificate", async () => {
  const both = join(tempDir(), "worker.pem");
  writeFileSync(both, worker.cert + worker.key);
  const result = await runCli(["send", "-a", agent.url, "--cert", both, "hello"], {
    env: { NODE_EXTRA_CA_CERTS: root.certPath },
  });
  expect(result, result.stderr).toMatchObject({ code: 0, stdout: `CN=worker ${runs}\n` });
});
