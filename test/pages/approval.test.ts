import { anyOf, defineAgent, jwt, postgres } from "a2a-legate";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { shown } from "../../src/server/pages/html.js";
import { recordsIn } from "../audit/support.js";
import { artifactText, rawCaller, startAgent } from "../support/agent.js";
import { startIssuer } from "../support/issuer.js";
import { visitor } from "../support/oidc-provider.js";
import { freshDatabase, hasPostgres } from "../support/postgres.js";
import { ask, idp, startPages } from "./support.js";

const WAITING = "TASK_STATE_AUTH_REQUIRED";

async function decide(login: string, link: string, decision: string) {
  const person = visitor(login);
  return person.request(link, { ...(await person.open(link)).hidden, decision });
}

test("an approver's decision is taken once, in their name, and each is in the audit log", async () => {
  const { alice, url, provider } = await startPages("deploy");
  const [first, second] = [await ask(alice), await ask(alice)];
  const person = visitor("on-call");
  const { hidden, headers } = await person.open(first.link);
  expect(Object.fromEntries(headers)).toMatchObject({
    "content-security-policy": expect.stringMatching(/^default-src 'none';.*frame-ancestors 'none'/),
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
  });
  const approve = () => person.request(first.link, { ...hidden, decision: "approve" });
  expect((await Promise.all([approve(), approve()])).map(({ status }) => status).sort()).toEqual([200, 404]);
  await expect.poll(async () => artifactText(await alice.get(first.id))).toBe(`approved by on-call at ${url}`);
  expect((await decide("on-call", second.link, "decline")).page).toContain("Declined");
  expect(await alice.state(second.id)).toBe("TASK_STATE_REJECTED");

  const taken = (await recordsIn(provider)).filter(
    ({ auth_scheme, outcome }) => auth_scheme === "page" && outcome === "ok",
  );
  expect(taken).toMatchObject([
    { method: "OpenRequest", caller: "on-call", task_id: first.id },
    { method: "ApproveRequest", caller: "on-call", approver: "on-call", issuer: idp.url, task_id: first.id },
    { method: "OpenRequest", task_id: second.id },
    { method: "DeclineRequest", caller: "on-call", task_id: second.id },
  ]);
});

describe("nothing of a request is shown to, or taken from,", () => {
  test.each([
    ["someone who only logged in", "intern", {}, {}, {}, "not among those"],
    ["the caller", "alice", {}, {}, {}, "their own request"],
    ["someone whom the function refuses", "intern", { approvers: () => false }, {}, {}, "not among those"],
    ["someone for whom it gives no plain true", "intern", { approvers: (): any => [] }, {}, {}, "not among those"],
    ["someone whom the agent's grants exclude", "on-call", {}, { grants: { approvers: ["cto"] } }, {}, "not count"],
    ["someone whom the action excludes", "on-call", {}, {}, { approvers: ["cto"] }, "not count"],
  ])("%s", async (_, login, pages, definition, need, reason) => {
    const { alice, provider } = await startPages("deploy", pages, definition);
    const { id, link } = await ask(alice, { ...need, object: "secret-build" });
    const person = visitor(login);
    const { status, page } = await person.open(link);
    expect([status, page]).toEqual([403, expect.stringContaining(reason)]);
    for (const detail of ["secret-build", id]) expect(page).not.toContain(detail);
    expect((await person.request(link, { csrf: "", decision: "decline" })).status).toBe(403);
    expect(await alice.state(id)).toBe(WAITING);
    expect(await recordsIn(provider)).toContainEqual(
      expect.objectContaining({ method: "OpenRequest", caller: login, outcome: "PERMISSION_DENIED" }),
    );
  });

  test("the caller under another name", async () => {
    const other = await startIssuer();
    const { url } = await startPages("deploy", {}, { auth: anyOf(jwt(idp.options), jwt(other.options)) });
    const { link } = await ask(rawCaller(url, await other.mint({ sub: "7f3a", email: "On-Call@example.com" })));
    expect((await visitor("on-call").open(link)).page).toContain("their own request");
  });

  test("someone whose email address is not verified", async () => {
    const approvers = ["unverified@example.com", "on-call@example.com"];
    const { alice } = await startPages("deploy", { approvers, login: { subjectClaim: "email" } });
    const { link } = await ask(alice);
    expect((await visitor("unverified").open(link)).status).toBe(400);
    expect((await decide("on-call", link, "approve")).status).toBe(200);
  });
});

test("a function picks approvers by their claims and the request, and self-approval can be allowed", async () => {
  const approvers = ({ groups }: any, { object }: any) => groups.includes("alice") && object === "staging";
  const { alice } = await startPages("deploy", { approvers }, { grants: { dangerouslyAllowSelfApproval: true } });
  expect((await decide("alice", (await ask(alice, { object: "staging" })).link, "approve")).status).toBe(200);
  expect((await visitor("alice").open((await ask(alice)).link)).status).toBe(403);
});

test("an answer counts only from the request's own page, in a login that still lasts", async () => {
  const { alice } = await startPages("deploy");
  const [mine, other] = [await ask(alice), await ask(alice)];
  const person = visitor("on-call");
  const form = { ...(await person.open(mine.link)).hidden, decision: "approve" };
  const [name, sealed] = [...person.cookies.values()].at(-1)!.split("=");
  const moved = { cookie: `legate-${other.link.split("=")[1]!.slice(0, 12)}=${sealed}` };
  expect(name).toBe(`legate-${mine.link.split("=")[1]!.slice(0, 12)}`);
  const refusals = [
    await person.request(mine.link, { decision: "approve" }),
    await person.request(mine.link, { ...form, csrf: "guess" }),
    await person.request(mine.link, { ...form, decision: "" }),
    await person.request(mine.link, form, { "sec-fetch-site": "same-site" }),
    await person.request(other.link, form, moved),
    await visitor("on-call").request(mine.link, form),
  ];
  await person.request(`${mine.link}&${new URLSearchParams(form)}`);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 601_000 });
  onTestFinished(() => void vi.useRealTimers());
  refusals.push(await person.request(mine.link, form));
  vi.useRealTimers();
  expect(refusals.map(({ status }) => status)).toEqual(Array(7).fill(403));
  expect([await alice.state(mine.id), await alice.state(other.id)]).toEqual([WAITING, WAITING]);
});

test("a login ends only in the browser that began it, with its own nonce and PKCE verifier", async () => {
  const { link } = await ask((await startPages("deploy")).alice);
  const person = visitor("on-call");
  const back = (await person.open(link, "/callback?")).headers.get("location")!;
  expect((await visitor("intern").open(back)).page).toContain("another browser");
  for (const name of ["nonce", "code_challenge"]) {
    const start = new URL((await person.request(link)).headers.get("location")!);
    start.searchParams.set(name, "x".repeat(43));
    expect((await person.open(start.href)).status).toBeGreaterThanOrEqual(400);
  }
  expect((await person.open(back)).page).toContain("Approve this action?");
});

test("a page that was open cannot approve the request that replaced it", async () => {
  const { alice, url } = await startPages("deploy");
  const { id, link } = await ask(alice);
  const person = visitor("on-call");
  const { hidden } = await person.open(link);
  await alice.send(JSON.stringify({ object: "9999" }), { taskId: id });
  expect((await person.request(link, { ...hidden, decision: "approve" })).status).toBe(404);
  expect((await person.open(`${url}authorize?request=%00`)).status).toBe(404);
  expect(await alice.state(id)).toBe(WAITING);
});

test("a request that is too long to show, or that names other issuers, cannot be approved here", async () => {
  const { alice } = await startPages("deploy");
  const { link } = await ask(alice, { arguments: "x".repeat(100_000) });
  expect((await decide("on-call", link, "approve")).status).toBe(403);
  const { task, link: none } = await ask(alice, { issuers: ["https://idp.invalid"] });
  expect([task.status.state, none]).toEqual([WAITING, undefined]);
});

test("behind https, the cookies are Secure and bound to the host", async () => {
  const { server, token } = await startPages("deploy", {}, {}, { url: "https://deployer.invalid/a2a" });
  const local = `http://127.0.0.1:${server.port}/`;
  const { link } = await ask(rawCaller(local, token));
  const { headers } = await visitor("on-call").request(link.replace("https://deployer.invalid/a2a/", local));
  expect(headers.get("set-cookie")).toMatch(/^__Host-legate-.*; Path=\/; HttpOnly; SameSite=Lax; Secure$/);
  expect(new URL(headers.get("location")!).searchParams.get("redirect_uri")).toBe(
    "https://deployer.invalid/a2a/authorize/callback",
  );
});

test("a tenant's page is beneath its own URL", async () => {
  const { url, token } = await startPages("deploy", {}, { tenant: "acme" });
  const alice = rawCaller(`${url}acme/`, token);
  const { id, link } = await ask(alice);
  await decide("on-call", link, "approve");
  await expect.poll(async () => artifactText(await alice.get(id))).toBe(`approved by on-call at ${url}acme/`);
});

test.skipIf(!hasPostgres("the page on replicas"))("a login that one replica began is finished by another", async () => {
  const database = await freshDatabase();
  const first = await startPages("deploy", {}, { store: postgres(database) });
  const second = await startAgent({ ...first.agent, store: postgres(database) }, { url: first.url });
  onTestFinished(second.close);
  const elsewhere = (url: string) => url.replace(`:${first.server.port}/`, `:${second.server.port}/`);
  const { id, link } = await ask(first.alice);
  const person = visitor("on-call");
  const back = (await person.open(link, "/callback?")).headers.get("location")!;
  const { hidden } = await person.open(elsewhere(back));
  expect((await person.request(elsewhere(link), { ...hidden, decision: "approve" })).status).toBe(200);
  await expect.poll(async () => artifactText(await first.alice.get(id))).toContain("approved by on-call");
});

test("pages need someone who may approve, or a provider", async () => {
  const { agent } = await startPages("deploy");
  const { login } = agent.pages!;
  expect(() => defineAgent({ ...agent, pages: { login } })).toThrow("Logging in does not make anyone an approver");
  expect(() => defineAgent({ ...agent, pages: { login, approvers: "on-call" as any } })).toThrow("list of subjects");
});

test("any text is shown whole, with no markup of its own and nothing hidden", async () => {
  const unit = fc.oneof(
    fc.constantFrom(..."<>&\"'\u202e\u200b\u00a0\n\0"),
    fc.string({ unit: "binary", maxLength: 1 }),
  );
  await fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      const inner = shown(text).markup.slice('<bdi dir="ltr">'.length, -"</bdi>".length);
      const known = /<mark>U\+(\w+)<\/mark>|&#(\d+);/g;
      expect(inner.replace(known, "")).not.toMatch(/[<>&"'\p{C}\u00a0]/u);
      expect(inner.replace(known, (_, hex, code) => String.fromCodePoint(hex ? Number(`0x${hex}`) : code))).toBe(text);
    }),
  );
});
