// Credentials of every kind for the benchmark's callers, and the issuer behind the tokens.

import { hash, randomUUID, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { calculateJwkThumbprint, exportJWK, generateKeyPair, type JWTPayload, SignJWT } from "jose";
import { bearer, type Credential, type Presenter } from "../src/client/credentials/credential.js";
import { renewedToken } from "../src/client/credentials/renewed-token.js";
import { apiKey, basic, clientCertificate } from "../src/client/credentials/static.js";
import { createApiKey } from "../src/identity/api-key-records.js";
import { hashPassword } from "../src/identity/passwords.js";
import type { EntryStore } from "../src/store/entry-contract.js";
import { AUTHORITY, issueCertificate, LOOPBACK } from "./certificates.js";
import { AUDIENCE, subjectOf } from "./issuer.js";
import type { SchemeSettings } from "./schemes-agent.js";

const PASSWORD = "the benchmark's password";

/** The agent's path, and what to show there. */
export type Way = [path: string, presenter: Presenter];

export interface SchemeCredentials {
  settings: SchemeSettings;
  ca: string;
  /** For each caller, by the name of a row. */
  callers: Record<string, Way>[];
  close(): void;
}

export async function makeCredentials(folder: string, entries: EntryStore, count: number): Promise<SchemeCredentials> {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const keys = [await exportJWK(publicKey)];
  const opaque = new Map<string, JWTPayload>();
  const server = createServer(async (request, response) => {
    const asked = opaque.get(new URLSearchParams(await text(request)).get("token") ?? "");
    const published = { issuer, keys, jwks_uri: issuer, introspection_endpoint: issuer };
    const answer = request.method === "POST" ? { ...asked, active: asked !== undefined } : published;
    response.setHeader("content-type", "application/json").end(JSON.stringify(answer));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const sign = (claims: JWTPayload): Promise<string> =>
    new SignJWT(claims).setProtectedHeader({ alg: "ES256" }).setExpirationTime("2h").sign(privateKey);
  const root = issueCertificate(folder, { subject: "/CN=Benchmark", extensions: AUTHORITY });
  const shown = (credential: Credential): Presenter => credential.presenter({ url: "", scopes: [] });

  async function credentialsOf(sub: string): Promise<Record<string, Way>> {
    const claims = { iss: issuer, aud: AUDIENCE, sub, scope: "tasks:read tasks:write" };
    const id = `spiffe://bench.test/${sub}`;
    const own = issueCertificate(folder, {
      subject: `/CN=${sub}`,
      by: root,
      extensions: { subjectAltName: `URI:${id}` },
    });
    const withCertificate = shown(clientCertificate(own));
    const thumbprint = hash("sha256", new X509Certificate(own.cert).raw, "base64url");
    const bound = shown(bearer(await sign({ ...claims, cnf: { "x5t#S256": thumbprint } })));
    const dpopKey = await generateKeyPair("ES256");
    const value = await sign({ ...claims, cnf: { jkt: await calculateJwkThumbprint(dpopKey.publicKey) } });
    const reference = randomUUID();
    opaque.set(reference, claims);
    return {
      jwt: ["jwt", shown(bearer(await sign(claims)))],
      introspection: ["introspection", shown(bearer(reference))],
      "an API key": ["apiKeys", shown(apiKey((await createApiKey(entries, { subject: sub })).key))],
      Basic: ["basicAuth", shown(basic(sub, PASSWORD))],
      "mutual TLS": ["mutualTls", withCertificate],
      "an X.509-SVID": ["spiffeX509", withCertificate],
      "a JWT-SVID": ["spiffeJwt", shown(bearer(await sign({ sub: id, aud: AUDIENCE })))],
      "a certificate-bound token": ["jwt", { ...withCertificate, ...bound }],
      DPoP: ["jwt", renewedToken(async () => ({ value, dpopKey }))],
    };
  }

  const subjects = Array.from({ length: count }, (_, caller) => subjectOf(caller));
  const passwordHash = await hashPassword(PASSWORD);
  const svidKeysPath = join(folder, "svid-keys.json");
  writeFileSync(svidKeysPath, JSON.stringify({ keys }));
  const { cert, key } = issueCertificate(folder, { subject: "/CN=agent", by: root, extensions: LOOPBACK });
  const users = Object.fromEntries(subjects.map((subject) => [subject, { passwordHash }]));
  return {
    settings: { tls: { cert, key }, issuer, users, authorityPath: root.certPath, svidKeysPath },
    ca: root.cert,
    callers: await Promise.all(subjects.map(credentialsOf)),
    close: () => server.close().closeAllConnections(),
  };
}
