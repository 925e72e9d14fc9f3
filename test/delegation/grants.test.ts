import { readFileSync } from "node:fs";
import { skill } from "a2a-legate";
import { authorizationRequestOf, grantPart, issueGrant, narrowGrant } from "a2a-legate/delegation";
import * as fc from "fast-check";
import { decodeJwt } from "jose";
import { describe, expect, test } from "vitest";
import { grantClaimsSchema, permits } from "../../src/delegation/grant.js";
import { artifactText, rawCaller, startAgent, userMessage } from "../support/agent.js";
import { writeGrant } from "../support/grants.js";
import { startIssuer } from "../support/issuer.js";

const agent = await startAgent();
const { alice, issuer, url, token } = agent;
const holding = (grant: string, at = agent) => rawCaller(at.url, at.token, { "a2a-grant": grant });
const said = (task: any) => task.status.message.parts[0].text;
const now = Math.floor(Date.now() / 1000);

describe("a grant", () => {
  test("lets its action through once", async () => {
    const caller = holding(await writeGrant(issuer, "4472"));
    const tasks = await Promise.all([1, 2, 3, 4].map(() => caller.send("deploy 4472")));
    expect(tasks.map(artifactText).sort()).toEqual(["", "", "", "deployed 4472"]);
    expect(said(tasks.find((task) => !task.artifacts))).toContain("already used");
  });

  test("for another build is not spent, and the task asks for the right one", async () => {
    const caller = holding(await writeGrant(issuer, "4472"));
    const task = await caller.send("deploy 9999");
    expect(said(task)).toContain("another action or object");
    expect(authorizationRequestOf(task)).toMatchObject({
      type: "approval",
      action: "deploy",
      object: "9999",
      presenter: "alice",
      agent: url,
    });
    expect(artifactText(await caller.send("deploy 4472"))).toBe("deployed 4472");
  });

  test.each([
    ["has expired", { exp: now - 60 }, {}, "expired"],
    ["lasts a day", { exp: now + 86_400 }, {}, "lasts too long"],
    ["is dated in the future", { iat: now + 86_400, exp: now + 86_700 }, {}, "lasts too long"],
    ["is for another agent", { aud: "other" }, {}, "another agent"],
    ["is another caller's", { act: { sub: "bob" } }, {}, "another caller"],
    ["names the caller only as an earlier actor", { act: { sub: "bob", act: { sub: "alice" } } }, {}, "another caller"],
    ["is for another tenant", { tenant: "acme" }, {}, "another tenant"],
    ["is the caller's own approval", { sub: "alice" }, {}, "their own request"],
    ["is from an unlisted issuer", { iss: "https://other.invalid" }, {}, "grants.issuers"],
    ["has no id", { jti: undefined }, {}, "claims of a grant"],
    [
      "has a limit that we cannot read",
      { authorization_details: [{ type: "a2a_task", actions: ["deploy"], identifier: "1", locations: ["eu"] }] },
      {},
      "claims of a grant",
    ],
    ["is an access token", {}, { typ: "at+jwt" }, "typ"],
  ])("that %s refuses the request", async (_, claims, header, reason) => {
    const { status, error } = await holding(await writeGrant(issuer, "1", claims, header)).rpc("SendMessage", {
      message: userMessage("deploy 1"),
    });
    expect([status, error.message]).toEqual([403, expect.stringContaining(reason)]);
  });

  test("with another key's signature is refused, and a real one is no access token", async () => {
    const forged = await writeGrant(
      { ...issuer, keys: [{ ...(await startIssuer()).keys[0]!, kid: issuer.keys[0]!.kid }] },
      "1",
    );
    await expect(holding(forged).send("deploy 1")).rejects.toThrow("signature");
    const asToken = rawCaller(url, await writeGrant(issuer, "1", { scope: "tasks:read" }));
    expect((await asToken.rpc("ListTasks", {})).status).toBe(401);
  });

  test("in a data part works, and reaches neither the handler, the history nor the database", async () => {
    const [grant, unused] = [await writeGrant(issuer, "7"), await writeGrant(issuer, "8")];
    expect(artifactText(await alice.send([{ text: "deploy 7" }, grantPart(grant)]))).toBe("deployed 7");
    const echoed = await alice.send([{ text: "echo" }, grantPart(unused)]);
    expect([echoed.artifacts[0].parts, echoed.history[0].parts]).toEqual([[{ text: "echo" }], [{ text: "echo" }]]);
    await alice.send([{ text: "deploy 9" }, grantPart(unused)]);
    const stored = readFileSync(agent.storePath, "latin1") + readFileSync(`${agent.storePath}-wal`, "latin1");
    for (const secret of [grant, unused, token]) expect(stored).not.toContain(secret.split(".")[2]);
  });

  test("is checked for a skill before its handler runs, against its approvers and arguments", async () => {
    const run = skill({
      description: "Deploys",
      grant: ({ input }) => ({
        action: "deploy",
        object: "1",
        arguments: { region: input.text },
        approvers: ["on-call"],
      }),
      run: (task) => ({ data: task.grant }),
    });
    const own = await startAgent({ skills: { run } }, { issuer });
    const signer = { issuer: issuer.url, ...issuer.keys[0]! };
    const terms = {
      approver: "on-call",
      presenter: "alice",
      audience: own.url,
      action: "deploy",
      object: "1",
      arguments: { region: "eu" },
    };
    const attempt = async (changes: object) =>
      holding(await issueGrant(signer, { ...terms, ...changes }), own).send("eu");
    expect(said(await attempt({ approver: "intern" }))).toContain("approver does not count");
    expect(said(await attempt({ arguments: { region: "us" } }))).toContain("other arguments");
    expect(said(await attempt({ taskId: "other" }))).toContain("another task");
    expect((await attempt({})).artifacts[0].parts[0].data).toMatchObject({
      approver: "on-call",
      actors: ["alice"],
      issuer: issuer.url,
    });
  });

  test("serves one action of a turn, and no later message", async () => {
    const need = { action: "deploy", object: "1" };
    const run = skill({
      description: "Counts its approvals",
      async run(task) {
        const grants = await Promise.all([task.useGrant(need), task.useGrant(need)]);
        return task.needInput(`${grants.filter(Boolean).length}`);
      },
    });
    const own = await startAgent({ skills: { run } }, { issuer });
    const caller = holding(await writeGrant(issuer, "1"), own);
    const first = await caller.send("go");
    expect([said(first), said(await caller.send("again", { taskId: first.id }))]).toEqual(["1", "0"]);
  });
});

test("narrowing never permits what the parent does not", async () => {
  const signer = { issuer: "https://middle.invalid/", ...issuer.keys[0]! };
  const actions = fc.subarray(["read", "deploy", "delete"], { minLength: 1 });
  const audiences = fc.subarray(["a", "b"], { minLength: 1 });
  await fc.assert(
    fc.property(
      actions,
      actions,
      audiences,
      audiences,
      fc.constantFrom("1", "2"),
      async (held, asked, from, to, object) => {
        const parent = await issueGrant(signer, {
          approver: "p",
          presenter: "ci",
          audience: [signer.issuer, ...from],
          action: held,
          object: "1",
        });
        const narrowing = narrowGrant(signer, parent, {
          presenter: "middle",
          action: asked,
          audience: to,
          object,
          lifetimeMs: 3_600_000,
        });
        const narrows =
          object === "1" && asked.every((one) => held.includes(one)) && to.every((one) => from.includes(one));
        if (!narrows) return void (await expect(narrowing).rejects.toThrow("only be narrowed"));
        const child = grantClaimsSchema.parse(decodeJwt(await narrowing));
        expect(child).toMatchObject({
          exp: decodeJwt(parent).exp,
          sub: "p",
          act: { sub: "middle", act: { sub: "ci" } },
        });
        expect(held.filter((action) => permits(child, action, "1"))).toEqual(asked);
      },
    ),
    { numRuns: 50 },
  );
});
