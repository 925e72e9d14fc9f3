// The server and the client against a real OAuth server.

import { mkdirSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { anyOf, introspection, jwt } from "a2a-legate";
import { bearer, clientCredentials, connect, savedLogin } from "a2a-legate/client";
import { describe, expect, test, vi } from "vitest";
import { LOOPBACK } from "../../bench/certificates.js";
import { choosePresenter } from "../../src/client/credentials/choose.js";
import { OAuthClient } from "../../src/identity/oauth-client.js";
import { startAgent } from "../support/agent.js";
import { runCli, startCli } from "../support/cli.js";
import { startIssuer } from "../support/issuer.js";
import { signIn, startProvider } from "../support/oidc-provider.js";
import { tempDir } from "../support/temp.js";
import { authority, open, stopClocks, thumbprintOf } from "./support.js";

const root = authority();
const { cert, key } = root.issue("/CN=loopback", LOOPBACK);
const idp = await startProvider({ tls: { cert, key } });
const asking = { ...idp.clientOf("agent"), audience: idp.options.audience };
const opaque = "urn:example:opaque";

const whoami = { description: "Names the caller", run: ({ caller }: any) => JSON.stringify(caller) };
const definition = { auth: anyOf(jwt(idp.options), introspection(asking)), skills: { whoami } };
const agent = await startAgent(definition);

async function callerWith(options: object, url = agent.url) {
  const auth = clientCredentials({ ...idp.clientOf("service"), ...options });
  const peer = await connect(url, { auth, tls: { ca: root.cert } });
  return JSON.parse((await peer.send("hello")).text);
}

async function opaqueToken(provider = idp) {
  const parameters = { resource: opaque, scope: "tasks:read" };
  return (await new OAuthClient(provider.clientOf("service"), "test").token("client_credentials", parameters))
    .access_token;
}

describe("client credentials", () => {
  test("with a secret, a JWT and an opaque token are the same caller", async () => {
    const same = { issuer: idp.url, subject: "service", client: "service", scopes: ["tasks:read", "tasks:write"] };
    expect(await callerWith({})).toMatchObject({ ...same, schemes: ["oauth"] });
    expect(await callerWith({ resource: opaque })).toMatchObject({ ...same, schemes: ["oauth-2"] });
  });

  test("with a private key", async () => {
    const privateKey = { key: idp.signerKey.export({ type: "pkcs8", format: "pem" }) };
    expect((await callerWith({ clientId: "signer", clientSecret: undefined, privateKey })).subject).toBe("signer");
  });

  test.each([undefined, opaque])("with DPoP, for the resource %s", async (resource) => {
    expect((await callerWith({ dpop: true, resource })).claims.cnf).toEqual({ jkt: expect.any(String) });
  });

  test("with DPoP, at an issuer that demands a nonce", async () => {
    const strict = await startProvider({
      features: { dPoP: { nonceSecret: Buffer.alloc(32, 1), requireNonce: () => true } },
    });
    const { url } = await startAgent({ auth: jwt(strict.options), skills: { whoami } });
    expect((await callerWith({ ...strict.clientOf("service"), dpop: true }, url)).claims.cnf).toBeDefined();
  });

  test("with a certificate, to which the token is bound", async () => {
    const own = root.issue("/CN=bound");
    const { url } = await startAgent(definition, { tls: { cert, key } });
    const certificate = { cert: own.cert, key: own.key, ca: root.cert };
    expect((await callerWith({ clientId: "bound", certificate }, url)).claims.cnf).toEqual({
      "x5t#S256": thumbprintOf(own),
    });
  });

  test("a wrong secret is the issuer's refusal, and is not repeated in it", async () => {
    const error = await callerWith({ clientSecret: "not the right one" }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "UNAUTHENTICATED", message: expect.stringContaining("invalid_client") });
    expect(JSON.stringify([error.message, error])).not.toContain("not the right one");
  });

  test("a token is fetched once for all waiting calls, and again near its end or when refused", async () => {
    const advance = stopClocks();
    const credential = clientCredentials(idp.clientOf("service"));
    const presenter = () => credential.presenter({ url: agent.url, scopes: [] });
    const headers = () => presenter().headers({ method: "POST", url: agent.url });
    const burst = async () => {
      idp.requests.length = 0;
      const all = await Promise.all(Array.from({ length: 20 }, headers));
      return { sent: all[0]!, fetched: idp.requests.filter((request) => request === "POST /token").length };
    };
    const first = await burst();
    expect([first.fetched, (await burst()).fetched]).toEqual([1, 0]);
    advance(571_000);
    const second = await burst();
    presenter().refused!(first.sent, () => undefined);
    expect([second.fetched, (await burst()).fetched]).toEqual([1, 0]);
    presenter().refused!(second.sent, () => undefined);
    expect((await burst()).fetched).toBe(1);
  });

  test("a card chooses neither where the secret goes nor what the token may do", async () => {
    const lure = await startIssuer();
    const flows = { clientCredentials: { tokenUrl: `${lure.url}/token`, scopes: {} } };
    const card = {
      securitySchemes: { oauth: { oauth2SecurityScheme: { flows, oauth2MetadataUrl: lure.url } } },
      securityRequirements: [{ schemes: { oauth: { list: ["tasks:read", "admin"] } } }],
    };
    const resources: unknown[] = [];
    idp.provider.once("grant.success", ({ oidc }) => resources.push(oidc.params?.resource));
    const presenter = choosePresenter(clientCredentials(idp.clientOf("service")), `${lure.url}/`, card);
    const headers = { ...(await presenter.headers({ method: "POST", url: lure.url })) };
    expect((await (await open(jwt(idp.options))).caller({ headers })).scopes).toEqual(["tasks:read", "tasks:write"]);
    expect([resources, lure.requests]).toEqual([[lure.url], []]);
  });
});

describe("introspection", () => {
  test("asks once in 30 s, so a revoked token ends within that", async () => {
    const advance = stopClocks();
    const token = await opaqueToken();
    const { verdict } = await open(introspection(asking));
    idp.requests.length = 0;
    expect(await Promise.all([verdict({ token }), verdict({ token })])).toEqual(["accepted", "accepted"]);
    await (await idp.provider.ClientCredentials.find(token))!.destroy();
    expect(await verdict({ token })).toBe("accepted");
    expect(idp.requests.filter((request) => request.startsWith("POST"))).toHaveLength(1);
    advance(30_000);
    expect(await verdict({ token })).toBe("inactive");
  });

  test("refuses another audience, and shows the issuer neither another's token nor a grant", async () => {
    const { verdict } = await open(introspection({ ...asking, audience: "another" }));
    expect(await verdict({ token: await opaqueToken() })).toBe("wrong_audience");
    idp.requests.length = 0;
    expect(await verdict({ token: agent.token })).toBe("wrong_issuer");
    expect(await verdict({ token: await agent.issuer.mint({ iss: idp.url }, { typ: "a2a-grant+jwt" }) })).toBe(
      "wrong_type",
    );
    expect(idp.requests).toEqual([]);
  });

  test("gives 503 when the issuer is down or refuses the agent", async () => {
    const token = await opaqueToken();
    const down = Object.assign(await startIssuer(), { down: true });
    for (const change of [{ issuer: down.url }, { clientSecret: "wrong" }]) {
      const { verdict, lines } = await open(introspection({ ...asking, ...change }));
      expect(await verdict({ token })).toBe("UNAVAILABLE");
      expect(lines).toHaveLength(1);
      expect(JSON.stringify(lines)).not.toContain(token);
    }
  });

  test("cannot be used twice, nor without a credential of its own", async () => {
    const other = introspection({ ...asking, issuer: agent.issuer.url });
    await expect(open(anyOf(introspection(asking), other))).rejects.toThrow(/one introspection/);
    expect(() => introspection({ ...asking, clientSecret: undefined })).toThrow(/clientSecret/);
  });
});

describe("legate login", () => {
  async function login(cwd: string, ...flags: string[]) {
    const command = startCli(["login", "-a", agent.url, "--issuer", idp.url, "--client-id", "cli", ...flags], { cwd });
    const url = (await command.waitFor(/^(http:\S+)\n/m))[1]!;
    const back = new URL(url).searchParams.get("redirect_uri");
    if (back) expect((await fetch(`${back}?code=forged&state=guess`)).status).toBe(404);
    await signIn(url, "dana");
    expect(await command.done).toMatchObject({ code: 0, stdout: "" });
    const folder = join(cwd, ".config/legate/logins");
    return join(folder, readdirSync(folder)[0]!);
  }

  test("in a browser, with PKCE: later commands use the token, and renew it", async () => {
    const cwd = tempDir();
    const path = await login(cwd);
    expect(statSync(path).mode & 0o777).toBe(0o600);
    const saved = JSON.parse(readFileSync(path, "utf8"));
    writeFileSync(path, JSON.stringify({ ...saved, token: { value: "stale" } }));
    const { stdout, stderr } = await runCli(["send", "-a", agent.url.slice(0, -1), "hello"], { cwd });
    expect(stdout, stderr).not.toBe("");
    expect(JSON.parse(stdout)).toMatchObject({ subject: "dana", client: "cli" });
    expect(JSON.parse(readFileSync(path, "utf8")).refreshToken).not.toBe(saved.refreshToken);

    // Three commands at once spend one refresh token, and a lock that a dead one left holds up nobody.
    vi.stubEnv("XDG_CONFIG_HOME", join(cwd, ".config"));
    const renewed = JSON.parse(readFileSync(path, "utf8"));
    writeFileSync(path, JSON.stringify({ ...renewed, token: { ...renewed.token, renewAt: 0 } }));
    const headers = () => choosePresenter(savedLogin(agent.url), agent.url).headers({ method: "POST", url: agent.url });
    idp.requests.length = 0;
    await Promise.all([headers(), headers(), headers()]);
    expect(idp.requests.filter((request) => request === "POST /token")).toHaveLength(1);
    mkdirSync(`${path}.lock`);
    utimesSync(`${path}.lock`, 1, 1);
    expect(await headers()).toHaveProperty("authorization");
    expect(savedLogin(`${agent.url}other`)).toBeUndefined();

    const refresh = await connect(agent.url, { auth: bearer(saved.refreshToken) });
    await expect(refresh.send("hello")).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  });

  test("on another device", async () => {
    const token = JSON.parse(readFileSync(await login(tempDir(), "--device"), "utf8")).token.value;
    expect((await (await open(jwt(idp.options))).caller({ token })).subject).toBe("dana");
  });
});
