import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { A2AError } from "../protocol/errors.js";
import { nameTag } from "./rows.js";

/** How every sealed value starts, so that it can be found inside other text. */
export const SEALED_PREFIX = "legate-sealed-1.";

// The prefix, the secret's id, the digest of the context, and nonce + ciphertext + tag.
const SEALED = /legate-sealed-1\.([\w-]{8})\.([\w-]{22})\.([\w-]{38,})/g;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** The storage secrets, and what is derived from them. The first secret is current; the others only read. */
export class Keyring {
  /** A public name for each secret, in the order of the secrets. */
  readonly ids: readonly string[];
  readonly #secrets: readonly Buffer[];
  readonly #derived = new Map<string, readonly Buffer[]>();

  constructor(secrets: readonly Buffer[]) {
    this.#secrets = secrets;
    this.ids = this.keys("id").map((key) => key.toString("base64url", 0, 6));
  }

  /** The current 32-byte key for one purpose. */
  key(purpose: string): Buffer {
    return this.keys(purpose)[0] as Buffer;
  }

  /** The keys for one purpose under every secret, the current one first. */
  keys(purpose: string): readonly Buffer[] {
    let keys = this.#derived.get(purpose);
    if (!keys) {
      keys = this.#secrets.map((secret) => Buffer.from(hkdfSync("sha256", secret, "", `legate ${purpose}`, 32)));
      this.#derived.set(purpose, keys);
    }
    return keys;
  }

  /** Encrypts with AES-256-GCM. `context` names the value's place: it opens nowhere else. */
  seal(text: string, context: string): string {
    return this.#encrypt(Buffer.from(JSON.stringify(text)), nameTag(context));
  }

  open(sealed: string, context: string): string {
    const [id = "", , body = ""] = sealed.slice(SEALED_PREFIX.length).split(".");
    const plain = this.#decrypt(id, nameTag(context), body);
    if (plain) return JSON.parse(plain.toString());
    throw new A2AError("INTERNAL", "A sealed value cannot be opened: it was altered or moved, or its secret is gone");
  }

  /** Seals again, under the current secret of `to`, every value in `text` that another secret sealed. */
  reseal(text: string, to: Keyring = this): string {
    return text.replace(SEALED, (sealed, id: string, place: string, body: string) => {
      const plain = id === to.ids[0] ? undefined : this.#decrypt(id, place, body);
      return plain ? to.#encrypt(plain, place) : sealed;
    });
  }

  #encrypt(plain: Buffer, place: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv("aes-256-gcm", this.key("seal"), nonce).setAAD(Buffer.from(place));
    const body = Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
    return `${SEALED_PREFIX}${this.ids[0]}.${place}.${body.toString("base64url")}`;
  }

  #decrypt(id: string, place: string, body: string): Buffer | undefined {
    const key = this.keys("seal")[this.ids.indexOf(id)];
    if (!key) return undefined;
    const bytes = Buffer.from(body, "base64url");
    try {
      const cipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
      cipher.setAAD(Buffer.from(place)).setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([cipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), cipher.final()]);
    } catch {
      return undefined;
    }
  }
}
