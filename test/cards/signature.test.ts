import { generateAgentCardSignature, AgentCard as SdkCard, verifyAgentCardSignature } from "@a2a-js/sdk";
import * as fc from "fast-check";
import { FlattenedSign, flattenedVerify } from "jose";
import { describe, expect, test, vi } from "vitest";
import { signCard, verifyCard } from "../../src/identity/card-signature.js";
import { cardFor } from "../../src/protocol/card/index.js";
import { specificationForm } from "../../src/protocol/card/signed-forms.js";
import { canonicalJson } from "../../src/protocol/digest.js";
import { cardAt, newKey, oauthSecurity } from "./support.js";

const key = newKey();
const plain = cardAt("https://weather.test");
const secured = cardAt("https://weather.test", oauthSecurity());
const scopeless = cardAt("https://weather.test", {
  description: "",
  securitySchemes: { b: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
  securityRequirements: [{ schemes: { b: { list: [] } } }],
});
const stateOf = async (card: any, keys = [key.jwk]) => (await verifyCard(card, keys)).state;

describe("canonical form", () => {
  test("matches the worked example of specification 8.4.1", () => {
    const capabilities = { streaming: false, pushNotifications: false, extensions: [] };
    expect(canonicalJson(specificationForm({ name: "Example Agent", description: "", capabilities, skills: [] }))).toBe(
      '{"capabilities":{"pushNotifications":false,"streaming":false},"description":"","name":"Example Agent","skills":[]}',
    );
  });

  test("the signed bytes are those of RFC 8785", async () => {
    const extensions = [
      { uri: "urn:x", required: false, params: { "\uff01": 0.000001, "\u{1f600}": 1e21, empty: "" } },
    ];
    const signed: any = await signCard(
      { name: "Café", description: "", capabilities: { extensions }, skills: [] },
      key,
    );
    const bytes =
      '{"capabilities":{"extensions":[{"params":{"empty":"","\u{1f600}":1e+21,"\uff01":0.000001},"uri":"urn:x"}]},"description":"","name":"Café","skills":[]}';
    const jws = { ...signed.signatures[0], payload: Buffer.from(bytes).toString("base64url") };
    expect((await flattenedVerify(jws, key.publicKey)).protectedHeader).toEqual({
      alg: "ES256",
      typ: "JOSE",
      kid: key.kid,
    });
  });
});

describe("our signatures", () => {
  test.each(["1.0", "0.3", "0.1"] as const)("cover the whole %s card", async (version) => {
    const signed = await signCard(cardFor(scopeless, version), key);
    expect(await verifyCard(signed, [newKey().jwk, key.jwk])).toEqual({
      state: "verified",
      key: key.jwk,
      uncovered: [],
    });
  });

  test("a changed token URL fails, even with the full signature removed", async () => {
    const signed: any = await signCard(cardFor(secured, "1.0"), key);
    const changed = { ...signed, ...oauthSecurity("https://evil.test/token") };
    expect(await stateOf(changed)).toBe("invalid");
    expect(await stateOf({ ...changed, signatures: signed.signatures.slice(1) })).toBe("invalid");
  });

  test("changing any string fails, in unknown fields too", async () => {
    const { signatures, ...card } = await signCard({ ...cardFor(secured, "0.3"), extra: { note: "kept" } }, key);
    const text = JSON.stringify(card);
    const ends = [...text.matchAll(/"(?=[,\]}])/g)].map(({ index }) => index);
    await fc.assert(
      fc.property(fc.constantFrom(...ends), async (at) => {
        expect(await stateOf({ ...JSON.parse(`${text.slice(0, at)}x${text.slice(at)}`), signatures })).toBe("invalid");
      }),
    );
  });

  test("a field added beside a signature is not vouched for", async () => {
    const signed = await signCard(cardFor(plain, "1.0"), key);
    const verdict = await verifyCard({ ...signed, securitySchemes: secured.securitySchemes }, [key.jwk]);
    expect(verdict).toMatchObject({ uncovered: ["securitySchemes"] });
  });

  test("with no key to check it, a card counts as unsigned; with the wrong key of that id, as bad", async () => {
    const signed = await signCard(cardFor(plain, "1.0"), key);
    expect(await stateOf(signed, [])).toBe("unsigned");
    expect(await stateOf(signed, [newKey().jwk])).toBe("unsigned");
    expect(await stateOf(signed, [newKey(key.kid).jwk])).toBe("invalid");
  });

  test("a MAC made with the public key, and alg none, fail", async () => {
    const secret = Buffer.from(key.publicKey.export({ type: "spki", format: "pem" }));
    const mac = await new FlattenedSign(Buffer.from(canonicalJson(plain)))
      .setProtectedHeader({ alg: "HS256", kid: key.kid })
      .sign(secret);
    const none = { protected: Buffer.from('{"alg":"none"}').toString("base64url"), signature: "" };
    expect(await stateOf({ ...plain, signatures: [mac, none, { protected: "?" }] })).toBe("invalid");
  });
});

describe("with the official SDK", () => {
  vi.spyOn(console, "debug").mockImplementation(() => {});
  const sdkVerify = verifyAgentCardSignature(async () => key.publicKey);
  const sdkSign = generateAgentCardSignature(key.privateKey, { alg: "ES256", typ: "JOSE", kid: key.kid });
  const cases = [plain, secured, scopeless].flatMap((card) =>
    (["1.0", "0.3"] as const).map((version) => cardFor(card, version)),
  );

  test.each(cases)("it verifies our card %#, as JSON and as its typed card", async (card) => {
    const signed: any = await signCard(card, key);
    await expect(sdkVerify(signed)).resolves.toBeUndefined();
    await expect(sdkVerify(SdkCard.fromJSON(signed))).resolves.toBeUndefined();
    await expect(sdkVerify({ ...signed, name: "Other" })).rejects.toThrow(/No valid signatures/);
  });

  test.each([
    [plain, [], []],
    [secured, [], ["securitySchemes"]],
    [scopeless, ["securityRequirements"], ["securitySchemes", "securityRequirements"]],
  ])("we verify its card %#, and name what it left out", async (card, asJson, asTyped) => {
    const published = JSON.parse(JSON.stringify(await sdkSign(card as any)));
    expect(await verifyCard(published, [key.jwk])).toMatchObject({ state: "verified", uncovered: asJson });
    const typed: any = SdkCard.toJSON(await sdkSign(SdkCard.fromJSON(card)));
    expect(await verifyCard(typed, [key.jwk])).toMatchObject({ state: "verified", uncovered: asTyped });
    expect(await stateOf({ ...typed, version: "2" })).toBe("invalid");
  });
});
