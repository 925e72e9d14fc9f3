import type { CredentialHeaders } from "../client/credentials/credential.js";
import { findSecrets } from "../protocol/card/secrets.js";

/** An agent may echo a credential cut short, so this many of its characters in a row count as the credential. */
const FRAGMENT = 12;
const WORD = /[\w.~+/=%-]{12,}/g;
const MASK = "[redacted]";

/** Every credential that the probe has presented, so that none reaches a report. */
export class Secrets {
  readonly #whole = new Set<string>();
  readonly #fragments = new Set<string>();

  add(headers: CredentialHeaders): void {
    for (const [name, value] of Object.entries(headers)) {
      const secret = name === "authorization" ? value.slice(value.indexOf(" ") + 1) : value;
      this.#remember(secret);
      if (/^basic /i.test(value)) this.#remember(Buffer.from(secret, "base64").toString().replace(/^.*?:/, ""));
    }
  }

  appearIn(text: string): boolean {
    return this.#mask(text) !== text;
  }

  /** Also masks the words that look like secrets of the agent's own. */
  redact(text: string): string {
    return this.#mask(text).replace(/\S{12,}/g, (word) => (findSecrets(word).length > 0 ? MASK : word));
  }

  #remember(secret: string): void {
    if (secret === "" || this.#whole.has(secret)) return;
    this.#whole.add(secret);
    for (const fragment of fragmentsOf(secret)) this.#fragments.add(fragment);
  }

  #mask(text: string): string {
    let masked = text.replace(WORD, (word) => (fragmentsOf(word).some((it) => this.#fragments.has(it)) ? MASK : word));
    for (const secret of this.#whole) masked = masked.replaceAll(secret, MASK);
    return masked;
  }
}

function fragmentsOf(text: string): string[] {
  return Array.from({ length: text.length - FRAGMENT + 1 }, (_, at) => text.slice(at, at + FRAGMENT));
}
