import { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createLocalJWKSet, type JWK } from "jose";
import type { Logger } from "pino";
import { badConfiguration } from "../protocol/errors.js";
import { type Chain, parsePem } from "./client-certificates.js";
import type { KeySet } from "./jwt-check.js";
import { LOCAL, Refreshed } from "./refreshed.js";

/** A file of trusted keys, read again as it ages. One that is bad at the start stops the server. */
export async function openBundle<T>(path: string, parse: (text: string) => T, log: Logger): Promise<Refreshed<T>> {
  if (typeof path !== "string" || path.includes("-----BEGIN")) {
    throw badConfiguration("A trust bundle is given as the path of its file, so that it can be read again.");
  }
  const read = async (): Promise<string> => new TextDecoder().decode(await readFile(path));
  const bundle = new Refreshed({ what: `the trust bundle ${path}`, read, parse }, LOCAL, log);
  await bundle.get().catch(({ cause }: { cause: Error }) => {
    throw badConfiguration(`The trust bundle ${path} cannot be used: ${cause.message}`, cause);
  });
  return bundle;
}

/** PEM, or a SPIFFE bundle. */
export function parseAuthorities(text: string): Chain {
  const certificates = text.trimStart().startsWith("{")
    ? keysIn(text)
        .filter(({ use }) => use === "x509-svid")
        .map(({ x5c }) => new X509Certificate(Buffer.from(x5c?.[0] ?? "", "base64")))
    : parsePem(text);
  if (certificates.some(({ ca }) => ca)) return certificates;
  throw badConfiguration("it holds no certificate of an authority, in PEM or as a SPIFFE bundle.");
}

/** A SPIFFE bundle, or a plain JWKS whose keys state no use. A key that signs certificates never signs tokens. */
export function parseSvidKeys(text: string): KeySet {
  const keys = keysIn(text).filter(({ use, x5c }) => use === "jwt-svid" || (use === undefined && !x5c));
  return createLocalJWKSet({ keys: keys.map((key) => ({ ...key, use: "sig" })) });
}

function keysIn(text: string): JWK[] {
  const { keys } = JSON.parse(text);
  if (Array.isArray(keys)) return keys;
  throw badConfiguration('it has no "keys" list.');
}
