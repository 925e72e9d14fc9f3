import { join } from "node:path";
import { allOf, anyOf, apiKeys, basicAuth, dangerouslyAllowAnyone, hashPassword, jwt, mutualTls } from "a2a-legate";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createApiKey } from "../../src/identity/api-key-records.js";
import { startIssuer } from "../support/issuer.js";
import { freshDatabase, hasPostgres } from "../support/postgres.js";
import { tempDir } from "../support/temp.js";
import { AGENT_URL, authority, dpopKey, open, openStore, presented, thumbprintOf } from "./support.js";

const issuer = await startIssuer();
const root = authority();
const certificate = root.issue("/CN=worker");
const store = await openStore();
const { key } = await createApiKey(store.entries, { subject: "ci" });
const token = await issuer.mint();
const schemes = { oauth: jwt(issuer.options), apiKey: apiKeys(), mtls: mutualTls({ ca: root.certPath }) };
const { oauth, apiKey, mtls } = schemes;

describe("anyOf and allOf", () => {
  test("a request is let in exactly when it meets a requirement in the card, for the agent and for a skill", async () => {
    const { auth } = fc.letrec<any>((tie) => ({
      auth: fc.oneof({ maxDepth: 2 }, fc.constantFrom(oauth, apiKey, mtls), tie("combined")),
      combined: fc
        .tuple(fc.constantFrom(anyOf, allOf), fc.array(tie("auth"), { minLength: 1, maxLength: 3 }))
        .map(([combine, parts]) => combine(...(parts as any))),
    }));
    const dataDir = tempDir();
    await fc.assert(
      fc.property(auth, auth, fc.subarray(Object.keys(schemes)), async (ofAgent: any, ofSkill: any, held) => {
        const { authenticator } = await open(ofAgent, { store, dataDir, skillAuth: [ofSkill] });
        const request = presented({
          token: held.includes("oauth") ? token : undefined,
          headers: held.includes("apiKey") ? { "x-api-key": key } : {},
          certificate: held.includes("mtls") ? certificate : undefined,
        });
        const meets = (skill?: any) =>
          authenticator
            .requirements([], skill)
            .some((one) => Object.keys(one.schemes).every((name) => held.includes(name)));
        const caller = await (async () => authenticator.authenticate(request))().catch(() => undefined);
        expect(caller !== undefined).toBe(meets());
        const ran =
          caller &&
          (await authenticator.demand(ofSkill, caller, request).then(
            () => true,
            () => false,
          ));
        expect(ran === true).toBe(meets(ofSkill));
      }),
    );
  });

  test("the first of allOf names the caller, which ends with the earliest credential", async () => {
    const { caller, authenticator } = await open(allOf(mtls, oauth));
    const both = await caller({ token, certificate });
    expect(both).toMatchObject({ subject: "CN=worker", schemes: ["mtls", "oauth"] });
    expect(both.expiresAt).toBeLessThan(Date.now() + 3_606_000);
    expect(authenticator.authenticate(presented({ token, certificate }))).toBe(both);
    expect(authenticator.requirements(["s"])).toEqual([{ schemes: { mtls: { list: ["s"] }, oauth: { list: [] } } }]);
  });

  test("a bad credential does not fall through to the next alternative", async () => {
    const { verdict } = await open(anyOf(oauth, mtls));
    expect(await verdict({ token: await issuer.mint({ exp: 1 }), certificate })).toBe("expired");
  });

  test("two schemes in one header cannot be demanded together", async () => {
    const basic = basicAuth({ users: { a: { passwordHash: await hashPassword("a long enough password") } } });
    await expect(open(allOf(oauth, basic))).rejects.toThrow(/same header/);
    await expect(open(oauth, { skillAuth: [jwt(issuer.options)] })).rejects.toThrow(/same object/);
    const { authenticator } = await open(anyOf(oauth, basic), { skillAuth: [basic] });
    expect(authenticator.requirements([], basic)).toEqual([{ schemes: { basic: { list: [] } } }]);
    expect(() => anyOf()).toThrow(/one or more/);
  });

  test("dangerouslyAllowAnyone declares nothing, lets anyone in and says so", async () => {
    const { authenticator, caller, lines } = await open(dangerouslyAllowAnyone, { scopes: ["a"] });
    expect([authenticator.schemes, authenticator.requirements(["a"])]).toEqual([{}, []]);
    expect(await caller()).toMatchObject({ subject: "anyone", scopes: ["a"] });
    expect(lines[0].msg).toMatch(/Authentication is off/);
  });
});

describe("challenges", () => {
  const metadata = "https://agent.example.com/.well-known/oauth-protected-resource/team/a";
  const url = `${AGENT_URL}team/a/`;

  test("follow RFC 6750, and name the metadata of RFC 9728", async () => {
    // No token names it, so it is never contacted.
    const outside = jwt({ issuer: "https://idp.example.com", audience: "a" });
    const { caller, authenticator } = await open(anyOf(oauth, apiKey, outside), { url });
    const challenges = (shown = {}) => caller(shown).catch((error) => error.challenges);
    const plain = [`Bearer realm="${url}", resource_metadata="${metadata}"`, `ApiKey realm="${url}"`];
    expect(await challenges()).toEqual(plain);
    expect(await challenges({ headers: { "x-api-key": "wrong" } })).toEqual(plain);
    expect((await challenges({ token: "wrong" }))[0]).toContain('error="invalid_token"');
    expect(authenticator.insufficientScope(await caller({ token }), ["tasks:read", "admin"]).challenges).toEqual([
      `Bearer realm="${url}", error="insufficient_scope", scope="tasks:read admin", resource_metadata="${metadata}"`,
    ]);
    expect(authenticator.documents.get(metadata)).toMatchObject({
      resource: `${AGENT_URL}team/a`,
      authorization_servers: ["https://idp.example.com"],
      scopes_supported: ["tasks:read", "tasks:write"],
    });
  });
});

describe("bound tokens", async () => {
  const holder = await dpopKey();
  const bound = await issuer.mint({ cnf: holder.cnf });

  describe.each([
    ["SQLite", true, async () => join(tempDir(), "tasks.db")],
    ["PostgreSQL", hasPostgres("DPoP across replicas"), freshDatabase],
  ])("on %s", (_name, available, newStore) => {
    test.runIf(available)("a proof is good once across replicas, even when it arrives at both at once", async () => {
      const place = await newStore();
      const replica = async () => open(oauth, { store: await openStore(place) });
      const replicas = [await replica(), await replica()];
      for (let round = 0; round < 10; round++) {
        const headers = await holder.headers(bound);
        const verdicts = await Promise.all([...replicas, ...replicas].map(({ verdict }) => verdict({ headers })));
        expect(verdicts.sort()).toEqual(["accepted", "dpop_replayed", "dpop_replayed", "dpop_replayed"]);
      }
    });
  });

  test("one request spends its proof once, however often its scheme is consulted", async () => {
    const skillAuth = allOf(oauth, mtls);
    const { authenticator } = await open(anyOf(allOf(oauth, apiKey), skillAuth), { skillAuth: [skillAuth] });
    const request = presented({ headers: await holder.headers(bound), certificate });
    const caller = await authenticator.authenticate(request);
    await authenticator.demand(skillAuth, caller, request);
    expect(await authenticator.stillValid(caller, request)).toBe(true);
  });

  const seconds = Math.floor(Date.now() / 1000);
  test.each([
    [{ htm: "GET" }],
    [{ htu: "https://other.example.com/" }],
    [{ htu: `${AGENT_URL}other` }],
    [{ ath: undefined }],
    [{ jti: undefined }],
    [{ iat: undefined }],
    [{ iat: seconds - 120 }],
    [{ iat: seconds + 3600 }],
    [{}, { typ: "JWT" }],
  ])("a proof with %j is refused", async (claims, header?: object) => {
    const { caller } = await open(oauth, { store });
    const error = await caller({ headers: await holder.headers(bound, claims, header) }).catch((thrown) => thrown);
    expect(error.challenges[0]).toMatch(/^DPoP error="invalid_dpop_proof"/);
  });

  test("a proof's URL is compared in its normal form", async () => {
    const headers = await holder.headers(bound, { htu: "HTTPS://Agent.example.com:443?x=1" });
    expect(await (await open(oauth, { store })).verdict({ headers })).toBe("accepted");
  });

  test("the binding is checked on every request, though the token is cached", async () => {
    const { verdict } = await open(oauth, { store });
    const both = await issuer.mint({ cnf: { ...holder.cnf, "x5t#S256": thumbprintOf(certificate) } });
    expect(await verdict({ headers: await holder.headers(both), certificate })).toBe("accepted");
    expect(await verdict({ headers: await holder.headers(both) })).toBe("wrong_certificate");
    expect(await verdict({ token: both, certificate })).toBe("dpop_missing");
    expect(await verdict({ headers: await holder.headers(token) })).toBe("dpop_unbound");
    expect(await verdict({ token: await issuer.mint({ cnf: { kid: "other" } }) })).toBe("unknown_binding");
  });
});
