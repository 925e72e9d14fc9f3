import { createPublicKey, type KeyObject, verify, type webcrypto } from "node:crypto";
import type { JSONWebKeySet } from "jose";
import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import { type Freshness, Refreshed } from "../../identity/refreshed.js";
import { describeUrl } from "../../net/http.js";
import type { AgentCard } from "../../protocol/card-types.js";
import { A2AError } from "../../protocol/errors.js";
import { parsePeerUrl } from "../../protocol/peer-url.js";
import * as wire from "../../protocol/webhook.js";
import { fetchJson } from "../discovery/fetch-json.js";
import { isSameOrigin } from "../discovery/origins.js";
import type { TlsOptions } from "../transports/transport.js";

/** With these, a sender cannot make one request cost more than a few verifications. */
const MAX_KEYS = 8;
const MAX_SIGNATURES = 4;

/** A revoked key stops working within five minutes. */
const FRESHNESS: Freshness = { maxAgeMs: 5 * 60_000, outageMs: 60 * 60_000, cooldownMs: 1_000 };

/** The agent that will send. What `connect` gives is one. */
export interface Sender {
  readonly url: string;
  readonly card: AgentCard;
}

export type SenderKeys = Pick<Refreshed<KeyObject[]>, "get" | "reload">;

/** Checks Standard Webhooks signatures for one receiver's URL. */
export class SignatureCheck {
  readonly #published = new LRUCache<string, SenderKeys>({ max: 1000 });
  readonly #audience: string;

  constructor(
    url: URL,
    private readonly toleranceMs: number,
    private readonly log: Logger,
    private readonly tls: TlsOptions | undefined,
  ) {
    this.#audience = wire.audiencePrefix(url);
  }

  /** Undefined for an agent whose card declares no signing, unless keys are pinned. */
  keysOf({ url, card }: Sender, pinned: JSONWebKeySet | undefined): SenderKeys | undefined {
    if (pinned) {
      const keys = Promise.resolve(ed25519Keys(pinned));
      return { get: () => keys, reload: () => keys };
    }
    const extension = card.capabilities.extensions?.find(({ uri }) => uri === wire.WEBHOOK_SIGNATURE_EXTENSION);
    if (!extension) return undefined;
    const jwksUrl = parsePeerUrl(String(extension.params?.jwksUrl));
    if (!jwksUrl || !isSameOrigin(jwksUrl, new URL(url))) {
      const message =
        "The card puts its webhook keys outside the agent's own origin. To trust them, pass them as keys.";
      throw new A2AError("UNTRUSTED_PEER", message);
    }
    const keys = this.#published.get(jwksUrl.href) ?? this.#fetched(jwksUrl);
    this.#published.set(jwksUrl.href, keys);
    return keys;
  }

  /** Gives the number of the event that was signed. Throws UNAUTHENTICATED, or UNAVAILABLE without the keys. */
  async verify(header: (name: string) => string | undefined, body: Uint8Array, keys: SenderKeys): Promise<number> {
    const id = header(wire.ID_HEADER) ?? "";
    const timestamp = header(wire.TIMESTAMP_HEADER) ?? "";
    const signatures = (header(wire.SIGNATURE_HEADER) ?? "")
      .split(" ")
      .filter((entry) => entry.startsWith(wire.SIGNATURE_PREFIX))
      .slice(0, MAX_SIGNATURES)
      .map((entry) => Buffer.from(entry.slice(wire.SIGNATURE_PREFIX.length), "base64"));
    if (signatures.length === 0) throw refuse("it has no v1a signature");
    if (!/^\d+$/.test(timestamp) || Math.abs(Date.now() - Number(timestamp) * 1000) > this.toleranceMs) {
      throw refuse("its timestamp is too far from this clock");
    }
    if (!/^\w+_\d{1,15}$/.test(id) || !id.startsWith(this.#audience)) throw refuse("it was signed for another URL");
    const content = wire.signedContent(id, timestamp, body);
    const signed = (key: KeyObject): boolean => signatures.some((signature) => verify(null, content, key, signature));
    if ((await keys.get()).some(signed) || (await keys.reload()).some(signed)) return wire.eventNumberOf(id);
    throw refuse("its signature does not match the agent's keys");
  }

  #fetched(url: URL): SenderKeys {
    const read = async (): Promise<string> => {
      const fetched = await fetchJson(url, { tls: this.tls, refresh: true });
      if ("json" in fetched) return JSON.stringify(fetched.json);
      throw new Error(`The answer was HTTP ${fetched.status}`);
    };
    const parse = (text: string): KeyObject[] => ed25519Keys(JSON.parse(text));
    return new Refreshed({ what: `the webhook keys at ${describeUrl(url)}`, read, parse }, FRESHNESS, this.log);
  }
}

function ed25519Keys({ keys }: JSONWebKeySet): KeyObject[] {
  return keys
    .filter(({ crv }) => crv === "Ed25519")
    .slice(0, MAX_KEYS)
    .map((key) => createPublicKey({ key: key as webcrypto.JsonWebKey, format: "jwk" }));
}

function refuse(reason: string): A2AError {
  return new A2AError("UNAUTHENTICATED", `The notification is refused: ${reason}`);
}
