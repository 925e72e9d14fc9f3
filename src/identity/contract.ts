import type { X509Certificate } from "node:crypto";
import type { Logger } from "pino";
import type { SecurityRequirement, SecurityScheme } from "../protocol/card-types.js";
import type { A2AError } from "../protocol/errors.js";
import type { Store } from "../store/contract.js";
import type { Scheme } from "./verifier.js";

/** Who is calling, taken from a verified credential and from nothing else. Plain JSON, with no credential in it. */
export interface Caller {
  /** The issuer's stable name if it was given one, else its URL. */
  readonly issuer: string;
  readonly subject: string;
  readonly tenant?: string;
  /** The client that acts for the subject: `act.sub`, else the client id. */
  readonly client?: string;
  /** A readable name for logs and the audit record. It feeds no decision. */
  readonly name: string;
  readonly scopes: readonly string[];
  /** The card's names for the schemes that the request satisfied. */
  readonly schemes: readonly string[];
  /** When the credential runs out, in milliseconds since the epoch. */
  readonly expiresAt?: number;
  readonly claims: Readonly<Record<string, unknown>>;
}

/** What a request shows before its body is read. Each binding makes one. */
export interface Presented {
  readonly method: string;
  /** The public URL that was called, without its query. Its origin comes from configuration. */
  readonly url: string;
  readonly remoteAddress: string | undefined;
  /** `name` is in lower case. For gRPC this reads the metadata. */
  header(name: string): string | undefined;
  /** The chain that the client sent in the TLS handshake, leaf first. Nothing has checked who issued it. */
  certificates(): readonly X509Certificate[];
}

export interface AuthContext {
  /** The agent's public URL. */
  readonly url: string;
  /** The scopes that the agent's operations and skills use. */
  readonly scopes: readonly string[];
  /** What the agent's skills demand besides. Their schemes are opened and declared too. */
  readonly skillAuth?: readonly Auth[];
  readonly dataDir: string;
  readonly store: Store;
  readonly log: Logger;
}

/** One object both enforces authentication and describes it in the card, so the two cannot disagree. */
export interface Authenticator {
  readonly schemes: Readonly<Record<string, SecurityScheme>>;
  /** Public JSON documents to serve, by their absolute URL. */
  readonly documents: ReadonlyMap<string, object>;
  readonly wantsClientCertificate: boolean;
  /** The card's alternatives for something that needs `scopes`, and perhaps one of the context's `skillAuth`. */
  requirements(scopes: readonly string[], skillAuth?: Auth): SecurityRequirement[];
  /**
   * A cached credential gives the same Caller object, without a promise. Throws UNAUTHENTICATED with challenges,
   * or UNAVAILABLE when the credential cannot be checked. The former has `scheme` and `reason` in its metadata.
   */
  authenticate(request: Presented): Caller | Promise<Caller>;
  /** Rejects unless the request that `caller` came from also satisfies `skillAuth`. The caller stays the same. */
  demand(skillAuth: Auth, caller: Caller, request: Presented): Promise<void>;
  /** For an open stream: false once the request's credential is revoked, has run out or cannot be checked. */
  stillValid(caller: Caller, request: Presented): Promise<boolean>;
  /** PERMISSION_DENIED, with the challenge that asks for `scopes`. */
  insufficientScope(caller: Caller, scopes: readonly string[]): A2AError;
}

/** What `jwt()` and the other schemes return. It does nothing until the server opens it. */
export interface Auth {
  /** A request must satisfy every scheme of one alternative. */
  readonly alternatives: readonly (readonly Scheme[])[];
  open(context: AuthContext): Promise<Authenticator>;
}
