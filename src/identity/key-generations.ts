// Keys rotate in three steps, so that no verifier meets a signature before its key: publish, switch, revoke.

import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, type webcrypto } from "node:crypto";
import { calculateJwkThumbprint, type JWK } from "jose";
import { badConfiguration } from "../protocol/errors.js";

export type SigningAlgorithm = "ES256" | "Ed25519";

/** One private key of each algorithm, made together and retired together. */
export interface Generation {
  createdAt: string;
  keys: Record<SigningAlgorithm, webcrypto.JsonWebKey & { kid: string }>;
}

/** All of these are published. Only `current` signs. */
export interface Generations {
  current: Generation;
  next?: Generation;
  previous: Generation[];
}

export interface SigningKey {
  readonly kid: string;
  readonly privateKey: KeyObject;
}

/** The keys as they were when they were read. */
export interface KeysInUse {
  /** For cards, receipts and grants. */
  readonly es256: SigningKey;
  /** For webhooks. */
  readonly ed25519: SigningKey;
  /** The public half of every published key. */
  readonly jwks: { keys: JWK[] };
}

export type RotationStep = "publish" | "switch" | "revoke";

export async function newGeneration(): Promise<Generation> {
  const named = async ({ privateKey }: { privateKey: KeyObject }): Promise<webcrypto.JsonWebKey & { kid: string }> => {
    const jwk = privateKey.export({ format: "jwk" });
    return { ...jwk, kid: await calculateJwkThumbprint(jwk as JWK) };
  };
  return {
    createdAt: new Date().toISOString(),
    keys: {
      ES256: await named(generateKeyPairSync("ec", { namedCurve: "P-256" })),
      Ed25519: await named(generateKeyPairSync("ed25519")),
    },
  };
}

export async function rotate({ current, next, previous }: Generations, step: RotationStep): Promise<Generations> {
  if (step === "publish") return { current, next: next ?? (await newGeneration()), previous };
  if (step === "revoke") return { current, next, previous: [] };
  if (!next) throw badConfiguration("There is no new key to switch to. Run `legate rotate publish` first.");
  return { current: next, previous: [current, ...previous] };
}

export function keysInUse({ current, next, previous }: Generations): KeysInUse {
  const signing = (key: webcrypto.JsonWebKey & { kid: string }): SigningKey => ({
    kid: key.kid,
    privateKey: createPrivateKey({ key, format: "jwk" }),
  });
  const keys = [current, ...(next ? [next] : []), ...previous].flatMap((generation) =>
    Object.values(generation.keys).map((key) => ({
      ...(createPublicKey({ key, format: "jwk" }).export({ format: "jwk" }) as JWK),
      kid: key.kid,
      use: "sig",
      alg: key.kty === "EC" ? "ES256" : "EdDSA",
    })),
  );
  return { es256: signing(current.keys.ES256), ed25519: signing(current.keys.Ed25519), jwks: { keys } };
}
