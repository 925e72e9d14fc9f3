import { refusePassthrough } from "../delegation/passthrough.js";
import { validateHeaderName, validateHeaderValue } from "../net/node-http.js";
import { type A2AError, badConfiguration } from "../protocol/errors.js";
import type { CredentialHeaders, Presenter } from "./credentials/credential.js";
import type { Attempt, RequestHeaders } from "./transports/transport.js";

/** One try at a request. It remembers the credential that it showed, in case the agent refuses it. */
export class CredentialAttempt implements Attempt {
  readonly timeoutMs: number;
  readonly signal: AbortSignal | undefined;
  readonly #presenter: Presenter;
  readonly #headers: RequestHeaders;
  #shown: CredentialHeaders | undefined;
  #responseHeader: ((name: string) => string | undefined) | undefined;

  /** It takes over `headers`. */
  constructor(presenter: Presenter, headers: RequestHeaders, timeoutMs: number, signal: AbortSignal | undefined) {
    this.#presenter = presenter;
    this.#headers = headers;
    this.timeoutMs = timeoutMs;
    this.signal = signal;
  }

  headers(method: string, url: string): RequestHeaders | Promise<RequestHeaders> {
    const credential = this.#presenter.headers({ method, url });
    return credential instanceof Promise ? credential.then((ready) => this.#show(ready)) : this.#show(credential);
  }

  refused(responseHeader: (name: string) => string | undefined): void {
    this.#responseHeader = responseHeader;
  }

  /** After UNAUTHENTICATED: whether the credential has something else to show. */
  renew({ challenges }: A2AError): boolean {
    const challenge = (name: string): string | undefined =>
      name === "www-authenticate" ? challenges?.join(", ") : undefined;
    return (
      this.#shown !== undefined && this.#presenter.refused?.(this.#shown, this.#responseHeader ?? challenge) === true
    );
  }

  #show(credential: CredentialHeaders): RequestHeaders {
    refusePassthrough(credential.authorization ?? this.#headers.authorization);
    this.#shown = credential;
    return Object.assign(this.#headers, credential);
  }
}

/** Adds a user's headers in lower case. The error does not show a value, which may be a secret. */
export function addHeaders(headers: RequestHeaders, given: Readonly<Record<string, string>> = {}): RequestHeaders {
  for (const [name, value] of Object.entries(given)) {
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      throw badConfiguration(
        `The header ${JSON.stringify(name)} cannot be sent: HTTP does not allow its name or value.`,
      );
    }
    headers[name.toLowerCase()] = value;
  }
  return headers;
}
