import { type CompactVerifyGetKey, createLocalJWKSet, type JWK } from "jose";
import { LRUCache } from "lru-cache";
import { digestOf } from "../protocol/digest.js";
import { readSignature, type SignedDigests } from "./receipt.js";

/** A peer that names unknown keys cannot make us fetch its keys more often than this. */
const REFRESH_MS = 5000;

/** A key that the agent has withdrawn is trusted for no longer than this. */
const KEEP_MS = 60 * 60_000;

/** An ES256 signature in base64url. */
const SIGNATURE_LENGTH = 86;

interface Verified {
  keySet: string;
  jws: string;
  signed: Promise<SignedDigests>;
}

/** One signature covers many receipts, which arrive together, so it is verified once for the whole process. */
const verified = new LRUCache<string, Verified>({ max: 128 });

/** The keys that may sign an agent's receipts. */
export class PeerKeys {
  readonly #reload: () => Promise<JWK[]>;
  #set: KeySet;
  #refreshed: Promise<void> | undefined;
  #refreshedAt = 0;

  constructor(keys: JWK[], reload: () => Promise<JWK[]>) {
    this.#set = keySetOf(keys);
    this.#reload = reload;
  }

  /** Rejects with STREAM_VIOLATION unless one of the keys signed `jws`. */
  read(jws: string): Promise<SignedDigests> {
    const signature = jws.slice(-SIGNATURE_LENGTH);
    const found = verified.get(signature);
    if (found?.jws === jws && found.keySet === this.#set.id) return found.signed;
    const signed = readSignature(jws, this.#keyFor);
    verified.set(signature, { keySet: this.#set.id, jws, signed });
    signed.catch(() => verified.delete(signature));
    return signed;
  }

  readonly #keyFor: CompactVerifyGetKey = async (header, token) => {
    if (!this.#set.kids.has(header.kid)) await this.#refresh();
    // An agent whose card is out of reach for a while keeps the keys that it had.
    else if (Date.now() - this.#set.readAt > KEEP_MS) await this.#refresh()?.catch(() => undefined);
    return this.#set.find(header, token);
  };

  #refresh(): Promise<void> | undefined {
    if (Date.now() - this.#refreshedAt > REFRESH_MS) {
      this.#refreshedAt = Date.now();
      this.#refreshed = this.#reload().then((keys) => {
        this.#set = keySetOf(keys);
      });
    }
    return this.#refreshed;
  }
}

interface KeySet {
  id: string;
  readAt: number;
  kids: ReadonlySet<string | undefined>;
  find: CompactVerifyGetKey;
}

function keySetOf(keys: JWK[]): KeySet {
  return {
    id: digestOf(keys),
    readAt: Date.now(),
    kids: new Set(keys.map(({ kid }) => kid)),
    find: createLocalJWKSet({ keys }),
  };
}
