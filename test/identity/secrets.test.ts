import { randomUUID } from "node:crypto";
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { apiKeys, basicAuth, hashPassword, localIssuer, mintLocalToken } from "a2a-legate";
import { describe, expect, test, vi } from "vitest";
import { changeApiKey, createApiKey, listApiKeys } from "../../src/identity/api-key-records.js";
import { type RotationStep, rotate } from "../../src/identity/key-generations.js";
import { updateLocalKeys } from "../../src/identity/local-keys.js";
import { openSigningKeys, updateSigningKeys } from "../../src/identity/signing-keys.js";
import { tempDir } from "../support/temp.js";
import { basicHeader, open, openStore, presented, stopClocks } from "./support.js";

const withKey = (key: string) => ({ headers: { "x-api-key": key } });

describe("API keys", () => {
  test("a key names its caller, is stored only as a hash, and is cached", async () => {
    const { store, caller, verdict, authenticator } = await open(apiKeys());
    const { key } = await createApiKey(store.entries, { subject: "ci", tenant: "acme", scopes: ["tasks:read"] });
    const first = await caller(withKey(key));
    expect(first).toMatchObject({ issuer: "legate:api-key", subject: "ci", tenant: "acme", scopes: ["tasks:read"] });
    expect(authenticator.authenticate(presented(withKey(key)))).toBe(first);
    expect(JSON.stringify([await listApiKeys(store.entries), first])).not.toContain(key.slice(-64));
    for (const wrong of [`${key.slice(0, -64)}${"0".repeat(64)}`, key.slice(0, -1), ""]) {
      expect(await verdict(withKey(wrong))).toBe("unknown_key");
    }
  });

  test("a revoked key ends within 5 s, and an expiring one on time", async () => {
    const advance = stopClocks();
    const { store, verdict } = await open(apiKeys());
    const revoked = await createApiKey(store.entries, { subject: "a" });
    const brief = await createApiKey(store.entries, { subject: "b", expiresAt: Date.now() + 1_000 });
    expect([await verdict(withKey(revoked.key)), await verdict(withKey(brief.key))]).toEqual(["accepted", "accepted"]);
    await Promise.all([
      changeApiKey(store.entries, revoked.record.id, { revokedAt: Date.now() }),
      changeApiKey(store.entries, revoked.record.id, { expiresAt: Date.now() + 60_000 }),
    ]);
    advance(1_000);
    expect(await verdict(withKey(brief.key))).toBe("expired");
    advance(4_000);
    expect(await verdict(withKey(revoked.key))).toBe("revoked");
  });

  test("a key counts only for its audience", async () => {
    const plain = await open(apiKeys());
    const billing = await open(apiKeys({ audience: "billing" }), { store: plain.store });
    const { key } = await createApiKey(plain.store.entries, { subject: "a", audience: "billing" });
    expect([await plain.verdict(withKey(key)), await billing.verdict(withKey(key))]).toEqual([
      "wrong_audience",
      "accepted",
    ]);
  });

  test("a store that fails gives 503", async () => {
    const { store, verdict } = await open(apiKeys());
    const { key } = await createApiKey(store.entries, { subject: "a" });
    vi.spyOn(store.entries, "get").mockRejectedValue(new Error("down"));
    expect(await verdict(withKey(key))).toBe("UNAVAILABLE");
  });
});

describe("Basic", () => {
  const password = "pässword: with a colon";

  test("checks the password, in either Unicode form, and no run of wrong ones locks its user out", async () => {
    const users = { zoë: { passwordHash: await hashPassword(password), tenant: "acme" } };
    const { caller, verdict, authenticator } = await open(basicAuth({ users }));
    const pairs = ["zoë:wrong", `bob:${password}`, "zoë", "zoë:", `__proto__:${password}`, ""];
    const wrong = () => Promise.all(pairs.map((pair) => verdict({ headers: basicHeader(pair) })));
    expect(new Set(await wrong())).toEqual(new Set(["wrong_password"]));
    const first = await caller({ headers: basicHeader(`zoë:${password}`) });
    expect(first).toMatchObject({ issuer: "legate:basic", subject: "zoë", tenant: "acme" });
    for (let round = 0; round < 100; round++) expect(new Set(await wrong())).toEqual(new Set(["wrong_password"]));
    expect(authenticator.authenticate(presented({ headers: basicHeader(`zoë:${password}`.normalize("NFD")) }))).toBe(
      first,
    );
  });

  test("a short password, or one in the clear, is refused", async () => {
    await expect(hashPassword("hunter2")).rejects.toThrow(/16 characters/);
    expect(() => basicAuth({ users: { a: { passwordHash: password } } })).toThrow(/hash-password/);
  });
});

describe("the local issuer", () => {
  test("accepts tokens made before the server started, at any URL, as one caller", async () => {
    const dataDir = join(tempDir(), "new");
    const tokens = await Promise.all([mintLocalToken({ dataDir }), mintLocalToken({ dataDir })]);
    expect(statSync(join(dataDir, "issuer-keys.json")).mode & 0o777).toBe(0o600);
    for (const [port, token] of tokens.entries()) {
      const { caller } = await open(localIssuer(), { dataDir, url: `http://127.0.0.1:${4000 + port}/` });
      expect(await caller({ token })).toMatchObject({ issuer: "legate:local", subject: "local-user" });
    }
  });

  test("refuses another folder's tokens and another audience's", async () => {
    const { verdict, dataDir } = await open(localIssuer());
    expect(await verdict({ token: await mintLocalToken({ dataDir: tempDir() }) })).toBe("unknown_key");
    expect(await verdict({ token: await mintLocalToken({ dataDir, audience: "other" }) })).toBe("wrong_audience");
  });

  test("rotates with no gap, and deleting its file voids every token", async () => {
    const advance = stopClocks();
    const { verdict, dataDir } = await open(localIssuer());
    const step = async (name: RotationStep) => {
      await updateLocalKeys(dataDir, (keys) => rotate(keys, name));
      advance(5_000);
      return mintLocalToken({ dataDir });
    };
    await expect(step("switch")).rejects.toThrow(/publish/);
    const tokens = [await step("publish"), await step("switch")];
    const verdicts = () => Promise.all(tokens.map((token) => verdict({ token })));
    expect(await verdicts()).toEqual(["accepted", "accepted"]);
    await step("revoke");
    expect(await verdicts()).toEqual(["unknown_key", "accepted"]);
    rmSync(join(dataDir, "issuer-keys.json"));
    advance(5_000);
    expect(await verdicts()).toEqual(["unknown_key", "unknown_key"]);
  });

  test("a damaged key file stops the start, and is left as it is", async () => {
    const dataDir = tempDir();
    const text = `{"current":"${randomUUID()}`;
    writeFileSync(join(dataDir, "issuer-keys.json"), text);
    await expect(open(localIssuer(), { dataDir })).rejects.toThrow(/damaged/);
    expect(readFileSync(join(dataDir, "issuer-keys.json"), "utf8")).toBe(text);
  });
});

test("replicas share sealed signing keys, and each sees every step of a rotation within 5 s", async () => {
  const advance = stopClocks();
  const path = join(tempDir(), "tasks.db");
  const [one, two] = [await openStore(path), await openStore(path)];
  const [first, second] = await Promise.all([openSigningKeys(one), openSigningKeys(two)]);
  const before = await first.get();
  expect((await second.get()).jwks).toEqual(before.jwks);
  expect(before.jwks.keys.map(({ alg, d }) => [alg, d])).toEqual([
    ["ES256", undefined],
    ["EdDSA", undefined],
  ]);
  const [stored] = await one.entries.list("signing-keys", { limit: 1 });
  expect(stored!.value).not.toContain(before.es256.privateKey.export({ format: "jwk" }).d);

  const after = async (step: RotationStep) => {
    await updateSigningKeys(one, (keys) => rotate(keys, step));
    advance(5_000);
    const { es256, jwks } = await second.get();
    return { signer: es256.kid, published: jwks.keys.filter(({ kty }) => kty === "EC").map(({ kid }) => kid) };
  };
  const old = before.es256.kid;
  const published = await after("publish");
  const next = published.published[1];
  expect(published).toEqual({ signer: old, published: [old, expect.any(String)] });
  expect(await after("switch")).toEqual({ signer: next, published: [next, old] });
  expect(await after("revoke")).toEqual({ signer: next, published: [next] });
});
