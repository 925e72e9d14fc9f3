import type { SecurityScheme } from "../../protocol/card-types.js";
import { badConfiguration } from "../../protocol/errors.js";

export type CredentialHeaders = Readonly<Record<string, string>>;

/** PEM text, for the TLS handshake. */
export interface ClientCertificate {
  cert: string;
  key: string;
}

/** Puts credentials on the requests to one agent. */
export interface Presenter {
  /** Header names are in lower case. Call it for every attempt: a token runs out, and a proof is good once. */
  headers(request: { method: string; url: string }): CredentialHeaders | Promise<CredentialHeaders>;
  /** The agent answered 401 to a request that carried `sent`. True if one more attempt may succeed. */
  refused?(sent: CredentialHeaders, responseHeader: (name: string) => string | undefined): boolean;
  readonly certificate?: ClientCertificate;
  /** The names of the card's schemes that it was picked for, joined by `+`. */
  readonly schemes?: string;
}

export interface CredentialTarget {
  /** The agent's URL, as the user gave it. */
  url: string;
  /** The card's entry that this credential was picked for, if there is one. */
  scheme?: SecurityScheme;
  /** The scopes that the card asks for. */
  scopes: readonly string[];
}

/** What `bearer()` and its kin return. One credential can serve many agents. */
export interface Credential {
  satisfies(scheme: SecurityScheme): boolean;
  presenter(target: CredentialTarget): Presenter;
}

export function isHttpScheme(scheme: SecurityScheme, name: string): boolean {
  return "httpAuthSecurityScheme" in scheme && scheme.httpAuthSecurityScheme.scheme.toLowerCase() === name;
}

export function takesToken(scheme: SecurityScheme): boolean {
  return "oauth2SecurityScheme" in scheme || "openIdConnectSecurityScheme" in scheme || isHttpScheme(scheme, "bearer");
}

/** Secrets come from files and variables, so the white space around one is dropped. The error never shows it. */
export function headerSafe(secret: string, what: string): string {
  const value = typeof secret === "string" ? secret.trim() : "";
  if (/^[\x20-\x7e]+$/.test(value)) return value;
  throw badConfiguration(`${what} must be one line of printable ASCII, and not empty. Check where it was read from.`);
}

/** A token that you already have. A function is asked before every request, so it can hand out a fresh one. */
export function bearer(token: string | (() => string | Promise<string>)): Credential {
  const headersOf = (value: string): CredentialHeaders => ({
    authorization: `Bearer ${headerSafe(value, "The bearer token")}`,
  });
  if (typeof token === "function") {
    const presenter: Presenter = { headers: async () => headersOf(await token()), refused: () => true };
    return { satisfies: takesToken, presenter: () => presenter };
  }
  const headers = headersOf(token);
  return { satisfies: takesToken, presenter: () => ({ headers: () => headers }) };
}
