// How far a grant reaches: across replicas, bindings, tenants and links of a chain.

import { bearer, connect, jwt, postgres, serve } from "a2a-legate";
import { authorizationRequestOf, authorize, narrowGrant } from "a2a-legate/delegation";
import { decodeJwt } from "jose";
import { describe, expect, onTestFinished, test } from "vitest";
import { scriptedAgent } from "../../examples/scripted-agent/agent.js";
import { listen } from "../client/misbehaving-agent.js";
import { artifactText, rawCaller, startAgent, startSkill } from "../support/agent.js";
import { writeGrant } from "../support/grants.js";
import { startIssuer } from "../support/issuer.js";
import { freshDatabase, hasPostgres } from "../support/postgres.js";
import { tempDir } from "../support/temp.js";

const issuer = await startIssuer();
const token = await issuer.mint();
const holding = (url: string, grant: string) => rawCaller(url, token, { "a2a-grant": grant });

test.skipIf(!hasPostgres("grants on replicas"))(
  "replicas spend a grant once, and answer each other's requests",
  async () => {
    const database = await freshDatabase();
    const one = await startAgent({ store: postgres(database) }, { issuer });
    const two = await startAgent({ store: postgres(database) }, { issuer });
    onTestFinished(async () => void (await Promise.all([one.close(), two.close()])));
    const grant = await writeGrant(issuer, "1");
    const tasks = await Promise.all([one, two, one, two].map(({ url }) => holding(url, grant).send("deploy 1")));
    expect(tasks.map(artifactText).sort()).toEqual(["", "", "", "deployed 1"]);

    const task = await one.alice.send("deploy 2");
    const stream = await one.alice.stream("SubscribeToTask", { id: task.id });
    await authorize(await connect(two.url, { auth: bearer(token) }), task, { grant: await writeGrant(issuer, "2") });
    expect((await stream.rest()).at(-1).statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
    expect(artifactText(await one.alice.get(task.id))).toBe("deployed 2");
  },
);

test("a grant travels in gRPC metadata", async () => {
  const { url } = await startAgent({}, { issuer, grpcPort: 0 });
  const agent = await connect(url, { auth: bearer(token), binding: "GRPC" });
  onTestFinished(agent.close);
  const headers = { "a2a-grant": await writeGrant(issuer, "1") };
  expect([agent.endpoint.binding, (await agent.send("deploy 1", { headers })).text]).toEqual(["GRPC", "deployed 1"]);
  expect((await agent.send("deploy 1", { headers }).settled()).text).toContain("already used");
});

test("a grant for one tenant's agent does not count at another's", async () => {
  const settings = { auth: jwt(issuer.options), grants: { issuers: [issuer.url] } };
  const agents = ["staging", "live"].map((tenant) => scriptedAgent({ ...settings, id: tenant, tenant }));
  const { url, close } = await serve(agents, { port: 0, dataDir: tempDir() });
  onTestFinished(close);
  const { agent: aud } = authorizationRequestOf(await rawCaller(`${url}staging/`, token).send("deploy 1"))!;
  const grant = await writeGrant(issuer, "1", { aud });
  await expect(holding(`${url}live/`, grant).send("deploy 1")).rejects.toThrow("another agent");
  expect(artifactText(await holding(`${url}staging/`, grant).send("deploy 1"))).toBe("deployed 1");
});

test("a caller's own approval does not count under another of its names", async () => {
  const { url } = await startAgent({}, { issuer });
  const headers = { "a2a-grant": await writeGrant(issuer, "1", { sub: "Alice@example.com" }) };
  const alice = rawCaller(url, await issuer.mint({ email: "alice@example.com" }), headers);
  await expect(alice.send("deploy 1")).rejects.toThrow("their own request");
});

test("the client sends no secret that the task did not ask for", async () => {
  const need = { name: "tracker", origin: "https://tracker.invalid" };
  const { url, alice } = await startSkill({ run: (task) => task.needCredential(need) }, { issuer });
  const agent = await connect(url, { auth: bearer(token) });
  await expect(authorize(agent, await alice.send("go"), { grant: "a.b.c" })).rejects.toThrow("was not sent");
});

describe("a chain of grants", () => {
  async function startChain() {
    const delegate = await startIssuer();
    const { url: iss } = await listen((_, response) => response.end(JSON.stringify({ keys: [delegate.keys[0]!.jwk] })));
    const grants = { issuers: [issuer.url], audience: issuer.audience, delegates: [iss], maxDepth: 2 };
    const { url } = await startAgent({ grants }, { issuer });
    const root = (claims = {}) => writeGrant(issuer, "1", { aud: [iss, "scripted"], act: { sub: "ci" }, ...claims });
    const narrow = (parent: string) =>
      narrowGrant({ issuer: iss, ...delegate.keys[0]! }, parent, { presenter: "alice" });
    const forge = async (parent: string, changes: object) =>
      writeGrant(delegate, "1", { ...decodeJwt(await narrow(parent)), ...changes });
    return { root, narrow, forge, send: (grant: string) => holding(url, grant).send("deploy 1") };
  }

  test("is capped in depth, and serves once however often it is narrowed", async () => {
    const { root, narrow, send } = await startChain();
    const once = await narrow(await root());
    const twice = await narrow(once);
    await expect(send(await narrow(twice))).rejects.toThrow("grants.maxDepth");
    expect(artifactText(await send(twice))).toBe("deployed 1");
    expect((await send(once)).status.message.parts[0].text).toContain("already used");
  });

  test("is refused if any link widens it, though a listed delegate signed that link", async () => {
    const { root, narrow, forge, send } = await startChain();
    const parent = await root({ task_id: "one" });
    const detail = { type: "a2a_task", actions: ["deploy"], identifier: "1" };
    const { exp = 0, aud } = decodeJwt(parent);
    for (const [changes, reason] of [
      [{ authorization_details: [detail, { ...detail, identifier: "2" }] }, "adds an action or object"],
      [{ authorization_details: [{ ...detail, actions: ["deploy", "delete"] }] }, "adds an action or object"],
      [{ aud: [aud, "more"].flat() }, "adds an audience"],
      [{ exp: exp + 1 }, "lasts longer"],
      [{ sub: "cto" }, "another approver"],
      [{ act: { sub: "alice" } }, "earlier actors"],
      [{ task_id: undefined }, "task_id"],
      [{ parent: await root({ aud: "scripted" }) }, "not addressed to"],
      [{ parent: undefined }, "grants.issuers"],
    ] as const) {
      await expect(send(await forge(parent, changes))).rejects.toThrow(reason);
    }
    await expect(send(await narrow(await forge(parent, { sub: "cto" })))).rejects.toThrow("another approver");
  });
});
