// A credential passes down a chain of agents as a JWE for a key that only the asking agent holds, and only for one request.

import { generateKeyPairSync } from "node:crypto";
import {
  CompactEncrypt,
  compactDecrypt,
  createLocalJWKSet,
  decodeJwt,
  type JWK,
  type JWTPayload,
  jwtVerify,
  SignJWT,
} from "jose";
import { ALGORITHMS } from "../identity/jwt-check.js";
import type { SigningKey } from "../identity/signing-keys.js";
import { A2AError, invalidParams } from "../protocol/errors.js";

const OFFER_TYPE = "a2a-credential-key+jwt";
const ALG = "ECDH-ES";
const ENC = "A256GCM";

/** The fields of a request that its key is bound to. */
export interface Asking {
  id: string;
  agent: string;
  name: string;
  origin: string;
  expiresAt: string;
}

/** A fresh key pair. Its public half is signed, so that no agent on the way can put its own in its place. */
export async function offerKey(
  { kid, privateKey }: SigningKey,
  asking: Asking,
): Promise<{ offer: string; secret: JWK }> {
  const pair = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const offer = await new SignJWT({
    name: asking.name,
    origin: asking.origin,
    jwk: pair.publicKey.export({ format: "jwk" }),
  })
    .setProtectedHeader({ alg: "ES256", typ: OFFER_TYPE, kid })
    .setIssuer(asking.agent)
    .setJti(asking.id)
    .setExpirationTime(new Date(asking.expiresAt))
    .sign(privateKey);
  return { offer, secret: pair.privateKey.export({ format: "jwk" }) as JWK };
}

/** `askerKeys` are the asking agent's published keys. Without them, the request must have come straight from it. */
export async function encryptCredential(
  credential: string,
  request: Asking & { key: string },
  askerKeys?: JWK[],
): Promise<string> {
  try {
    const offered: JWTPayload = askerKeys
      ? (
          await jwtVerify(request.key, createLocalJWKSet({ keys: askerKeys }), {
            typ: OFFER_TYPE,
            algorithms: [...ALGORITHMS],
          })
        ).payload
      : decodeJwt(request.key);
    const { iss, jti, name, origin, jwk } = offered;
    if (iss !== request.agent || jti !== request.id || name !== request.name || origin !== request.origin) {
      throw new Error("it was made for another request");
    }
    return await new CompactEncrypt(Buffer.from(credential))
      .setProtectedHeader({ alg: ALG, enc: ENC })
      .encrypt(jwk as JWK);
  } catch (cause) {
    throw new A2AError("UNTRUSTED_PEER", "The request's key is not the asking agent's, so no credential was sent", {
      cause,
    });
  }
}

export async function decryptCredential(jwe: string, secret: JWK): Promise<string> {
  try {
    const { plaintext } = await compactDecrypt(jwe, secret, {
      keyManagementAlgorithms: [ALG],
      contentEncryptionAlgorithms: [ENC],
    });
    return Buffer.from(plaintext).toString();
  } catch {
    throw invalidParams({ field: "encryptedCredential", description: "is not a JWE for this request's key" });
  }
}
