import { ClientFactory } from "@a2a-js/sdk/client";
import { A2AClient as Client02 } from "a2a-sdk-0.2/client";
import { ClientFactory as ClientFactory03 } from "a2a-sdk-0.3/client";
import { MockAgent } from "undici";
import { describe, expect, test, vi } from "vitest";
import { discover, signCard } from "../../src/client/discovery/index.js";
import { startAgent } from "../support/agent.js";
import { CARD_PATH, cardAt, newKey, oauthSecurity, startSite } from "./support.js";

const refusal = (code: string, message: RegExp) => ({ code, message: expect.stringMatching(message) });

/** Judges a supplied card, with a dispatcher that cannot connect. */
function judge(agent: string, url: string, protocolBinding = "JSONRPC", options = {}) {
  const dispatcher = new MockAgent();
  dispatcher.disableNetConnect();
  const card = cardAt("", { supportedInterfaces: [{ url, protocolBinding, protocolVersion: "1.0" }] });
  return discover(agent, { card, dispatcher, ...options });
}

test("a tenant that the card does not name is reached only in 1.0, whose requests can name it", async () => {
  const url = "https://agent.example/";
  const withVersion = (version?: string) => judge(url, url, "JSONRPC", { tenant: "b", version });
  expect((await withVersion()).endpoints).toMatchObject([{ version: "1.0" }]);
  await expect(withVersion("0.3")).rejects.toMatchObject(refusal("INVALID_CARD", /0\.3 cannot name a tenant/));
});

describe("finding the card", () => {
  test("falls back to agent.json, and reads a byte-order mark", async () => {
    const site = await startSite();
    site.routes["/.well-known/agent.json"] = (_, response) => response.end(`\ufeff${JSON.stringify(cardAt(site.url))}`);
    expect((await discover(site.url)).endpoints).toEqual([
      { url: `${site.url}/`, binding: "JSONRPC", version: "1.0", versionGuessed: false },
    ]);
  });

  test("takes the root's card for an agent at a path only if it lists that path", async () => {
    const site = await startSite();
    site.publish(cardAt(`${site.url}/a2a`));
    expect((await discover(`${site.url}/a2a/`)).agentUrl).toBe(`${site.url}/a2a`);
    await expect(discover(`${site.url}/typo`)).rejects.toMatchObject(refusal("INVALID_CARD", /typo.*HTTP 404/));
  });

  test("a card at an unusual path that needs a token works when named, and is not cached", async () => {
    const site = await startSite();
    site.routes["/v1/card"] = ({ headers }, response) =>
      response
        .writeHead(headers.authorization ? 200 : 401, { "cache-control": "max-age=600" })
        .end(JSON.stringify(cardAt(site.url)));
    const cardUrl = `${site.url}/v1/card`;
    const found = await discover(site.url, { cardUrl, cardHeaders: () => ({ authorization: "Bearer t" }) });
    expect(found.card.name).toBe("Weather");
    await expect(discover(site.url, { cardUrl })).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  });

  test("follows a redirect within the origin, and no other", async () => {
    const [site, other] = [await startSite(), await startSite()];
    const redirect = (location: string) =>
      site.publish((_: any, response: any) => response.writeHead(302, { location }).end());
    site.routes["/moved"] = cardAt(site.url);
    redirect("/moved");
    expect((await discover(site.url)).card.name).toBe("Weather");
    redirect(`${other.url}${CARD_PATH}`);
    await expect(discover(site.url)).rejects.toMatchObject(refusal("UNTRUSTED_PEER", /another origin/));
    expect(other.requests).toEqual([]);
    redirect(CARD_PATH);
    await expect(discover(site.url)).rejects.toMatchObject(refusal("INVALID_CARD", /more than 3 times/));
  });

  test("refuses a card that is too large, too deep, too slow or not JSON", async () => {
    const site = await startSite();
    const serve = (body?: string) =>
      site.publish((_: any, response: any) => (body ? response.end(body) : response.write("{")));
    serve(" ".repeat(2 ** 20 + 1));
    await expect(discover(site.url)).rejects.toMatchObject({ code: "TOO_LARGE" });
    serve("[".repeat(100));
    await expect(discover(site.url)).rejects.toMatchObject(refusal("INVALID_CARD", /nested deeper/));
    serve('{"skills":[],"size":1e999}');
    await expect(discover(site.url)).rejects.toMatchObject({ code: "INVALID_CARD" });
    serve("<html>");
    await expect(discover(site.url)).rejects.toMatchObject(refusal("INVALID_CARD", /Invalid JSON/));
    serve();
    await expect(discover(site.url, { cardTimeoutMs: 50 })).rejects.toMatchObject({ code: "TIMEOUT" });
  });

  test.each([
    [{ "cache-control": "max-age=600" }, [undefined]],
    [{ "cache-control": "max-age=600", age: "600" }, [undefined, '"1"']],
    [{ "cache-control": "no-cache, max-age=600" }, [undefined, '"1"']],
    [{ "cache-control": "no-store" }, [undefined, undefined]],
    [{}, [undefined, '"1"']],
  ])("caches by %j", async (headers, asked) => {
    const site = await startSite();
    site.routes[CARD_PATH] = (request, response) =>
      response
        .writeHead(request.headers["if-none-match"] ? 304 : 200, { etag: '"1"', ...headers })
        .end(JSON.stringify(cardAt(site.url)));
    (await discover(site.url)).card.name = "changed by the first caller";
    expect((await discover(site.url)).card.name).toBe("Weather");
    expect(site.requests.map((request) => request.headers["if-none-match"])).toEqual(asked);
  });

  test("asks again after an hour, whatever the peer wants", async ({ onTestFinished }) => {
    const site = await startSite();
    site.routes[CARD_PATH] = (_, response) =>
      response.writeHead(200, { "cache-control": "max-age=99999999" }).end(JSON.stringify(cardAt(site.url)));
    await discover(site.url);
    const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 3_601_000);
    onTestFinished(() => clock.mockRestore());
    await discover(site.url);
    expect(site.requests).toHaveLength(2);
  });
});

describe("origins", () => {
  test.each([
    ["https://a.test", "https://a.test:443/rpc", "JSONRPC", "https://a.test/rpc"],
    ["https://a.test", "a.test:50051", "GRPC", "https://a.test:50051/"],
    ["http://127.0.0.1:9", "http://localhost:9/", "JSONRPC", "http://127.0.0.1:9/"],
    ["http://localhost:9", "127.0.0.1:10", "GRPC", "http://localhost:10/"],
  ])("%s may send calls to %s", async (agent, url, binding, expected) => {
    expect((await judge(agent, url, binding)).endpoints[0].url).toBe(expected);
  });

  test.each([
    ["https://b.test", "JSONRPC"],
    ["https://a.test.b.test", "JSONRPC"],
    ["https://a.test:8443", "HTTP+JSON"],
    ["http://a.test", "JSONRPC"],
    ["//b.test/rpc", "JSONRPC"],
    ["b.test:443", "GRPC"],
  ])("https://a.test may not send calls to %s", async (url, binding) => {
    await expect(judge("https://a.test", url, binding)).rejects.toMatchObject(
      refusal("UNTRUSTED_PEER", /allowOrigins/),
    );
  });

  test("the operator can allow an origin; plain HTTP takes its own option", async () => {
    const allowOrigins = ["https://b.test", "http://c.test"];
    expect((await judge("https://a.test", "https://b.test/x", "JSONRPC", { allowOrigins })).endpoints).toHaveLength(1);
    await expect(judge("https://a.test", "http://c.test", "JSONRPC", { allowOrigins })).rejects.toThrow(
      /dangerouslyAllowHttp/,
    );
    await expect(judge("https://a.test", "http://a.test:1", "GRPC")).rejects.toThrow(/dangerouslyAllowHttp/);
    await expect(judge("http://a.test", "http://a.test")).rejects.toMatchObject(
      refusal("INVALID_CONFIGURATION", /dangerouslyAllowHttp/),
    );
    expect(
      (await judge("http://a.test", "http://a.test", "JSONRPC", { dangerouslyAllowHttp: true })).endpoints,
    ).toHaveLength(1);
  });

  test("a foreign interface is left out; a pinned version prefers the interface that declares it", async () => {
    const supportedInterfaces = [
      { url: "https://b.test/", protocolBinding: "JSONRPC", protocolVersion: "1.0" },
      { url: "https://a.test/new", protocolBinding: "JSONRPC", protocolVersion: "1.0" },
      { url: "https://a.test/old", protocolBinding: "HTTP+JSON", protocolVersion: "0.3" },
    ];
    const used = async (options: object) =>
      (await judge("https://a.test", "", "", { card: cardAt("", { supportedInterfaces }), ...options })).endpoints.map(
        ({ url, version }) => `${url} ${version}`,
      );
    expect(await used({})).toEqual(["https://a.test/new 1.0", "https://a.test/old 0.3"]);
    expect(await used({ version: "0.3" })).toEqual(["https://a.test/old 0.3"]);
    expect(await used({ version: "0.3", binding: "JSONRPC" })).toEqual(["https://a.test/new 0.3"]);
    await expect(used({ binding: "GRPC" })).rejects.toMatchObject({ code: "INVALID_CARD" });
  });
});

describe("signatures", () => {
  const key = newKey();

  test("a key on the card's own origin verifies it, and a bad signature is an error", async () => {
    const site = await startSite();
    const signed = await signCard({ ...cardAt(site.url) }, key, `${site.url}/keys`);
    site.routes["/keys"] = { keys: [{ kty: "oct", k: "AA" }, null, key.jwk] };
    site.publish(signed);
    expect(await discover(site.url)).toMatchObject({ signature: { state: "verified" }, keys: [key.jwk] });
    site.publish({ ...signed, name: "Other" });
    await expect(discover(site.url)).rejects.toMatchObject(refusal("UNTRUSTED_PEER", /bad signature/));
  });

  test("a jku on another origin is never fetched, so the card counts as unsigned", async () => {
    const [site, other] = [await startSite(), await startSite()];
    other.routes["/keys"] = { keys: [key.jwk] };
    site.publish(await signCard({ ...cardAt(site.url) }, key, `${other.url}/keys`));
    expect(await discover(site.url)).toMatchObject({ signature: { state: "unsigned" }, keys: [] });
    expect(other.requests).toEqual([]);
  });

  test("a rotated key is found though the old set is cached", async () => {
    const site = await startSite();
    for (const signer of [key, newKey()]) {
      site.routes["/keys"] = (_, response) =>
        response.writeHead(200, { "cache-control": "max-age=600" }).end(JSON.stringify({ keys: [signer.jwk] }));
      site.publish(await signCard({ ...cardAt(site.url) }, signer, `${site.url}/keys`));
      expect((await discover(site.url)).keys).toEqual([signer.jwk]);
    }
  });

  test("a pinned key demands its own signature, over the whole card", async () => {
    const site = await startSite();
    const keys = [key.publicKey.export({ type: "spki", format: "pem" }) as string];
    const other = newKey();
    site.routes["/keys"] = { keys: [other.jwk] };
    const signed = await signCard({ ...cardAt(site.url) }, key);
    site.publish(signed);
    expect((await discover(site.url, { keys })).signature.state).toBe("verified");
    for (const [card, message] of [
      [cardAt(site.url), /not signed with any of the pinned keys/],
      [await signCard({ ...cardAt(site.url) }, other, `${site.url}/keys`), /bad signature/],
      [{ ...signed, securitySchemes: oauthSecurity().securitySchemes }, /does not cover securitySchemes/],
    ] as const) {
      site.publish(card);
      await expect(discover(site.url, { keys })).rejects.toMatchObject(refusal("UNTRUSTED_PEER", message));
    }
  });
});

describe("our own server's card", () => {
  test("is signed, has no fault and raises no alert", async () => {
    const { url } = await startAgent();
    const alert = vi.fn();
    expect(await discover(url, { alert })).toMatchObject({
      signature: { state: "verified", uncovered: [] },
      faults: [],
    });
    expect(alert).not.toHaveBeenCalled();
  });

  test.each([
    [{ description: "Call with sk-q7Zp2Lm9Xv4Rt8Kd1Nw6" }, {}, /description.*API key/],
    [{ description: "See http://wiki.corp/agents" }, { url: "https://weather.test" }, /internal host "wiki.corp"/],
  ])("is not served when it is faulty: %j", async (definition, options, message) => {
    await expect(startAgent(definition, options)).rejects.toThrow(message);
  });

  test("is read by each official client, also when no version is sent", async () => {
    const { url } = await startAgent();
    const bare: any = await (await fetch(new URL(CARD_PATH, url))).json();
    expect((await new ClientFactory().createFromUrl(url)).protocolVersion).toBe("1.0");
    expect((await new ClientFactory().createFromAgentCard(bare)).protocolVersion).toBe("1.0");
    await expect(new ClientFactory03().createFromUrl(url)).resolves.toBeDefined();
    expect(await new Client02(url).getAgentCard()).toMatchObject({ url, security: bare.security });
    expect(bare.security).not.toHaveLength(0);
  });
});
