import type { JWK } from "jose";
import { LRUCache } from "lru-cache";
import { digestOf } from "../protocol/digest.js";
import { importKeys, notSigned, type ReceiptKeys, readSignature, type SignedDigests } from "./receipt.js";

/** A peer that names unknown keys cannot make us fetch its keys more often than this. */
const REFRESH_MS = 5000;

/** A key that the agent has withdrawn is trusted for no longer than this. */
const KEEP_MS = 60 * 60_000;

/** Enough of a signature's end to tell it from the others. A hit is then compared in full. */
const TAIL_LENGTH = 12;

/** One signature covers many receipts, which arrive together, so it is verified once for the whole process. */
const verified = new LRUCache<string, { keySet: string; jws: string; signed: SignedDigests }>({
  max: 128,
  maxSize: 1024 * 1024,
  sizeCalculation: ({ jws }) => jws.length,
});

interface KeySet {
  id: string;
  readAt: number;
  keys: ReceiptKeys;
}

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

  /** Throws or rejects with STREAM_VIOLATION unless one of the keys signed `jws`. */
  read(jws: string): SignedDigests | Promise<SignedDigests> {
    const isFresh = Date.now() - this.#set.readAt < KEEP_MS;
    return (isFresh && this.#verify(jws)) || this.#refreshAndRead(jws);
  }

  async #refreshAndRead(jws: string): Promise<SignedDigests> {
    if (Date.now() - this.#refreshedAt > REFRESH_MS) {
      this.#refreshedAt = Date.now();
      this.#refreshed = this.#reload().then((keys) => {
        this.#set = keySetOf(keys);
      });
    }
    await this.#refreshed;
    return this.#verify(jws) ?? notSigned();
  }

  #verify(jws: string): SignedDigests | undefined {
    const { id, keys } = this.#set;
    const tail = jws.slice(-TAIL_LENGTH);
    const found = verified.get(tail);
    if (found?.jws === jws && found.keySet === id) return found.signed;
    const signed = readSignature(jws, keys);
    if (signed) verified.set(tail, { keySet: id, jws, signed });
    return signed;
  }
}

function keySetOf(keys: JWK[]): KeySet {
  return { id: digestOf(keys), readAt: Date.now(), keys: importKeys(keys) };
}
