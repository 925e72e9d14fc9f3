import type { JWK } from "jose";
import { keyUrlsOf, publicJwk, type SignatureVerdict, verifyCard } from "../../identity/card-signature.js";
import type { PublishedCard } from "../../protocol/card/index.js";
import type { AgentCard } from "../../protocol/card-types.js";
import { badConfiguration, hasCode } from "../../protocol/errors.js";
import { parsePeerUrl } from "../../protocol/peer-url.js";
import { isObject } from "../../protocol/proto-json.js";
import { type FetchOptions, fetchJson } from "./fetch-json.js";
import { isSameOrigin } from "./origins.js";

export interface CheckedSignature {
  signature: SignatureVerdict;
  /** The set that the verifying key belongs to. */
  keys: JWK[];
}

const MAX_KEYS = 100;

export function pinnedKeys(keys: readonly (JWK | string)[]): JWK[] {
  if (keys.length === 0) throw badConfiguration("keys is empty, so no card could pass. Give a key, or leave it out");
  try {
    return keys.map(publicJwk);
  } catch (cause) {
    throw badConfiguration("Each of keys must be a public key, as a JWK or in PEM", cause);
  }
}

export async function checkWithKeys(published: PublishedCard, keys: JWK[]): Promise<CheckedSignature> {
  const signature = await verifyCard(published, keys);
  return { signature, keys: signature.state === "verified" ? keys : [] };
}

/** A `jku` is believed only on the origin that the operator named. Any other is never fetched: anyone can host a key. */
export async function checkWithOwnKeys(
  published: PublishedCard,
  card: AgentCard,
  origin: URL,
  options: FetchOptions,
): Promise<CheckedSignature> {
  const url = keyUrlsOf(card)
    .map((jku) => parsePeerUrl(options.rebase?.(jku) ?? jku))
    .find((jku) => jku && isSameOrigin(jku, origin));
  if (!url) return checkWithKeys(published, []);
  url.host = origin.host;
  const checked = await checkWithKeys(published, await fetchKeys(url, options));
  if (checked.signature.state === "verified" || options.refresh) return checked;
  // The cached set may be from before a rotation.
  return checkWithKeys(published, await fetchKeys(url, { ...options, refresh: true }));
}

async function fetchKeys(url: URL, options: FetchOptions): Promise<JWK[]> {
  const fetched = await fetchJson(url, options).catch((error: unknown) => {
    if (hasCode(error, "INVALID_CARD") || hasCode(error, "UNTRUSTED_PEER")) return { json: undefined };
    throw error;
  });
  const keys = "json" in fetched && isObject(fetched.json) ? fetched.json.keys : undefined;
  return (Array.isArray(keys) ? keys.slice(0, MAX_KEYS) : []).flatMap((key: JWK) => {
    try {
      return key.use === "enc" ? [] : publicJwk(key);
    } catch {
      return [];
    }
  });
}
