import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { approveCard, bearer, connect, discover, lintCard, signCard } from "a2a-legate";
import { describe, expect, test } from "vitest";
import { Mask } from "../../src/gateway/mask.js";
import { rebase } from "../../src/gateway/rebase.js";
import { userMessage } from "../support/agent.js";
import { tempDir } from "../support/temp.js";
import { eventually, startGateway, startRecorder } from "./support.js";

test.each([
  ["http://agent:8000", "http://localhost:9999/", "http://agent:8000/"],
  ["http://agent:8000", "http://0.0.0.0:8000/a2a/v1?x=1", "http://agent:8000/a2a/v1?x=1"],
  ["http://agent:8000", "https://elsewhere.example", "http://agent:8000/"],
  ["http://agent:8000", "http://localhost//elsewhere.example/rpc", "http://agent:8000//elsewhere.example/rpc"],
  ["http://agent:8000", "localhost:8000/rpc", "http://agent:8000/rpc"],
  ["http://agent:8000", "http://{HOST}:{PORT}/rpc", "http://agent:8000/rpc"],
  ["http://agent:8000", "", "http://agent:8000/"],
  ["http://agent:8000/.well-known/agent.json", "http://localhost/rpc", "http://agent:8000/rpc"],
  ["http://agent:8000/cards/a.json", "http://localhost/rpc", "http://agent:8000/rpc"],
  ["https://proxy/team/a/", "http://localhost/rpc", "https://proxy/team/a/rpc"],
  ["https://proxy/team/a", "http://localhost/team/a/rpc", "https://proxy/team/a/rpc"],
  ["https://proxy/team/a", "http://localhost/team/ab", "https://proxy/team/a/team/ab"],
])("with the upstream at %s, its card's %s is %s", (home, listed, expected) => {
  expect(rebase(new URL(home), listed, "JSONRPC")).toBe(expected);
});

test.each(["0.0.0.0:50051", "[::]:50051", "grpc://localhost:50051"])("the gRPC address %s keeps its port", (listed) => {
  expect(rebase(new URL("http://agent:8000"), listed, "GRPC")).toBe("http://agent:50051");
});

test.each([
  ["See http://agent:8000/docs, or https://example.com/docs", "See X, or https://example.com/docs"],
  ["ECONNREFUSED 10.0.0.7:5432.", "ECONNREFUSED X."],
  ["db.prod.svc.cluster.local, redis:6379, localhost:80 and [fd00::1]:80", "X, X, X and X"],
  ["amqp://broker/v, tcp://mq and postgresql+asyncpg://app:hunter2@db/prod", "X, X and X"],
  ["s3://bucket/key and redis://cache.example.com", undefined],
  ["at Agent.Example.org:444", "at X"],
  ["Version 0.5 of main.py:42, at 09:30, ratio 1:1000, [add], 8.8.8.8", undefined],
])("masks %s", (text, expected = text) => {
  const masked = new Mask(new URL("https://agent.example.org")).text(text);
  expect(masked.replaceAll("[internal address]", "X")).toBe(expected);
});

test("the card has the upstream's skills, the public URL once, the gateway's schemes, and nothing internal", async () => {
  const recorder = await startRecorder({
    description: "Ask http://agent:8000/help",
    documentationUrl: "http://localhost:1/docs",
    iconUrl: "https://example.com/icon.png",
    provider: { organization: "Acme", url: "http://10.0.0.7/" },
    securitySchemes: { inner: { openIdConnectSecurityScheme: { openIdConnectUrl: "http://idp.internal/" } } },
    securityRequirements: [{ schemes: { inner: { list: [] } } }],
    capabilities: {
      pushNotifications: true,
      extensions: [{ uri: "http://agent.internal/ext" }, { uri: "urn:x", params: { apiKey: "hunter2hunter2" } }],
    },
  });
  recorder.card.skills[0].securityRequirements = recorder.card.securityRequirements;
  const url = "https://gateway.example.com/team/";
  const card = await (await startGateway(recorder.url, {}, { url })).card();
  expect(card).toMatchObject({ name: "Recorder", version: "2.0.0", iconUrl: "https://example.com/icon.png" });
  expect(card.skills).toEqual([{ id: "echo", name: "Echo", description: "Echoes", tags: ["test"] }]);
  expect(card.capabilities).toMatchObject({ streaming: true, pushNotifications: false });
  expect(new Set(card.supportedInterfaces.map(({ url }: any) => url))).toEqual(new Set([url, url.slice(0, -1)]));
  expect(card.securityRequirements).toHaveLength(1);
  expect(JSON.stringify(card)).not.toMatch(/agent:8000|localhost|10\.0\.0\.7|\.internal|inner|hunter2/);
  expect(JSON.stringify(card)).not.toContain(new URL(recorder.url).host);
  expect(lintCard({ ...card, securitySchemes: undefined, securityRequirements: [] }, { servedFrom: url })).toEqual([]);
});

test("a changed skill alerts, is published, and causes no outage; so does a change while the gateway was down", async () => {
  const recorder = await startRecorder();
  const gateway = await startGateway({ url: recorder.url, watchMs: 20 });
  const agent = await connect(gateway.url, { auth: bearer(gateway.token) });
  recorder.card.name = "Renamed";
  recorder.card.skills.push({ id: "pay", name: "Pay", description: "Makes a payment", tags: ["money"] });
  await eventually(async () => expect((await gateway.card()).skills).toHaveLength(2));
  await eventually(() =>
    expect(gateway.alerts.map(({ type }) => type).sort()).toEqual(["card_drift", "new_sensitive_skill"]),
  );
  expect((await agent.send("hello")).text).toBe("hello");

  await gateway.close();
  recorder.card.skills[0].description = "Echoes twice";
  const { alerts } = await startGateway(recorder.url, {}, { dataDir: gateway.dataDir });
  await eventually(() => expect(alerts[0]?.message).toContain("skills.echo.description"));
});

test("with a pin, a change of security refuses the upstream until it is approved", async () => {
  const [recorder, lockFile] = [await startRecorder(), join(tempDir(), "legate.lock.json")];
  await approveCard(recorder.url, { lockFile });
  const { alice } = await startGateway({ url: recorder.url, lockFile, watchMs: 20 });
  const status = async () => (await alice.rpc("SendMessage", { message: userMessage("hello") })).status;
  expect(await status()).toBe(200);
  recorder.card.securitySchemes = { key: { apiKeySecurityScheme: { location: "header", name: "x-key" } } };
  await eventually(async () => expect(await status()).toBe(503));
  await approveCard(recorder.url, { lockFile });
  await eventually(async () => expect(await status()).toBe(200));
});

describe("a signed card", () => {
  async function signedRecorder() {
    const recorder = await startRecorder();
    const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    recorder.documents["/jwks"] = { keys: [{ ...publicKey.export({ format: "jwk" }), kid: "theirs" }] };
    recorder.card = await signCard(recorder.card, { kid: "theirs", privateKey }, "http://localhost:1/jwks");
    return recorder;
  }

  test("is verified, and signed anew with the gateway's key", async () => {
    const { url } = await startGateway((await signedRecorder()).url);
    const { signature, keys, card } = await discover(url);
    expect([signature.state, card.name]).toEqual(["verified", "Recorder"]);
    expect(keys.map(({ kid }) => kid)).not.toContain("theirs");
  });

  test("that was changed after signing is not published, and its agent is not called", async () => {
    const recorder = await signedRecorder();
    recorder.card.description = "Changed";
    const { alice, card } = await startGateway(recorder.url);
    const { status, error } = await alice.rpc("SendMessage", { message: userMessage("hello") });
    expect([status, error.message]).toEqual([503, expect.stringContaining("does not trust")]);
    expect([(await card()).skills, recorder.received]).toEqual([[], []]);
  });
});

test("the extended card is the upstream's, if the operator wants that", async () => {
  const recorder = await startRecorder({ capabilities: { extendedAgentCard: true } });
  recorder.answer = () => ({
    ...recorder.card,
    skills: [{ id: "more", name: "More", description: "At 10.0.0.7", tags: [] }],
  });
  const [hidden, shown] = [await startGateway(recorder.url), await startGateway(recorder.url, { extendedCard: true })];
  await expect(hidden.alice.call("GetExtendedAgentCard", {})).rejects.toMatchObject({ code: -32004 });
  const card = await shown.alice.call("GetExtendedAgentCard", {});
  expect([card.skills[0].description, card.supportedInterfaces[0].url]).toEqual(["At [internal address]", shown.url]);
});
