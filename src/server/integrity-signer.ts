import { sign } from "node:crypto";
import type { SigningKeys } from "../identity/signing-keys.js";
import { RECEIPT_TYPE, type Receipt, type ReceiptClaims } from "../protocol/integrity.js";
import { sha256 } from "../protocol/integrity-digest.js";

/** Each receipt carries the whole list, so this bounds its size. */
const MAX_DIGESTS = 32;

interface Batch {
  digests: string[];
  jws: Promise<string>;
}

/**
 * Signs once for all the receipts that fall due in one turn of the event loop, as those of one group commit do.
 * The signed payload lists their digests, so a caller learns nothing of the others' claims.
 */
export class ReceiptSigner {
  readonly #keys: SigningKeys;
  #open: Batch | undefined;

  constructor(keys: SigningKeys) {
    this.#keys = keys;
  }

  async sign(content: ReceiptClaims): Promise<Receipt> {
    const claims = JSON.stringify(content);
    if (!this.#open || this.#open.digests.length === MAX_DIGESTS) {
      const digests: string[] = [];
      this.#open = { digests, jws: this.#signSoon(digests) };
    }
    this.#open.digests.push(sha256(claims));
    return { claims, jws: await this.#open.jws };
  }

  async #signSoon(digests: string[]): Promise<string> {
    await new Promise(setImmediate);
    if (this.#open?.digests === digests) this.#open = undefined;
    const { kid, privateKey } = (await this.#keys.get()).es256;
    const signed = `${encode({ alg: "ES256", kid, typ: RECEIPT_TYPE })}.${encode({ iat: Math.floor(Date.now() / 1000), digests })}`;
    // jose signs through WebCrypto and the thread pool, which costs several times the signature itself.
    const signature = sign("sha256", Buffer.from(signed), { key: privateKey, dsaEncoding: "ieee-p1363" });
    return `${signed}.${signature.toString("base64url")}`;
  }
}

function encode(json: object): string {
  return Buffer.from(JSON.stringify(json)).toString("base64url");
}
