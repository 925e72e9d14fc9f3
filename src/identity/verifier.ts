// What each scheme implements. The authenticator combines them.

import type { SecurityScheme } from "../protocol/card-types.js";
import { badConfiguration } from "../protocol/errors.js";
import type { AuthContext, Caller, Presented } from "./contract.js";

/** What every operation needs by default, and so what a credential with no scopes of its own is given. */
export const TASK_SCOPES: readonly string[] = ["tasks:read", "tasks:write"];

/** Why a credential was not accepted. It never quotes the credential. */
export class Refusal {
  constructor(
    /** One of a fixed set of words, for logs and metrics. */
    readonly reason: string,
    readonly description: string,
    /** The credential may be meant for another of the agent's schemes. Any other refusal is final. */
    readonly foreign = false,
  ) {}
}

/** Undefined when the request has no credential of this kind. */
export type Outcome = Caller | Refusal | undefined;

export interface Verifier {
  /** The entry in the card. */
  readonly declaration?: SecurityScheme;
  /** The values of `Caller.issuer` that it gives, each with the authority behind it. One value has one authority. */
  readonly issuers: ReadonlyMap<string, unknown>;
  /** The header that holds the credential. Two schemes that share one cannot be demanded together. */
  readonly header?: string;
  /** Set for OAuth access tokens. */
  readonly oauth?: { authorizationServer?: string };
  readonly receivesOpaqueTokens?: boolean;
  /** The `WWW-Authenticate` scheme. */
  readonly challenge?: string;
  readonly wantsClientCertificate?: boolean;
  /** With `again`, the request was accepted before, so a proof that is good once is not looked at. */
  verify(request: Presented, again: boolean): Outcome | Promise<Outcome>;
}

export interface SchemeContext extends AuthContext {
  /** The scheme's name in the card. */
  readonly name: string;
}

export interface Scheme {
  /** A number is added if the agent has two schemes of one name. */
  readonly name: string;
  /** Makes no network call. */
  open(context: SchemeContext): Verifier | Promise<Verifier>;
}

export interface SchemeOptions {
  /** The scheme's name in the card. */
  name?: string;
  /** Stands for the issuer in the owner of a task, so that the issuer can move and no task is orphaned. */
  stableName?: string;
}

/** The built-in issuers have prefixes of their own, which no stable name may take. */
export function issuerName(stableName: string | undefined, otherwise: string): string {
  if (stableName === undefined) return otherwise;
  if (stableName === "" || /^(legate|spiffe|x509):/.test(stableName)) {
    throw badConfiguration('stableName must not be empty, nor begin with "legate:", "spiffe:" or "x509:".');
  }
  return stableName;
}

/** Matches the scheme without regard to case (RFC 9110, 11.1). `scheme` is in lower case. */
export function credentialIn(authorization: string | undefined, scheme: string): string | undefined {
  if (authorization?.[scheme.length] !== " " || authorization.slice(0, scheme.length).toLowerCase() !== scheme) {
    return undefined;
  }
  return authorization.slice(scheme.length + 1).trimStart();
}
