import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { jwt } from "a2a-legate";
import { expect, test } from "vitest";
import { recordsIn } from "../audit/support.js";
import { listen } from "../client/misbehaving-agent.js";
import { artifactText, rawCaller } from "../support/agent.js";
import { startIssuer } from "../support/issuer.js";
import { visitor } from "../support/oidc-provider.js";
import { ask, startPages, TRACKER } from "./support.js";

const onward = ({ page }: { page: string }) => /primary" href="([^"]*)"/.exec(page)![1]!.replaceAll("&#38;", "&");

test("a link that is forwarded attaches nobody else's account, at any step of the flow", async () => {
  const { alice, provider } = await startPages("file");
  const { id, link } = await ask(alice);
  const [sender, bob] = [visitor("alice"), visitor("bob")];
  expect(await bob.open(link)).toMatchObject({ status: 403, page: expect.stringContaining("someone else") });
  const atProvider = onward(await sender.open(link));
  expect(await bob.open(atProvider)).toMatchObject({ status: 400, page: expect.stringContaining("another browser") });
  expect(await alice.state(id)).toBe("TASK_STATE_AUTH_REQUIRED");

  expect((await sender.open(atProvider)).page).toContain("Connected");
  await expect.poll(async () => artifactText(await alice.get(id))).toBe("filed as alice");
  expect(await recordsIn(provider)).toContainEqual(
    expect.objectContaining({ method: "SupplyCredential", caller: "alice", task_id: id, outcome: "ok" }),
  );
});

test("a namesake at another issuer is not the caller, unless the operator says so", async () => {
  const other = await startIssuer();
  const statuses = [];
  for (const isCaller of [undefined, (claims: any, caller: any) => claims.sub === caller.subject]) {
    const { url } = await startPages("file", { isCaller }, { auth: jwt(other.options) });
    const { link } = await ask(rawCaller(url, await other.mint()));
    statuses.push((await visitor("alice").open(link)).status);
  }
  expect(statuses).toEqual([403, 200]);
});

test.each([{ origin: "https://other.invalid" }, { name: "constructor" }])("there is no page for %j", async (need) => {
  const { alice, url } = await startPages("file");
  const { task, link } = await ask(alice, need);
  const [{ id }] = Object.values<any>(task.status.message.metadata);
  expect([link, (await visitor("alice").open(`${url}authorize?request=${id}`)).status]).toEqual([undefined, 404]);
});

test("a provider without discovery gets PKCE, and its token is in no log or row in the clear", async () => {
  const seen: URLSearchParams[] = [];
  const { url: issuer } = await listen(async (request, response) => {
    const query = new URLSearchParams(request.url!.split("?")[1] ?? (await text(request)));
    const back = `${query.get("redirect_uri")}?state=${query.get("state")}`;
    const answer = seen.push(query) === 1 ? "error=access_denied" : "code=the-code";
    if (request.method === "GET") return response.writeHead(302, { location: `${back}&${answer}` }).end();
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ access_token: "tracker-token", token_type: "bearer" }));
  });
  const metadata = {
    authorization_endpoint: new URL("/authorize", issuer).href,
    token_endpoint: new URL("/token", issuer).href,
    token_endpoint_auth_methods_supported: ["client_secret_post"],
  };
  const tracker = { issuer, metadata, clientId: "agent", clientSecret: "secret", origin: TRACKER, scopes: ["repo"] };
  const { alice, lines, storePath } = await startPages("file", { credentials: { tracker } });
  const { id, link } = await ask(alice);
  const person = visitor("alice");
  expect((await person.open(onward(await person.open(link)))).page).toContain("still waits");

  const back = (await person.open(onward(await person.open(link)), "/callback/")).headers.get("location")!;
  expect((await person.open(back.replace("/callback/tracker", "/callback"))).status).toBe(400);
  await person.open(back);
  await expect.poll(async () => artifactText(await alice.get(id))).toBe("filed as TRACKER-TOKEN");
  const [, asked, redeemed] = seen.map((query) => Object.fromEntries(query));
  expect(seen).toHaveLength(3);
  expect(asked).toMatchObject({ scope: "repo", code_challenge: hash("sha256", redeemed!.code_verifier!, "base64url") });
  expect(redeemed).toMatchObject({ code: "the-code", client_secret: "secret" });
  expect(lines.join() + readFileSync(`${storePath}-wal`, "latin1")).not.toMatch(/tracker-token|the-code/);
});
