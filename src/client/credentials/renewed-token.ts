import { hash, randomUUID } from "node:crypto";
import { exportJWK, type GenerateKeyPairResult, SignJWT } from "jose";
import { type CredentialHeaders, headerSafe, type Presenter } from "./credential.js";

export interface AccessToken {
  value: string;
  /** In milliseconds since the epoch. A token without it is used until an agent refuses it. */
  renewAt?: number;
  /** The ES256 key that the token is bound to (RFC 9449). */
  dpopKey?: GenerateKeyPairResult;
}

/** A little before its end, so that it does not run out on the way. */
export function renewalTime(expiresInSeconds: number | undefined): number | undefined {
  if (expiresInSeconds === undefined) return undefined;
  return Date.now() + Math.max(expiresInSeconds - 30, expiresInSeconds / 2) * 1000;
}

interface Held extends AccessToken {
  headers: CredentialHeaders;
}

/** Keeps one token, and renews it once for all the calls that wait. `obtain` is told of a token that was refused. */
export function renewedToken(
  obtain: (refused?: string) => Promise<AccessToken>,
): Required<Pick<Presenter, "headers" | "refused">> {
  let held: Held | undefined;
  let renewing: Promise<Held> | undefined;
  let refused: string | undefined;
  let nonce: string | undefined;

  async function renew(): Promise<Held> {
    const token = await obtain(refused);
    const authorization = `${token.dpopKey ? "DPoP" : "Bearer"} ${headerSafe(token.value, "The issuer's token")}`;
    held = { ...token, headers: { authorization } };
    return held;
  }

  async function withProof(
    token: Held,
    key: GenerateKeyPairResult,
    htm: string,
    url: string,
  ): Promise<CredentialHeaders> {
    const claims = { htm, htu: url.replace(/[?#].*/, ""), ath: hash("sha256", token.value, "base64url"), nonce };
    const dpop = await new SignJWT(claims)
      .setProtectedHeader({ alg: "ES256", typ: "dpop+jwt", jwk: await exportJWK(key.publicKey) })
      .setJti(randomUUID())
      .setIssuedAt()
      .sign(key.privateKey);
    return { ...token.headers, dpop };
  }

  return {
    headers({ method, url }) {
      const present = (token: Held): CredentialHeaders | Promise<CredentialHeaders> =>
        token.dpopKey ? withProof(token, token.dpopKey, method, url) : token.headers;
      if (held && Date.now() < (held.renewAt ?? Infinity)) return present(held);
      renewing ??= renew().finally(() => {
        renewing = undefined;
      });
      return renewing.then(present);
    },
    refused(sent, responseHeader) {
      nonce = responseHeader("dpop-nonce") ?? nonce;
      if (responseHeader("www-authenticate")?.includes("use_dpop_nonce")) return true;
      // A late refusal of an earlier token does not throw away its successor.
      if (held && held.headers.authorization === sent.authorization) {
        refused = held.value;
        held = undefined;
      }
      return true;
    },
  };
}
