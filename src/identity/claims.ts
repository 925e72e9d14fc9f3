import type { Caller } from "./contract.js";
import { badClaim } from "./jwt-check.js";
import { Refusal } from "./verifier.js";

export type Claims = Readonly<Record<string, unknown>>;

/** Which claims say who the caller is. Of a list of names, the first that the token has counts. */
export interface ClaimRules {
  /** `sub` by default. */
  subject?: readonly string[];
  /** `tenant` by default. An object gives one tenant to all of the issuer's callers. */
  tenant?: readonly string[] | { fixed: string };
  /** `client_id` and `azp` by default. `act.sub` comes before all of them. */
  client?: readonly string[];
  /** `scope` and `scp` by default. The claim is a list or a space-separated string. */
  scopes?: readonly string[];
  /** A token that lacks one of these is refused. */
  required?: readonly string[];
}

const ID_TOKEN = new Refusal("id_token", "An ID token is not an access token");

/** An issuer that signs ID tokens and access tokens alike tells them apart only by their claims. */
function isIdToken(claims: Claims): boolean {
  if (claims.typ === "ID" || claims.token_use === "id" || "at_hash" in claims || "c_hash" in claims) return true;
  return "nonce" in claims && !("scope" in claims || "scp" in claims);
}

export function callerFrom(
  claims: Claims,
  rules: ClaimRules,
  known: Pick<Caller, "issuer" | "schemes" | "expiresAt">,
): Caller | Refusal {
  if (isIdToken(claims)) return ID_TOKEN;
  const absent = rules.required?.find((name) => claims[name] === undefined);
  if (absent) return badClaim(absent);

  const subject = identifier(claims, rules.subject ?? ["sub"]) ?? badClaim(rules.subject?.[0] ?? "sub");
  if (subject instanceof Refusal) return subject;
  const tenantRule = rules.tenant ?? ["tenant"];
  const tenant = "fixed" in tenantRule ? tenantRule.fixed : identifier(claims, tenantRule);
  if (tenant instanceof Refusal) return tenant;
  // Only the outermost actor counts. Those nested in it are history (RFC 8693, 4.1).
  const client = claims.act
    ? identifier({ act: (claims.act as Claims).sub ?? "" }, ["act"])
    : identifier(claims, rules.client ?? ["client_id", "azp"]);
  if (client instanceof Refusal) return client;

  // Never a union: the rights of a person must not widen a token that was narrowed for one app.
  const granted = (rules.scopes ?? ["scope", "scp"]).map((name) => claims[name]).find((value) => value !== undefined);
  const scopes = typeof granted === "string" ? granted.split(" ") : Array.isArray(granted) ? granted : [];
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

/** A claim of no use refuses the token: dropping it would put the caller together with all those who have none. */
function identifier(claims: Claims, names: readonly string[]): string | undefined | Refusal {
  const name = names.find((candidate) => claims[candidate] !== undefined && claims[candidate] !== null);
  if (name === undefined) return undefined;
  const value = claims[name];
  if (Number.isSafeInteger(value)) return String(value);
  // A lone surrogate turns into U+FFFD in UTF-8, which would make two identifiers one.
  return typeof value === "string" && value !== "" && !/\p{Surrogate}/u.test(value) ? value : badClaim(name);
}

/** A cached caller serves many requests, so no handler may change it. */
export function frozen<T extends object>(value: T): T {
  for (const inner of Object.values(value)) if (typeof inner === "object" && inner !== null) frozen(inner);
  return Object.freeze(value);
}
