// Token exchange at a real OAuth server.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { clientCredentials, entraOnBehalfOf, jwt, type PeerOptions, peer, type Skill, tokenExchange } from "a2a-legate";
import { authorizationRequestOf } from "a2a-legate/delegation";
import { decodeJwt } from "jose";
import { pino } from "pino";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { listen } from "../client/misbehaving-agent.js";
import { artifactText, rawCaller, startAgent, startScripted, startSkill } from "../support/agent.js";
import { ROOT } from "../support/cli.js";
import { gate } from "../support/gate.js";
import { startIssuer } from "../support/issuer.js";
import { JWT_BEARER, startProvider, TOKEN_EXCHANGE } from "../support/oidc-provider.js";

const idp = await startProvider();
const machine = { grant_types: [TOKEN_EXCHANGE, JWT_BEARER], response_types: [] };
const [top, middle] = [await idp.register("top", machine), await idp.register("middle", machine)];
const signatureOf = (token: string) => token.split(".")[2]!;
type Work = Omit<Skill<any>, "description">;

const whoami: Work = {
  run: ({ caller }) => JSON.stringify([caller.subject, caller.client, caller.claims.aud, caller.claims.act]),
};

function relay(url: string, auth: PeerOptions["auth"]): Work {
  const next = peer(url, { auth });
  return { calls: [next], resumable: true, run: async (task) => (await task.call("ask", next, task.input.text)).text };
}

/** An agent behind a tap that keeps every byte sent to it. `kept()` is all that it logged or stored. */
async function startTapped(audience: string, work: Work, issuer = idp.url) {
  let wire = "";
  const logged: string[] = [];
  const tap = createServer((socket) => {
    const onward = connect(agent.server.port, "127.0.0.1").on("error", () => socket.destroy());
    socket.on("error", () => onward.destroy()).on("data", (bytes) => (wire += bytes));
    socket.pipe(onward).pipe(socket);
  });
  await once(tap.listen(0, "127.0.0.1").unref(), "listening");
  const url = `http://127.0.0.1:${(tap.address() as AddressInfo).port}/`;
  const log = pino({ level: "trace" }, { write: (line) => void logged.push(line) });
  const skills = { work: { description: audience, ...work } };
  const agent = await startAgent({ auth: jwt({ issuer, audience }), skills }, { url, log });
  onTestFinished(() => agent.close().then(() => void tap.close()));
  const kept = () => logged.join() + ["", "-wal"].map((end) => readFileSync(agent.storePath + end, "latin1")).join();
  const as = async (subject: string) => {
    const token = await idp.tokenFor(subject, audience);
    return { token, ...rawCaller(url, token) };
  };
  return { url, as, kept, wire: () => wire };
}

test("along three agents, the user's token is on no later wire, and no token is in a log or row", async () => {
  const leaf = await startTapped("leaf", {
    run: (task) => (task.turn === 1 ? task.needInput("Sure?") : whoami.run(task)),
  });
  const second = await startTapped("middle", relay(leaf.url, tokenExchange({ ...middle, audience: "leaf" })));
  const first = await startTapped("top", relay(second.url, tokenExchange({ ...top, resource: "middle" })));
  const alice = await first.as("alice");
  const { id } = await alice.send("a marked message");
  expect(JSON.parse(artifactText(await alice.send("yes", { taskId: id })))).toEqual([
    "alice",
    "middle",
    "leaf",
    { sub: "middle", act: { sub: "top" } },
  ]);

  const chain = [first, second, leaf];
  const tokens = chain.map(({ wire }) => /authorization: Bearer (\S+)/i.exec(wire())![1]!);
  expect(tokens.map((token) => decodeJwt(token).aud)).toEqual(["top", "middle", "leaf"]);
  for (const [at, { wire, kept }] of chain.entries()) {
    expect(tokens.map((token) => wire().includes(signatureOf(token)))).toEqual([0, 1, 2].map((hop) => hop === at));
    expect(kept()).toContain("a marked message");
    for (const token of tokens) expect(kept()).not.toContain(signatureOf(token));
  }
});

test("a failed exchange fails the call, and nothing is sent", async () => {
  const leaf = await startTapped("leaf", whoami);
  const first = await startTapped("top", relay(leaf.url, tokenExchange({ ...top, audience: "leaf" })));
  const barred = await first.as("barred");
  expect((await barred.send("go")).status.state).toBe("TASK_STATE_FAILED");
  expect(leaf.wire()).not.toMatch(/POST|authorization/i);
  expect(first.kept()).toContain("invalid_target");
  expect(first.kept()).not.toContain(signatureOf(barred.token));
});

test("a token that has run out for its issuer, though not yet for the agent, pauses the task", async () => {
  const token = await idp.tokenFor("alice", "top");
  vi.setSystemTime((decodeJwt(token).exp! + 1) * 1000);
  onTestFinished(() => void vi.useRealTimers());
  const leaf = await startTapped("leaf", whoami);
  const first = await startTapped("top", relay(leaf.url, tokenExchange({ ...top, audience: "leaf" })));
  expect(authorizationRequestOf(await rawCaller(first.url, token).send("go"))?.type).toBe("token");
});

test("an exchanged token that the peer refuses is not used again", async () => {
  const [revoked, trusted] = [await startIssuer(), await startIssuer()];
  const leaf = await startAgent({}, { issuer: trusted });
  const tokens = [await revoked.mint(), await trusted.mint()];
  const { url: issuer } = await listen((_, response) =>
    response
      .setHeader("content-type", "application/json")
      .end(JSON.stringify({ access_token: tokens.shift(), token_type: "Bearer", expires_in: 600 })),
  );
  const client = { issuer: trusted.url, metadata: { token_endpoint: issuer }, clientId: "top", clientSecret: "secret" };
  const { alice } = await startSkill(relay(leaf.url, tokenExchange({ ...client, audience: "leaf" })), {
    issuer: trusted,
  });
  expect([artifactText(await alice.send("one")), artifactText(await alice.send("two"))]).toEqual(["one", "two"]);
});

test("Entra's form sends the token as an assertion, and names the peer by its scope", async () => {
  const leaf = await startTapped("api://leaf", whoami);
  const first = await startTapped("top", relay(leaf.url, entraOnBehalfOf({ ...top, scopes: ["api://leaf/.default"] })));
  const alice = await first.as("alice");
  expect(artifactText(await alice.send("go"))).toBe('["alice","top","api://leaf",null]');
  expect(idp.exchanges.at(-1)).toEqual({
    grant_type: JWT_BEARER,
    assertion: alice.token,
    requested_token_use: "on_behalf_of",
    scope: "api://leaf/.default",
  });
});

test("a partner on another provider sees this agent's own credential, and nothing of the user", async () => {
  const theirs = await startProvider({ audience: "partner" });
  const partner = await startTapped("partner", whoami, theirs.url);
  const first = await startTapped("top", relay(partner.url, clientCredentials(theirs.clientOf("service"))));
  const alice = await first.as("alice");
  expect(artifactText(await alice.send("go"))).toBe('["service","service","partner",null]');
  for (const hidden of [signatureOf(alice.token), "alice"]) expect(partner.wire()).not.toContain(hidden);
});

describe("an exchange", async () => {
  const token = await idp.tokenFor("alice", "top");
  const alice = { issuer: idp.url, subject: "alice", name: "", scopes: ["tasks:read"], schemes: [], claims: {} };
  const subject = (changes: object = {}) => ({ caller: { ...alice, ...changes }, token: () => token });

  test("is cached by issuer, tenant, subject, actor, audience and scope", async () => {
    const exchange = tokenExchange({ ...top, audience: "leaf" });
    const before = idp.exchanges.length;
    const same = await Promise.all([exchange.tokenFor(subject()), exchange.tokenFor(subject())]);
    same.push(await exchange.tokenFor(subject()));
    expect([new Set(same).size, idp.exchanges.length - before]).toEqual([1, 1]);
    const callers = [
      { issuer: "renamed", claims: { iss: idp.url } },
      { tenant: "acme" },
      { subject: "bob" },
      { client: "other" },
      { claims: { act: { sub: "earlier" } } },
      { scopes: [] },
    ];
    const others = await Promise.all([
      ...callers.map((changes) => exchange.tokenFor(subject(changes))),
      tokenExchange({ ...top, audience: "other" }).tokenFor(subject()),
      tokenExchange({ ...top, audience: "leaf", scopes: ["admin"] }).tokenFor(subject()),
    ]);
    expect(new Set([...same, ...others]).size).toBe(9);
    await expect(exchange.tokenFor(subject({ expiresAt: 1 }))).rejects.toThrow("expired");
  });

  test("that failed is not cached", async () => {
    const exchange = tokenExchange({ ...top, audience: "leaf" });
    await expect(exchange.tokenFor({ ...subject(), token: () => "unknown" })).rejects.toThrow("invalid_grant");
    expect(decodeJwt(await exchange.tokenFor(subject())).sub).toBe("alice");
  });

  test.each([{ claims: { iss: "https://other.invalid" } }, { issuer: "https://other.invalid" }])(
    "never shows its issuer the token of %j",
    async (changes) => {
      const before = idp.requests.length;
      const exchange = tokenExchange({ ...top, audience: "leaf" });
      await expect(exchange.tokenFor(subject(changes))).rejects.toThrow("has no access token from");
      expect(idp.requests).toHaveLength(before);
    },
  );
});

test("after kill -9, the parent exchanges the stored token again and finds its child", async () => {
  const release = gate();
  let runs = 0;
  const leaf = await startTapped("leaf", { run: () => void runs++ || release.opened.then(() => "done") });
  const settings = {
    program: `${ROOT}test/delegation/parent-agent.ts`,
    env: { EXCHANGE: JSON.stringify({ ...top, audience: "leaf" }), PEER: leaf.url },
  };
  const token = await idp.tokenFor("alice", "top");
  const first = await startScripted(settings);
  const { id } = await rawCaller(first.url, token).start("go");
  await expect.poll(() => runs).toBe(1);
  await first.stop("SIGKILL");
  const second = await startScripted({ ...settings, store: first.store });
  release.open();
  await expect.poll(async () => artifactText(await rawCaller(second.url, token).get(id))).toBe("attempt 2: done");
  expect(runs).toBe(1);
}, 120_000);
