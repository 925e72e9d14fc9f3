// Card signatures (specification 8.4): a detached JWS over the card's RFC 8785 bytes.

import { createPublicKey, type webcrypto } from "node:crypto";
import { decodeProtectedHeader, FlattenedSign, flattenedVerify, type JWK, type JWSHeaderParameters } from "jose";
import { type PublishedCard, readCard } from "../protocol/card/index.js";
import { literalForm, officialSdkForms, specificationForm } from "../protocol/card/signed-forms.js";
import type { AgentCard, AgentCardSignature } from "../protocol/card-types.js";
import { canonicalJson } from "../protocol/digest.js";
import { ALGORITHMS } from "./jwt-check.js";
import type { SigningKey } from "./key-generations.js";

export type SignatureVerdict =
  /** `uncovered` names the fields of the normalised card that the signature does not vouch for. */
  | { state: "verified"; key: JWK; uncovered: string[] }
  /** No signature, or no key to check one with. */
  | { state: "unsigned" }
  | { state: "invalid" };

const MAX_SIGNATURES = 8;
const MAX_KEYS_TRIED = 8;

/**
 * The protected header of a signature that exists only for the official SDKs, and covers less than the card.
 * We never accept one, so removing the full signature does not leave a card whose security can be changed.
 */
const PARTIAL = "legate_partial";

/** Signs a card in its published shape, with an ES256 key. `jku` is where that key's public half is served. */
export async function signCard(card: PublishedCard, key: SigningKey, jku?: string): Promise<PublishedCard> {
  const payloads = new Set([specificationForm(card), ...officialSdkForms(card)].map(canonicalJson));
  const signing = [...payloads].map(async (payload, index): Promise<AgentCardSignature> => {
    const header = { alg: "ES256", typ: "JOSE", kid: key.kid, jku, ...(index > 0 && { [PARTIAL]: true }) };
    const jws = await new FlattenedSign(Buffer.from(payload)).setProtectedHeader(header).sign(key.privateKey);
    return { protected: jws.protected as string, signature: jws.signature };
  });
  return { ...card, signatures: await Promise.all(signing) };
}

/** Checks a card as published against these keys alone. It fetches nothing. */
export async function verifyCard(published: PublishedCard, keys: readonly JWK[]): Promise<SignatureVerdict> {
  if (keys.length === 0) return { state: "unsigned" };
  const { card } = readCard(published);
  const attempts = signaturesOf(card).flatMap(({ signature, header }) =>
    keys
      .filter(({ kid }) => kid === undefined || header.kid === undefined || kid === header.kid)
      .slice(0, MAX_KEYS_TRIED)
      .map((key) => ({ signature, header, key })),
  );
  if (attempts.length === 0) return { state: "unsigned" };
  const forms = [specificationForm(published), literalForm(published), ...officialSdkForms(published)];
  // The fullest form comes first, so that the signature that covers most decides.
  for (const [text, form] of new Map(forms.map((form) => [canonicalJson(form), form]))) {
    const payload = Buffer.from(text).toString("base64url");
    for (const { signature, header, key } of attempts) {
      if (header[PARTIAL] || !(await verifies({ ...signature, payload }, key))) continue;
      return { state: "verified", key, uncovered: uncoveredFields(card, form) };
    }
  }
  return { state: "invalid" };
}

/** Where the signatures say that their keys are. The caller decides whether to believe it. */
export function keyUrlsOf(card: AgentCard): string[] {
  return [...new Set(signaturesOf(card).flatMap(({ header }) => (typeof header.jku === "string" ? header.jku : [])))];
}

/** The public half of a JWK or a PEM key. Throws for anything else, a shared secret included. */
export function publicJwk(key: JWK | string): JWK {
  if (typeof key === "string") return createPublicKey(key).export({ format: "jwk" }) as JWK;
  const material = createPublicKey({ key: key as webcrypto.JsonWebKey, format: "jwk" }).export({
    format: "jwk",
  }) as JWK;
  return typeof key.kid === "string" ? { kid: key.kid, ...material } : material;
}

function signaturesOf(card: AgentCard): { signature: AgentCardSignature; header: JWSHeaderParameters }[] {
  return (card.signatures ?? []).slice(0, MAX_SIGNATURES).map((signature) => {
    try {
      return { signature, header: decodeProtectedHeader(signature) };
    } catch {
      return { signature, header: {} };
    }
  });
}

async function verifies(jws: AgentCardSignature & { payload: string }, key: JWK): Promise<boolean> {
  try {
    await flattenedVerify(jws, createPublicKey({ key: key as webcrypto.JsonWebKey, format: "jwk" }), {
      algorithms: [...ALGORITHMS],
    });
    return true;
  } catch {
    return false;
  }
}

function uncoveredFields({ signatures: _signatures, ...card }: AgentCard, form: PublishedCard): string[] {
  const covered = new Map(Object.entries(readCard({ skills: [], ...form }).card));
  const published = new Map(Object.entries(card));
  const names = new Set([...published.keys(), ...covered.keys()]);
  return [...names].filter((name) => canonicalJson(published.get(name)) !== canonicalJson(covered.get(name)));
}
