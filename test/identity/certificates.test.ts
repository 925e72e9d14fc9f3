import { generateKeyPairSync, X509Certificate } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { anyOf, mutualTls, spiffeJwt, spiffeX509 } from "a2a-legate";
import { SignJWT } from "jose";
import { describe, expect, test } from "vitest";
import { type CertificateRequest, type Issued, issueCertificate } from "../../bench/certificates.js";
import { parsePem } from "../../src/identity/client-certificates.js";
import { tempDir } from "../support/temp.js";
import { authority, open, presented, stopClocks } from "./support.js";

const root = authority();
const alice = root.issue("/O=Acme/CN=alice");
const der = (cert: X509Certificate) => cert.raw.toString("base64");

function fileOf(text: string) {
  const path = join(tempDir(), "bundle");
  writeFileSync(path, text);
  return path;
}

describe("mutual TLS", () => {
  test("names the caller by authority and certificate, and caches it", async () => {
    const { caller, authenticator } = await open(mutualTls({ ca: root.certPath }));
    const first = await caller({ certificate: alice });
    expect(first).toMatchObject({ issuer: "x509:CN=Test authority", subject: "O=Acme, CN=alice", schemes: ["mtls"] });
    expect(authenticator.authenticate(presented({ certificate: alice }))).toBe(first);
  });

  const under = (extensions: Record<string, string>, by: Issued = root) =>
    authority("/CN=Intermediate", { by, extensions });
  const last = { basicConstraints: "critical,CA:TRUE,pathlen:0" };
  test.each<[string, () => Issued, string]>([
    ["through an intermediate", () => under(last).issue("/CN=a", { extendedKeyUsage: "clientAuth" }), "accepted"],
    ["from another authority of the same name", () => authority().issue("/CN=a"), "untrusted_certificate"],
    ["issued by a leaf", () => under({ basicConstraints: "CA:FALSE" }).issue("/CN=a"), "untrusted_certificate"],
    ["from a key not for certificates", () => under({ keyUsage: "cRLSign" }).issue("/CN=a"), "untrusted_certificate"],
    ["past the path length", () => authority("/CN=Deep", { by: under(last) }).issue("/CN=a"), "bad_certificate"],
    [
      "under name constraints",
      () => under({ nameConstraints: "permitted;DNS:a.test" }).issue("/CN=a"),
      "bad_certificate",
    ],
    [
      "with an unknown critical extension",
      () => root.issue("/CN=a", { "1.2.3.4": "critical,DER:0500" }),
      "bad_certificate",
    ],
    ["for servers only", () => root.issue("/CN=a", { extendedKeyUsage: "serverAuth" }), "bad_certificate"],
    ["that may not sign", () => root.issue("/CN=a", { keyUsage: "keyAgreement" }), "bad_certificate"],
    ["of an authority", () => root, "bad_certificate"],
    [
      "of an authority that may only sign",
      () => root.issue("/CN=a", { basicConstraints: "CA:TRUE", keyUsage: "digitalSignature" }),
      "bad_certificate",
    ],
    [
      "that may sign certificates",
      () => root.issue("/CN=a", { keyUsage: "digitalSignature,keyCertSign" }),
      "bad_certificate",
    ],
  ])("a certificate %s", async (_name, make, expected) => {
    const { verdict } = await open(mutualTls({ ca: root.certPath }));
    expect(await verdict({ certificate: make() })).toBe(expected);
  });

  const rsa = (modulusLength: number) => generateKeyPairSync("rsa", { modulusLength }).privateKey;
  const old = authority("/CN=Old", { privateKey: rsa(2048), signing: ["-sha1"] });
  const below = (privateKey: CertificateRequest["privateKey"], signing?: string[]) =>
    authority("/CN=Intermediate", { by: old, privateKey, signing });
  const pss = ["-sigopt", "rsa_padding_mode:pss"];
  test.each<[string, () => Partial<CertificateRequest>, string]>([
    ["SHA-256, under a root that signed itself with SHA-1,", () => ({}), "accepted"],
    ["SHA-512", () => ({ signing: ["-sha512"] }), "accepted"],
    ["PSS with SHA-256", () => ({ signing: pss }), "accepted"],
    ["Ed25519", () => ({ by: below(generateKeyPairSync("ed25519").privateKey) }), "accepted"],
    ["MD5", () => ({ signing: ["-md5"] }), "bad_certificate"],
    ["SHA-1", () => ({ signing: ["-sha1"] }), "bad_certificate"],
    ["PSS with SHA-1", () => ({ signing: ["-sha1", ...pss] }), "bad_certificate"],
    ["ECDSA with SHA-1", () => ({ by: below(undefined), signing: ["-sha1"] }), "bad_certificate"],
    ["SHA-1 on an intermediate", () => ({ by: below(undefined, ["-sha1"]) }), "bad_certificate"],
    ["a short key", () => ({ privateKey: rsa(1024) }), "bad_certificate"],
    ["an intermediate's short key", () => ({ by: below(rsa(1024)) }), "bad_certificate"],
  ])("a path with %s is judged by its strength", async (_name, request, expected) => {
    const certificate = issueCertificate(tempDir(), { subject: "/CN=a", by: old, ...request() });
    expect(await (await open(mutualTls({ ca: old.certPath }))).verdict({ certificate })).toBe(expected);
  });

  test("a cached certificate ends with the first on its path", async () => {
    const certificate = authority("/CN=Brief", { by: root, days: 1 }).issue("/CN=a");
    const advance = stopClocks();
    const { verdict } = await open(mutualTls({ ca: root.certPath }));
    expect(await verdict({ certificate })).toBe("accepted");
    advance(25 * 3_600_000);
    expect([await verdict({ certificate }), await verdict({ certificate: alice })]).toEqual(["expired", "accepted"]);
  });

  test("callers stay apart across authorities, and when only their other names differ", async () => {
    const partner = authority("/CN=Partner");
    const { caller } = await open(
      mutualTls({ ca: fileOf(`\uFEFF${root.cert}${partner.cert}`.replaceAll("\n", "\r\n")) }),
    );
    const certificates = [
      alice,
      partner.issue("/O=Acme/CN=alice"),
      root.issue("/O=Acme, CN=alice"),
      root.issue("/O=Acme/CN=alice", { subjectAltName: "URI:urn:a" }),
      root.issue("/O=Acme/CN=alice; URI:urn:a"),
    ];
    const callers = await Promise.all(certificates.map((certificate) => caller({ certificate })));
    expect(new Set(callers.map(({ issuer, subject }) => `${issuer}\n${subject}`)).size).toBe(5);
    const namesakes = anyOf(mutualTls({ ca: root.certPath }), mutualTls({ ca: authority().certPath }));
    await expect(open(namesakes)).rejects.toThrow(/stableName/);
  });

  test("admit sets the subject, tenant and scopes, or refuses", async () => {
    const admitted = { subject: "alice", tenant: "acme", scopes: ["tasks:read"] };
    const admit = async ({ subject }: X509Certificate) => (subject.includes("CN=alice") ? admitted : undefined);
    const { caller, verdict } = await open(mutualTls({ ca: root.certPath, admit }));
    expect(await caller({ certificate: alice })).toMatchObject(admitted);
    expect(await verdict({ certificate: root.issue("/CN=bob") })).toBe("not_admitted");
  });

  test.each([
    ["a missing file", () => join(tempDir(), "none.pem"), /ENOENT/],
    ["a file with no authority", () => alice.certPath, /no certificate of an authority/],
    ["PEM text", () => root.cert, /path/],
  ])("%s stops the start", async (_name, ca, message) => {
    await expect(open(mutualTls({ ca: ca() }))).rejects.toThrow(message);
  });
});

describe("a proxy's header", () => {
  const deep = authority("/CN=Intermediate", { by: root }).issue("/CN=deep");
  const [leaf, intermediate] = parsePem(deep.cert);
  const encoded = encodeURIComponent(deep.cert);
  const other = encodeURIComponent(alice.cert);
  const rfc9440 = { "client-cert": `:${der(leaf!)}:`, "client-cert-chain": `:${der(intermediate!)}:` };
  const behind = (header?: string) =>
    open(mutualTls({ ca: root.certPath, proxy: { addresses: ["192.0.2.0/28", "2001:db8::1"], header } }));

  test.each([
    rfc9440,
    { "x-ssl-cert": encoded },
    { "x-forwarded-client-cert": `By=spiffe://a/b;Hash=ab;Cert="${encoded}";Chain="${encoded}";Subject="CN=deep"` },
  ])("counts from a listed address alone (%#)", async (headers: any) => {
    const { caller, verdict } = await behind(Object.keys(headers)[0]);
    for (const from of ["192.0.2.9", "::ffff:192.0.2.9", "2001:db8::1"]) {
      expect((await caller({ headers, from })).subject).toBe("CN=deep");
    }
    for (const from of ["192.0.2.16", "2001:db8::2", ""]) expect(await verdict({ headers, from })).toBe("missing");
  });

  test("counts from nowhere unless a proxy is listed", async () => {
    const { verdict } = await open(mutualTls({ ca: root.certPath }));
    expect(await verdict({ headers: rfc9440, from: "127.0.0.1" })).toBe("missing");
  });

  test.each([
    { "client-cert": `:${der(new X509Certificate(alice.cert))}:, :${der(leaf!)}:` },
    { "client-cert": ":AAAA:" },
    { "x-ssl-cert": `${other}, ${encoded}` },
    { "x-ssl-cert": "%" },
    { "x-forwarded-client-cert": `Hash=ab;Cert="${other}",Hash=cd;Cert="${encoded}"` },
    { "x-forwarded-client-cert": `Hash=ab;URI=urn:x;Cert="${other}"` },
  ])("that is repeated or damaged is no certificate (%#)", async (headers: any) => {
    expect(await (await behind(Object.keys(headers)[0])).verdict({ headers })).toBe("missing");
  });

  test("is not replaced by the proxy's own certificate", async () => {
    expect(await (await behind()).verdict({ certificate: alice })).toBe("missing");
  });

  test.each([[[]], [["0.0.0.0/0"]], [["proxy.internal"]], [["10.0.0.0/33"]]])(
    "addresses %j is refused",
    async (addresses) => {
      await expect(open(mutualTls({ ca: root.certPath, proxy: { addresses } }))).rejects.toThrow(/proxy.addresses/);
    },
  );
});

describe("SPIFFE", () => {
  const id = "spiffe://example.org/ns/prod/planner";

  function trustDomain() {
    const ca = authority("/O=SPIFFE");
    const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const jwk = { ...publicKey.export({ format: "jwk" }), kid: "one" };
    const keys = [
      { ...jwk, use: "jwt-svid" },
      { use: "x509-svid", x5c: [der(new X509Certificate(ca.cert))] },
    ];
    return {
      bundle: JSON.stringify({ keys }),
      svid: (names = `URI:${id}`) => ca.issue("/O=SPIRE", { subjectAltName: names }),
      token: (claims = {}) =>
        new SignJWT({ sub: id, aud: "agent", ...claims })
          .setProtectedHeader({ alg: "ES256", kid: "one" })
          .setExpirationTime("5m")
          .sign(privateKey),
    };
  }

  const [ours, theirs] = [trustDomain(), trustDomain()];
  async function start(admit?: () => Promise<undefined>) {
    const bundles = { "example.org": fileOf(ours.bundle), "partner.org": fileOf(theirs.bundle) };
    return {
      bundles,
      ...(await open(anyOf(spiffeX509({ bundles, admit }), spiffeJwt({ bundles, admit, audience: "agent" })))),
    };
  }

  test("a workload is one caller with either SVID, and a token cannot add an actor, tenant or scope", async () => {
    const { caller } = await start();
    const token = await ours.token({ act: { sub: "other" }, scope: "admin", tenant: "acme" });
    for (const found of [await caller({ certificate: ours.svid() }), await caller({ token })]) {
      const { issuer, subject, scopes, client, tenant } = found;
      expect({ issuer, subject, scopes, client, tenant }).toEqual({
        issuer: "spiffe://example.org",
        subject: id,
        scopes: ["tasks:read", "tasks:write"],
      });
      expect(found.claims.act).toBeUndefined();
    }
  });

  test("one trust domain cannot vouch for another's workload", async () => {
    const { verdict } = await start();
    expect(await verdict({ certificate: theirs.svid() })).toBe("untrusted_certificate");
    expect(await verdict({ token: await theirs.token() })).toBe("bad_signature");
    expect(await verdict({ token: await theirs.token({ sub: "spiffe://partner.org/a" }) })).toBe("accepted");
  });

  test("an id that is missing, doubled or malformed is refused, as is another audience or admit's no", async () => {
    const { verdict } = await start();
    for (const names of ["DNS:a.test", `URI:${id},URI:${id}2`, "URI:spiffe://example.org", `URI:${id}/../admin`]) {
      expect(await verdict({ certificate: ours.svid(names) })).toBe("untrusted_certificate");
    }
    expect(await verdict({ token: await ours.token({ aud: "other" }) })).toBe("wrong_audience");
    expect(await (await start(async () => undefined)).verdict({ token: await ours.token() })).toBe("not_admitted");
  });

  test("a changed bundle counts within 5 s, and a damaged one closes the door within a minute", async () => {
    const [old, fresh] = [ours.svid(), theirs.svid()];
    const advance = stopClocks();
    const { verdict, bundles } = await start();
    const token = await ours.token();
    expect([await verdict({ certificate: old }), await verdict({ token })]).toEqual(["accepted", "accepted"]);
    writeFileSync(bundles["example.org"], theirs.bundle);
    advance(5_000);
    expect([await verdict({ certificate: old }), await verdict({ token })]).toEqual([
      "untrusted_certificate",
      "bad_signature",
    ]);
    writeFileSync(bundles["example.org"], theirs.bundle.slice(0, 50));
    advance(5_000);
    expect(await verdict({ certificate: fresh })).toBe("accepted");
    advance(55_000);
    expect(await verdict({ certificate: fresh })).toBe("UNAVAILABLE");
  });
});
