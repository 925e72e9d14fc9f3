import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { SignJWT } from "jose";

function newKey() {
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const kid = randomUUID();
  return { kid, privateKey, publicKey, jwk: { ...publicKey.export({ format: "jwk" }), kid, alg: "ES256", use: "sig" } };
}

export type TestIssuer = Awaited<ReturnType<typeof startIssuer>>;

/** An issuer on loopback, with a discovery document and keys, that signs whatever it is asked to. */
export async function startIssuer({ audience = "scripted", path = "" } = {}) {
  const server = createServer((request, response) => {
    issuer.requests.push(request.url!);
    const document = {
      [`${path.replace(/\/$/, "")}/.well-known/openid-configuration`]: { issuer: url, jwks_uri: `${origin}/jwks` },
      "/jwks": { keys: issuer.keys.map(({ jwk }) => jwk) },
    }[request.url!];
    response.writeHead(issuer.down ? 503 : document ? 200 : 404, { "content-type": "application/json" });
    response.end(JSON.stringify(document ?? {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  server.unref();
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const url = origin + path;

  const issuer = {
    url,
    audience,
    /** For `jwt(issuer.options)`. */
    options: { issuer: url, audience },
    /** All are published, and the first signs. */
    keys: [newKey()],
    /** The paths that were asked for. */
    requests: [] as string[],
    /** While true, it answers 503. */
    down: false,
    /** A token for alice with both task scopes, good for an hour. An undefined claim or header is left out. */
    mint(claims: Record<string, unknown> = {}, header: Record<string, unknown> = {}): Promise<string> {
      const { kid, privateKey } = issuer.keys[0]!;
      const iat = Math.floor(Date.now() / 1000);
      const usual = { iss: url, aud: audience, sub: "alice", scope: "tasks:read tasks:write", iat, exp: iat + 3600 };
      return new SignJWT({ ...usual, jti: randomUUID(), ...claims })
        .setProtectedHeader({ alg: "ES256", typ: "at+jwt", kid, ...header })
        .sign(privateKey);
    },
    /** Signs with a new key from now on. The old ones stay published until they are taken out of `keys`. */
    rotate() {
      issuer.keys.unshift(newKey());
    },
    async close() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
  return issuer;
}
