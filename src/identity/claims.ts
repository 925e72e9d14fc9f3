import type { Caller } from "./contract.js";
import { badClaim } from "./jwt-check.js";
import { Refusal } from "./verifier.js";

export type Claims = Readonly<Record<string, unknown>>;

/** Which claims say who the caller is. */
export interface ClaimNames {
  subject: string;
  tenant: string;
  /** The first that is present. `act.sub` comes before all of them. */
  client: readonly string[];
  /** All that are present, each a list or a space-separated string. */
  scopes: readonly string[];
}

export function claimNames({
  subject = "sub",
  tenant = "tenant",
  client = ["client_id", "azp"],
  scopes = ["scope", "scp"],
}: Partial<ClaimNames> = {}): ClaimNames {
  return { subject, tenant, client, scopes };
}

/** An issuer that signs ID tokens and access tokens alike tells them apart only by their claims. */
export function isIdToken(claims: Claims): boolean {
  if (claims.typ === "ID" || claims.token_use === "id" || "at_hash" in claims || "c_hash" in claims) return true;
  return "nonce" in claims && !("scope" in claims || "scp" in claims);
}

/**
 * A claim that is part of the owner and has the wrong type refuses the token: dropping it would put the caller
 * together with all those who have none.
 */
export function callerFrom(
  claims: Claims,
  names: ClaimNames,
  known: Pick<Caller, "issuer" | "schemes" | "expiresAt">,
): Caller | Refusal {
  const subject = identifier(claims[names.subject]);
  if (!subject) return badClaim(names.subject);
  const tenant = identifier(claims[names.tenant]);
  if (tenant === null) return badClaim(names.tenant);
  const clientClaim = claims.act === undefined ? names.client.find((name) => claims[name] !== undefined) : "act";
  // Only the outermost actor counts. Those nested in it are history (RFC 8693, 4.1).
  const actor = clientClaim === "act" ? ((claims.act as Claims | null)?.sub ?? "") : undefined;
  const client = clientClaim && identifier(actor ?? claims[clientClaim]);
  if (client === null) return badClaim(clientClaim as string);

  const scopes = names.scopes.flatMap((name) => {
    const value = claims[name];
    return typeof value === "string" ? value.split(" ") : Array.isArray(value) ? value : [];
  });
  const name = [claims.preferred_username, claims.email, claims.username].find((value) => typeof value === "string");
  return frozen({
    ...known,
    subject,
    ...(tenant && { tenant }),
    ...(client && { client }),
    name: name || subject,
    scopes: [...new Set(scopes.filter((scope) => typeof scope === "string" && scope !== ""))],
    claims,
  });
}

/** Undefined if it is absent, and null if it is of no use. */
function identifier(value: unknown): string | undefined | null {
  if (value === undefined || value === null) return undefined;
  if (Number.isSafeInteger(value)) return String(value);
  // A lone surrogate turns into U+FFFD in UTF-8, which would make two identifiers one.
  return typeof value === "string" && value !== "" && !/\p{Surrogate}/u.test(value) ? value : null;
}

/** A cached caller serves many requests, so no handler may change it. */
export function frozen<T extends object>(value: T): T {
  for (const inner of Object.values(value)) if (typeof inner === "object" && inner !== null) frozen(inner);
  return Object.freeze(value);
}

export const ID_TOKEN = new Refusal("id_token", "An ID token is not an access token");
