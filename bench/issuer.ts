import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, SignJWT } from "jose";

export const AUDIENCE = "scripted";

export interface Issuer {
  url: string;
  /** An ES256 access token that differs from every other. */
  mint(caller: number): Promise<string>;
  close(): void;
}

export function subjectOf(caller: number): string {
  return `caller-${caller}`;
}

/** An issuer on loopback that publishes its discovery document and its key. */
export async function startIssuer(): Promise<Issuer> {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const keys = [{ ...(await exportJWK(publicKey)), kid: "bench", alg: "ES256", use: "sig" }];
  const server = createServer((request, response) => {
    const document = request.url === "/jwks" ? { keys } : { issuer: url, jwks_uri: `${url}/jwks` };
    response.setHeader("content-type", "application/json").end(JSON.stringify(document));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    mint: (caller) =>
      new SignJWT({
        iss: url,
        aud: AUDIENCE,
        sub: subjectOf(caller),
        jti: randomUUID(),
        scope: "tasks:read tasks:write",
      })
        .setProtectedHeader({ alg: "ES256", kid: "bench", typ: "at+jwt" })
        .setIssuedAt()
        .setExpirationTime("2h")
        .sign(privateKey),
    close: () => server.close().closeAllConnections(),
  };
}
