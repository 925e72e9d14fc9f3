import type { Keyring } from "../../store/keyring.js";

const LIFETIME_SECONDS = 600;

/** State that the browser holds, and can neither read nor change. Any replica can open it. */
export class SealedCookies<Value> {
  readonly #keyring: Keyring;
  readonly #purpose: string;
  readonly #isSecure: boolean;

  /** A value opens only for the `purpose`, a URL, and under the key that it was sealed for. */
  constructor(keyring: Keyring, purpose: string) {
    this.#keyring = keyring;
    this.#purpose = purpose;
    this.#isSecure = purpose.startsWith("https:");
  }

  /** A Set-Cookie value. Each key has its own cookie, so that several tabs do not disturb each other. */
  set(key: string, value: Value): string {
    const json = JSON.stringify({ value, expiresAt: Date.now() + LIFETIME_SECONDS * 1000 });
    return this.#header(key, this.#keyring.seal(json, `${this.#purpose} ${key}`), LIFETIME_SECONDS);
  }

  clear(key: string): string {
    return this.#header(key, "", 0);
  }

  get({ headers }: Request, key: string): Value | undefined {
    const start = `${this.#name(key)}=`;
    const cookie = (headers.get("cookie") ?? "").split(/[;,] */).find((one) => one.startsWith(start));
    if (!cookie) return undefined;
    try {
      const { value, expiresAt } = JSON.parse(
        this.#keyring.open(cookie.slice(start.length), `${this.#purpose} ${key}`),
      );
      return Date.now() < expiresAt ? value : undefined;
    } catch {
      return undefined;
    }
  }

  /** The prefix keeps a sibling host from planting its own login in this browser. */
  #name(key: string): string {
    return `${this.#isSecure ? "__Host-" : ""}legate-${key.slice(0, 12)}`;
  }

  /** Lax, since the browser comes back from the identity provider's site. */
  #header(key: string, value: string, seconds: number): string {
    return `${this.#name(key)}=${value}; Max-Age=${seconds}; Path=/; HttpOnly; SameSite=Lax${this.#isSecure ? "; Secure" : ""}`;
  }
}
