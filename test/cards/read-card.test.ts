import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { cardFor, isSerious, lintCard, readCard } from "../../src/protocol/card/index.js";
import { cardAt, oauthSecurity } from "./support.js";

const URL_ = "https://weather.test/a2a";
const base = cardAt(URL_);
const { supportedInterfaces: _, ...common } = base;
const older = (fields: object = {}) => ({ ...common, url: URL_, protocolVersion: "0.3.0", ...fields });
const errorPaths = (json: unknown, servedFrom?: string) =>
  readCard(json, { servedFrom })
    .faults.filter(isSerious)
    .map(({ path }) => path);
const bearer = { b: { type: "http", scheme: "bearer" } };

describe("shapes", () => {
  test("a correct card is unchanged and has no fault", () => {
    const card = cardAt(URL_, oauthSecurity());
    expect(readCard(card)).toEqual({ card, faults: [], versionGuessed: false });
  });

  test("0.3 lists each interface once, in any spelling of its binding", () => {
    const additionalInterfaces = [
      { url: URL_, transport: "HTTP+JSON" },
      { url: URL_, transport: "jsonrpc" },
      { url: "weather.test:443", transport: "gRPC" },
    ];
    const { card } = readCard(
      older({ preferredTransport: "REST", additionalInterfaces, supportsAuthenticatedExtendedCard: true }),
    );
    expect(card.supportedInterfaces.map((it) => `${it.protocolBinding} ${it.protocolVersion}`)).toEqual([
      "HTTP+JSON 0.3",
      "JSONRPC 0.3",
      "GRPC 0.3",
    ]);
    expect(card.capabilities.extendedAgentCard).toBe(true);
  });

  test.each([
    [{ protocolVersion: "0.2.1" }, "0.2", false],
    [{ protocolVersion: undefined }, "0.2", true],
    [{ protocolVersion: null, authentication: { schemes: ["public"] } }, "0.1", true],
    [{ protocolVersion: "1.0" }, "0.3", true],
    [{ protocolVersion: undefined, protocolVersions: ["0.3"] }, "0.3", false],
  ])("the version of %j is %s", (fields, version, guessed) => {
    const { card, versionGuessed } = readCard(older(fields));
    expect([card.supportedInterfaces[0]?.protocolVersion, versionGuessed]).toEqual([version, guessed]);
  });

  test("a home-made interfaces list comes before url", () => {
    const { card } = readCard(older({ interfaces: [{ type: "JSON-RPC", baseUrl: `${URL_}/rpc` }] }));
    expect(card.supportedInterfaces.map(({ url }) => url)).toEqual([`${URL_}/rpc`, URL_]);
  });

  test("snake_case, nulls, quoted booleans and bare modes are read, and the author's own keys keep their spelling", () => {
    const { card, faults } = readCard({
      name: "Weather",
      provider: null,
      supported_interfaces: [{ url: URL_, protocol_binding: "JSONRPC", protocol_version: "1.0", tenant: null }],
      capabilities: { streaming: "True", push_notifications: "false", state_transition_history: true },
      default_input_modes: ["text", "text/plain", "json"],
      security_schemes: { my_key: { api_key_security_scheme: { location: "header", name: "X-Key" } } },
      security_requirements: [{ schemes: { my_key: {} } }],
      skills: [{ id: "a_b", input_modes: null, tags: "one" }, null],
      homepage: "https://weather.test",
    });
    expect(card).toEqual({
      name: "Weather",
      description: "",
      version: "",
      supportedInterfaces: base.supportedInterfaces,
      capabilities: { streaming: true, pushNotifications: false, stateTransitionHistory: true },
      securitySchemes: { my_key: { apiKeySecurityScheme: { location: "header", name: "X-Key" } } },
      securityRequirements: [{ schemes: { my_key: { list: [] } } }],
      defaultInputModes: ["text/plain", "application/json"],
      defaultOutputModes: [],
      skills: [{ id: "a_b", name: "a_b", description: "", tags: ["one"] }],
    });
    expect(faults.filter(isSerious)).toEqual([]);
    expect(faults.map(({ path }) => path)).toEqual(
      expect.arrayContaining([
        "homepage",
        "version",
        "capabilities.streaming",
        "default_input_modes[0]",
        "skills[0].tags",
      ]),
    );
  });

  test.each([
    [[]],
    ["card"],
    [null],
    [{ error: "not found" }],
    [{ name: "x", url: URL_, capabilities: [{ name: "y" }] }],
  ])("%j is refused as no card", (json) => expect(() => readCard(json)).toThrow(/not an A2A agent card/));

  test("any JSON in any field gives a card that reads back the same", async () => {
    const keys =
      "name url skills capabilities security securitySchemes authentication supportedInterfaces provider signatures protocolVersion defaultInputModes interfaces";
    const inner =
      "id schemes list type flows tokenUrl scopes b uri extensions url transport security __proto__ constructor";
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(null, true, 1, "", "http", "oauth2", "bearer", URL_),
        fc.array(tie("value"), { maxLength: 2 }),
        fc.dictionary(fc.constantFrom(...inner.split(" ")), tie("value"), { maxKeys: 3 }),
      ),
    }));
    await fc.assert(
      fc.property(fc.dictionary(fc.constantFrom(...keys.split(" ")), value), (fields) => {
        const { card } = readCard({ ...fields, skills: fields.skills ?? [] });
        expect(readCard(JSON.parse(JSON.stringify(card))).card).toEqual(card);
      }),
      { numRuns: 500 },
    );
  });
});

describe("security", () => {
  test.each([[[{ b: [] }]], [[{ schemes: { b: [] } }]], [[{ schemes: { b: { list: [] } } }]], [{ b: [] }], [["b"]]])(
    "the requirement %j is read",
    (security) => {
      const { card, faults } = readCard(older({ securitySchemes: bearer, security }));
      expect(card.securityRequirements).toEqual([{ schemes: { b: { list: [] } } }]);
      expect(faults.filter(isSerious)).toEqual([]);
    },
  );

  test.each([
    { security: [{ b: "read" }] },
    { security: [{ schemes: ["b"] }] },
    { security: [{ schemes: {}, other: [] }] },
    { security: [null] },
    { security: [[]] },
    { security: true },
    { securityRequirements: [], security: [7] },
    { securitySchemes: "bearer" },
    { securitySchemes: { x: { type: "magic" } } },
    { authentication: { required: true } },
    { authentication: { schemes: ["x402"] } },
  ])("unreadable security %j is a serious fault, and never no auth", (fields) => {
    const { card, faults } = readCard(older(fields));
    expect(card.securityRequirements?.map(({ schemes }) => Object.keys(schemes).length)).toEqual([1]);
    expect(faults.some(isSerious)).toBe(true);
  });

  test("the preview's authentication becomes schemes and alternatives", () => {
    const credentials = JSON.stringify({ tokenUrl: "https://idp.test/token", scopes: { read: "Read" } });
    const { card } = readCard(older({ authentication: { schemes: ["OAuth2", "Bearer"], credentials } }));
    expect(card.securitySchemes).toEqual({
      OAuth2: oauthSecurity().securitySchemes.oauth,
      Bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } },
    });
    expect(card.securityRequirements).toHaveLength(2);
    expect(readCard(older({ authentication: { schemes: ["public"] } })).card.securityRequirements).toBeUndefined();
  });

  test("an undefined scheme is reported where the author wrote it", () => {
    const skills = [null, { ...base.skills[0], security: [{ b: [] }, { toString: [] }] }];
    expect(errorPaths(older({ securitySchemes: bearer, security: [{ c: [] }], skills }))).toEqual([
      "security[0]",
      "skills[1].security[1]",
    ]);
  });

  test.each([
    [[{ b: [] }, {}], ["security[1]"]],
    [[{ key: [] }, { b: [] }], ["security[0]"]],
    [[{ b: [], key: [] }, { b: [] }], ["security[1]"]],
    [[{ b: [] }, { oidc: ["read"] }], []],
  ])("of the alternatives %j, the weaker are %j", (security, paths) => {
    const key = { type: "apiKey", in: "header", name: "X-Key" };
    const oidc = { type: "openIdConnect", openIdConnectUrl: "https://idp.test" };
    const { faults } = readCard(older({ securitySchemes: { ...bearer, key, oidc }, security }));
    expect(faults).toEqual(
      paths.map((path) => ({ severity: "warning", path, message: expect.stringMatching(/weaker/) })),
    );
  });
});

describe("serious faults", () => {
  const random = "q7Zp2Lm9Xv4Rt8Kd1Nw6";

  test.each([
    [{ clientSecret: random }, "clientSecret"],
    [{ extra: { api_key: random } }, "extra.api_key"],
    [{ description: `Call with sk-${random}` }, "description"],
    [{ description: `Send Bearer ${random}` }, "description"],
    [{ description: `eyJ${random}.eyJ${random}.${random}` }, "description"],
    [{ documentationUrl: `https://me:${random}@weather.test/` }, "documentationUrl"],
    [{ url: `${URL_}?api_key=${random}` }, "url"],
    [{ authentication: { schemes: ["bearer"], credentials: random } }, "authentication.credentials"],
    [
      { authentication: { schemes: ["oauth2"], credentials: `{"clientSecret": "${random}"}` } },
      "authentication.credentials",
    ],
    [{ keys: [{ kty: "EC", d: random }] }, "keys[0]"],
  ])("the secret in %j is found and not repeated", (fields, path) => {
    expect(errorPaths(older(fields))).toEqual([path]);
    expect(JSON.stringify(readCard(older(fields)).faults)).not.toContain(random);
  });

  test("talk of secrets is no secret", () => {
    const flows = { clientCredentials: { tokenUrl: URL_, scopes: { "write:token": "Rotation" } } };
    expect(errorPaths(older({ securitySchemes: { o: { type: "oauth2", flows } } }))).toEqual([]);
    const description = "Get a key (shop_sk_...) and send Bearer YOUR_TOKEN to https://weather.test/?key={key}";
    expect(errorPaths(older({ description, apiKey: "<your key>", token: `0x${"a1".repeat(20)}` }))).toEqual([]);
  });

  test.each(["", "/a2a", "PUT_ENDPOINT_HERE", "https://{host}/a2a", "http://0.0.0.0:80", "ftp://weather.test"])(
    "the endpoint %j is unusable",
    (url) => expect(errorPaths(older({ url }))).toEqual(["url"]),
  );

  test("a relative or listening address is resolved against where the card came from", () => {
    const urlOf = (url: string) =>
      readCard(older({ url }), { servedFrom: "https://weather.test/x/.well-known/agent.json" }).card
        .supportedInterfaces[0]?.url;
    expect(["/a2a", "./a2a", "https://0.0.0.0:8443/"].map(urlOf)).toEqual([
      URL_,
      "https://weather.test/x/a2a",
      "https://weather.test:8443/",
    ]);
  });

  test.each([
    "http://localhost:8000",
    "https://10.1.2.3",
    "https://[::ffff:192.168.0.1]",
    "http://a.b.svc.cluster.local",
    "https://backend",
  ])("%s is a fault only in a card from a public origin", (url) => {
    const card = cardAt(url, oauthSecurity(`${url}/token`));
    expect(errorPaths(card, "https://weather.test")).toEqual([
      "supportedInterfaces[0].url",
      "securitySchemes.oauth.oauth2SecurityScheme.flows.clientCredentials.tokenUrl",
    ]);
    expect(lintCard(card, { servedFrom: "https://weather.test" })).toHaveLength(2);
    expect([errorPaths(card), errorPaths(card, "http://127.0.0.1:1")]).toEqual([[], []]);
  });
});

describe("cardFor", () => {
  const card = cardAt(URL_, {
    ...oauthSecurity(),
    capabilities: { extendedAgentCard: true, stateTransitionHistory: true },
    supportedInterfaces: [
      ...base.supportedInterfaces,
      { url: `${URL_}/rest`, protocolBinding: "HTTP+JSON", protocolVersion: "0.3" },
      { url: `${URL_}/old`, protocolBinding: "JSONRPC", protocolVersion: "0.3" },
    ],
  });

  test.each(["0.3", "0.1"] as const)("the %s shape reads back as the same card, with no fault", (version) => {
    expect(readCard(cardFor(card, version))).toEqual({ card, faults: [], versionGuessed: false });
  });

  test("each shape has its own dialect's fields", () => {
    expect(cardFor(card, "1.0")).toEqual({ ...card, capabilities: { extendedAgentCard: true } });
    expect(cardFor(card, "0.3")).toMatchObject({
      url: `${URL_}/old`,
      preferredTransport: "JSONRPC",
      security: [{ oauth: ["read"] }],
      securitySchemes: { oauth: { type: "oauth2" } },
      supportsAuthenticatedExtendedCard: true,
    });
    expect(cardFor(card, "0.1").authentication).toEqual({ schemes: ["Bearer"] });
  });
});

test("a card with too many values is refused before it is read, and one with a thousand skills is not", () => {
  const skill = (_: unknown, n: number) => ({ id: `s${n}`, name: "S", description: "S", tags: ["a", "b", "c"] });
  expect(readCard({ skills: Array.from({ length: 1000 }, skill) }).card.skills).toHaveLength(1000);
  expect(() => readCard({ skills: [], x: Array(300_000).fill(0) })).toThrow(/limit of 20000 JSON values/);
  expect(() => readCard({ skills: Array.from({ length: 3000 }, skill) })).toThrow(/limit of 20000 JSON values/);
});
