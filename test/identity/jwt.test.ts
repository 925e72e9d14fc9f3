import { anyOf, auth0, entra, jwt, keycloak, okta } from "a2a-legate";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { callerFrom } from "../../src/identity/claims.js";
import { endpointOf } from "../../src/identity/issuer-metadata.js";
import { Refusal } from "../../src/identity/verifier.js";
import { startIssuer } from "../support/issuer.js";
import { open, presented, stopClocks } from "./support.js";

async function start(options = {}) {
  const issuer = await startIssuer();
  return { issuer, ...(await open(jwt({ ...issuer.options, ...options }))) };
}

const now = () => Math.floor(Date.now() / 1000);

describe("the caller", () => {
  test("comes from the token, and a cached token gives the same frozen object without a promise", async () => {
    const { issuer, caller, authenticator } = await start();
    const token = await issuer.mint({ tenant: "acme", client_id: "app", email: "alice@example.com" });
    const first = await caller({ token });
    expect(first).toMatchObject({
      ...{ issuer: issuer.url, subject: "alice", tenant: "acme", client: "app", name: "alice@example.com" },
      ...{ scopes: ["tasks:read", "tasks:write"], schemes: ["oauth"] },
    });
    expect(authenticator.authenticate(presented({ headers: { authorization: `bEARER  ${token}` } }))).toBe(first);
    expect(() => (first.scopes as string[]).push("admin")).toThrow(TypeError);
  });

  test("has the outermost actor as its client", async () => {
    const { issuer, caller } = await start();
    const token = await issuer.mint({ azp: "app", act: { sub: "planner", act: { sub: "earlier" } } });
    expect((await caller({ token })).client).toBe("planner");
  });

  test.each([{ tenant: ["a"] }, { tenant: "" }, { sub: "" }, { sub: "\ud800" }, { act: {} }, { azp: {} }])(
    "is refused, not widened, by the unusable claim %j",
    async (claims) => {
      const { issuer, verdict } = await start();
      expect(await verdict({ token: await issuer.mint(claims) })).toBe("bad_claim");
    },
  );

  test("has identifiers that are absent only if their claims are", async () => {
    const claim = fc.option(fc.oneof(fc.string(), fc.jsonValue()), { nil: undefined });
    await fc.assert(
      fc.property(fc.record({ sub: claim, tenant: claim, azp: claim, scope: claim }), (claims) => {
        const caller = callerFrom(claims, {}, { issuer: "i", schemes: [] });
        if (caller instanceof Refusal) return;
        const asText = (value: unknown) => (value === undefined || value === null ? undefined : String(value));
        expect([caller.subject, caller.tenant, caller.client]).toEqual(
          [claims.sub, claims.tenant, claims.azp].map(asText),
        );
      }),
      { numRuns: 500 },
    );
  });
});

describe("time", () => {
  test("a cached token ends 5 s after its exp", async () => {
    const advance = stopClocks();
    const { issuer, verdict } = await start();
    const token = await issuer.mint({ exp: now() + 3 });
    expect(await verdict({ token })).toBe("accepted");
    advance(6_900);
    expect(await verdict({ token })).toBe("accepted");
    advance(1_100);
    expect(await verdict({ token })).toBe("expired");
  });

  test("a new key works after 2 s, and unknown keys cannot flood the issuer", async () => {
    const advance = stopClocks();
    const { issuer, verdict } = await start();
    await verdict({ token: await issuer.mint() });
    for (let n = 0; n < 20; n++)
      expect(await verdict({ token: await issuer.mint({}, { kid: `${n}` }) })).toBe("unknown_key");
    expect(issuer.requests).toEqual(["/.well-known/openid-configuration", "/jwks"]);
    issuer.rotate();
    advance(2_000);
    expect(await verdict({ token: await issuer.mint() })).toBe("accepted");
    expect(await verdict({ token: await issuer.mint({}, { kid: undefined }) })).toBe("accepted");
  });

  test("a removed key stops working within 30 s, though its token is cached", async () => {
    const advance = stopClocks();
    const { issuer, verdict, caller, authenticator } = await start();
    const token = await issuer.mint();
    const alice = await caller({ token });
    expect(await authenticator.stillValid(alice, presented({ token }))).toBe(true);
    issuer.rotate();
    issuer.keys.pop();
    advance(30_000);
    expect(await authenticator.stillValid(alice, presented({ token }))).toBe(false);
    expect(await verdict({ token })).toBe("unknown_key");
  });

  test("an issuer that is down at the start gives 503 until it is back", async () => {
    const advance = stopClocks();
    const { issuer, verdict } = await start();
    expect(issuer.requests).toEqual([]);
    issuer.down = true;
    const token = await issuer.mint();
    expect(await verdict({ token })).toBe("UNAVAILABLE");
    issuer.down = false;
    advance(2_000);
    expect(await verdict({ token })).toBe("accepted");
  });

  test("known keys outlast an outage by 5 minutes and no more", async () => {
    const advance = stopClocks();
    const { issuer, verdict } = await start();
    const token = await issuer.mint();
    await verdict({ token });
    issuer.down = true;
    advance(299_000);
    expect(await verdict({ token })).toBe("accepted");
    expect(await verdict({ token: await issuer.mint({}, { kid: "new" }) })).toBe("UNAVAILABLE");
    advance(1_000);
    expect(await verdict({ token })).toBe("UNAVAILABLE");
  });
});

describe("configuration", () => {
  test.each([
    [{ issuer: "http://idp.example.com" }, /https/],
    [{ issuer: "idp" }, /https/],
    [{ issuer: "https://user:secret@idp.example.com" }, /no user name/],
    [{ jwksUri: "http://idp.example.com/keys" }, /jwksUri/],
    [{ audience: undefined }, /audience/],
    [{ audience: [] }, /audience/],
    [{ algorithms: ["HS256"] }, /algorithms/],
    [{ stableName: "legate:local" }, /stableName/],
  ])("%j is refused", (options, message) => {
    expect(() => jwt({ issuer: "https://idp.example.com", audience: "a", ...(options as object) })).toThrow(message);
  });

  test("an issuer on https cannot name an endpoint on plain HTTP", () => {
    const metadata = { issuer: "https://idp.example.com", jwks_uri: "http://127.0.0.1/keys" };
    expect(() => endpointOf(metadata, "jwks_uri")).toThrow(/https/);
  });

  test("a discovery document for another issuer is not used, and the log says what it named", async () => {
    const issuer = await startIssuer();
    const { verdict, lines } = await open(jwt({ issuer: `${issuer.url}/`, audience: issuer.audience }));
    expect(await verdict({ token: await issuer.mint({ iss: `${issuer.url}/` }) })).toBe("UNAVAILABLE");
    expect(lines[0].err.message).toContain(`the issuer is "${issuer.url}"`);
  });

  test("strictType and algorithms narrow what is accepted", async () => {
    const strict = await start({ strictType: true });
    expect(await strict.verdict({ token: await strict.issuer.mint({}, { typ: "JWT" }) })).toBe("wrong_type");
    expect(await strict.verdict({ token: await strict.issuer.mint({}, { typ: "application/AT+JWT" }) })).toBe(
      "accepted",
    );
    const rsa = await start({ algorithms: ["RS256"] });
    expect(await rsa.verdict({ token: await rsa.issuer.mint() })).toBe("bad_algorithm");
  });
});

describe("several issuers", () => {
  test("each vouches for its own tokens only, and one's outage is not the other's", async () => {
    const [a, b] = [await startIssuer(), await startIssuer()];
    const { caller, verdict, authenticator } = await open(
      anyOf(jwt(a.options), jwt({ ...b.options, stableName: "b" })),
    );
    expect(Object.keys(authenticator.schemes)).toEqual(["oauth", "oauth-2"]);
    a.down = true;
    expect(await caller({ token: await b.mint() })).toMatchObject({ issuer: "b", schemes: ["oauth-2"] });
    expect(await verdict({ token: await a.mint({ iss: b.url }) })).toBe("unknown_key");
    expect(a.requests).toEqual([]);
  });

  test("cannot share a name", async () => {
    const [a, b] = [await startIssuer(), await startIssuer()];
    await expect(open(anyOf(jwt(a.options), jwt({ ...b.options, stableName: a.url })))).rejects.toThrow(/stableName/);
  });
});

describe("presets, with tokens shaped as each vendor documents", () => {
  const audience = "scripted";
  const tid = "aaaabbbb-0000-cccc-1111-dddd2222eeee";
  const origin = (url: string) => new URL(url).origin;
  const person = { sub: "pairwise", oid: "object", tid, scp: "tasks:read", roles: ["admin"] };
  const fromEntra = { subject: "object", tenant: tid, client: "app", scopes: ["tasks:read"] };
  test.each([
    {
      name: "Keycloak",
      path: "/realms/acme",
      auth: (url: string) => keycloak({ url: origin(url), realm: "acme", audience }),
      claims: { typ: "Bearer", azp: "app", aud: [audience, "account"], scope: "tasks:read profile", nonce: "n" },
      caller: { subject: "alice", tenant: "acme", client: "app", scopes: ["tasks:read", "profile"] },
      idToken: { typ: "ID", azp: "app" },
    },
    {
      name: "Entra, version 2",
      path: `/${tid}/v2.0`,
      auth: (url: string) => entra({ authority: origin(url), tenantId: tid.toUpperCase(), audience }),
      claims: { ...person, azp: "app", ver: "2.0" },
      caller: fromEntra,
      idToken: { ...person, scp: undefined },
    },
    {
      name: "Entra, version 1",
      path: `/${tid}/`,
      auth: (url: string) => entra({ authority: origin(url), tenantId: tid, version: 1, audience }),
      claims: { ...person, appid: "app", ver: "1.0" },
      caller: fromEntra,
      idToken: { ...person, scp: undefined },
    },
    {
      name: "Entra, for an application",
      path: `/${tid}/v2.0`,
      auth: (url: string) => entra({ authority: origin(url), tenantId: tid, audience }),
      claims: { ...person, scp: undefined, azp: "app" },
      caller: { ...fromEntra, scopes: ["admin"] },
      idToken: { ...person, scp: undefined },
    },
    {
      name: "Auth0, told to read the permissions",
      path: "/",
      auth: (url: string) => auth0({ issuer: origin(url), audience, claims: { scopes: ["permissions"] } }),
      claims: { client_id: "app", scope: "openid", permissions: ["tasks:read"] },
      caller: { client: "app", scopes: ["tasks:read"] },
      idToken: { nonce: "n" },
    },
    {
      name: "Auth0",
      path: "/",
      auth: (url: string) => auth0({ issuer: origin(url), audience }),
      claims: {
        sub: "auth0|1",
        azp: "app",
        org_id: "org_1",
        scope: "tasks:read",
        permissions: ["tasks:read", "admin"],
      },
      caller: { subject: "auth0|1", tenant: "org_1", client: "app", scopes: ["tasks:read"] },
      idToken: { nonce: "n" },
    },
    {
      name: "Okta",
      path: "/oauth2/default",
      auth: (url: string) => okta({ issuer: url, audience }),
      claims: { sub: "alice@example.com", uid: "00u1", cid: "0oa1", scp: ["tasks:read"], ver: 1 },
      caller: { subject: "00u1", client: "0oa1", scopes: ["tasks:read"] },
      idToken: { sub: "00u1", amr: ["pwd"] },
    },
  ])("$name", async ({ path, auth, claims, caller: expected, idToken }) => {
    const issuer = await startIssuer({ path });
    const { caller, verdict } = await open(auth(issuer.url));
    const mint = (given: object) => issuer.mint({ scope: undefined, ...given }, { typ: "JWT" });
    expect(await caller({ token: await mint(claims) })).toMatchObject(expected);
    expect(await verdict({ token: await mint(idToken) })).toMatch(/^(id_token|bad_claim)$/);
  });

  test("Entra's card names Microsoft's endpoint for the directory, and needs a directory", async () => {
    const { authenticator } = await open(entra({ tenantId: tid, audience }));
    const openIdConnectUrl = `https://login.microsoftonline.com/${tid}/v2.0/.well-known/openid-configuration`;
    expect(authenticator.schemes).toEqual({ oauth: { openIdConnectSecurityScheme: { openIdConnectUrl } } });
    expect(() => entra({ tenantId: "common", audience })).toThrow(/GUID/);
  });
});
