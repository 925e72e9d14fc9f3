import type { Logger } from "pino";
import type { Caller } from "../identity/contract.js";
import { dataDirectory } from "../identity/data-directory.js";
import { issuerKeys } from "../identity/issuer-keys.js";
import { issuerUrl } from "../identity/issuer-metadata.js";
import { CLOCK_TOLERANCE_MS, checkJwt, type KeySet, unverifiedClaims } from "../identity/jwt-check.js";
import { localKeySet } from "../identity/local-keys.js";
import type { Refreshed } from "../identity/refreshed.js";
import { LOCAL_ISSUER } from "../identity/schemes/local-issuer.js";
import { JWKS_PATH } from "../identity/signing-keys.js";
import { Refusal } from "../identity/verifier.js";
import { A2AError } from "../protocol/errors.js";
import { quickParse } from "../protocol/proto-json.js";
import { type Approver, isOwnRequest } from "./approver.js";
import {
  actorsOf,
  GRANT_TYPE,
  type GrantClaims,
  grantClaimsSchema,
  hasAudience,
  presenterOf,
  type VerifiedGrant,
  widening,
} from "./grant.js";

export interface GrantRules {
  /** Who may issue grants. Issuing access tokens does not put anyone on this list. `legate:local` is `legate grant`. */
  issuers?: readonly (string | { issuer: string; jwksUri: string })[];
  /** The URLs of the Legate agents that may narrow a grant and pass it on to this one. */
  delegates?: readonly string[];
  /** Other names of this agent in a grant's `aud`, besides its URL. */
  audience?: string | readonly string[];
  /** Only these subjects' approvals count. */
  approvers?: readonly string[];
  /** How often a grant may have been passed on. The default is 3. */
  maxDepth?: number;
  /** A grant that was issued for longer is refused. The default is an hour. */
  maxLifetimeMs?: number;
  /** Lets a caller's own approval count. */
  dangerouslyAllowSelfApproval?: boolean;
}

export interface VerifierContext {
  /** The URL of the agent that acts. */
  url: string;
  dataDir?: string;
  log: Logger;
}

const MAX_GRANT_LENGTH = 32 * 1024;

export function grantRefused(reason: string): A2AError {
  return new A2AError("PERMISSION_DENIED", `The grant is refused: ${reason}`, {
    metadata: { reason: "invalid_grant" },
  });
}

/** Checks a grant and every grant above it, back to the approver. It does not spend it. */
export class GrantVerifier {
  readonly #rules: GrantRules;
  readonly #audiences: string[];
  readonly #issuers = new Map<string, Refreshed<KeySet>>();
  readonly #delegates = new Map<string, Refreshed<KeySet>>();

  constructor(rules: GrantRules, { url, dataDir, log }: VerifierContext) {
    this.#rules = rules;
    this.#audiences = [url, rules.audience ?? []].flat();
    for (const entry of rules.issuers ?? []) {
      const { issuer, jwksUri } = typeof entry === "string" ? { issuer: entry, jwksUri: undefined } : entry;
      if (issuer !== LOCAL_ISSUER) issuerUrl(jwksUri ?? issuer, "grants.issuers");
      const keys =
        issuer === LOCAL_ISSUER ? localKeySet(dataDirectory(dataDir), log) : issuerKeys(issuer, jwksUri, log);
      this.#issuers.set(issuer, keys);
    }
    for (const delegate of rules.delegates ?? []) {
      const base = issuerUrl(delegate, "grants.delegates").href.replace(/\/?$/, "/");
      this.#delegates.set(base, issuerKeys(base, base + JWKS_PATH, log));
    }
  }

  /** Throws PERMISSION_DENIED, or UNAVAILABLE if an issuer's keys cannot be had. */
  async verify(token: string, caller: Caller): Promise<VerifiedGrant> {
    if (token.length > MAX_GRANT_LENGTH) throw grantRefused(`it is longer than ${MAX_GRANT_LENGTH} characters`);
    const chain = await this.#chain(token, this.#rules.maxDepth ?? 3);
    const [claims] = chain;
    const { iss, jti, exp } = chain.at(-1) as GrantClaims;
    if (!this.#audiences.some((audience) => hasAudience(claims, audience)))
      throw grantRefused("it is for another agent");
    // With no actor in its token, a caller is both a subject and a client, and a grant may name either.
    const presenters = [presenterOf(caller), caller.client];
    if (!presenters.includes(claims.act.sub)) throw grantRefused("it is made out to another caller");
    if (claims.tenant && claims.tenant !== caller.tenant) throw grantRefused("it is for another tenant");
    const unfit = this.unfitness({ subject: claims.sub }, caller, actorsOf(claims.act));
    if (unfit) throw grantRefused(unfit);
    return { token, claims, root: { iss, jti, exp } };
  }

  /** Why this person's approval of what `caller` asks for does not count, or undefined if it does. */
  unfitness(approver: Approver, caller: Caller, presenters: readonly string[] = []): string | undefined {
    const { approvers, dangerouslyAllowSelfApproval } = this.#rules;
    if (approvers && !approvers.includes(approver.subject)) return "its approver does not count here";
    const isOwn = !dangerouslyAllowSelfApproval && isOwnRequest(approver, caller, presenters);
    return isOwn ? "nobody may approve their own request" : undefined;
  }

  /** The grant first, then each one above it. */
  async #chain(token: string, depthLeft: number): Promise<[GrantClaims, ...GrantClaims[]]> {
    const claims = quickParse(grantClaimsSchema, unverifiedClaims(token)).data;
    if (!claims) throw grantRefused("it does not have the claims of a grant");
    if (claims.parent && depthLeft === 0) throw grantRefused("it was passed on too often (grants.maxDepth)");
    const keys = claims.parent ? this.#delegates.get(claims.iss.replace(/\/?$/, "/")) : this.#issuers.get(claims.iss);
    if (!keys) throw grantRefused(`its signer is not in grants.${claims.parent ? "delegates" : "issuers"}`);
    const checked = await checkJwt(token, keys, { issuer: claims.iss, audience: claims.aud, types: [GRANT_TYPE] });
    if (checked instanceof Refusal) throw grantRefused(checked.description.replace(/^The token/, "the grant"));
    const { maxLifetimeMs = 60 * 60_000 } = this.#rules;
    if (claims.exp * 1000 - Math.min(claims.iat * 1000, Date.now() + CLOCK_TOLERANCE_MS) > maxLifetimeMs) {
      throw grantRefused("it lasts too long (grants.maxLifetimeMs)");
    }
    if (!claims.parent) return [claims];
    const above = await this.#chain(claims.parent, depthLeft - 1);
    const wider = widening(claims, above[0]);
    if (wider) throw grantRefused(`it does not narrow its parent: ${wider}`);
    return [claims, ...above];
  }
}
