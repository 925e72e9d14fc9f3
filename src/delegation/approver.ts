// One person can go by a different name in each token, so self-approval is looked for under all of them.

import type { Claims } from "../identity/claims.js";
import type { Caller } from "../identity/contract.js";

const NAME_CLAIMS = ["sub", "oid", "uid", "email", "preferred_username", "username", "upn", "unique_name"];

export interface Approver {
  subject: string;
  /** Their other names. These can only count against them, so they need not be verified. */
  aliases?: readonly string[];
}

export function namesIn(claims: Claims): string[] {
  return NAME_CLAIMS.map((name) => claims[name]).filter(
    (value): value is string => typeof value === "string" && !!value,
  );
}

/** `presenters` are those to whom the approval is made out. */
export function isOwnRequest(
  { subject, aliases = [] }: Approver,
  caller: Caller,
  presenters: readonly string[],
): boolean {
  const names = new Set([subject, ...aliases].map((name) => name.toLowerCase()));
  const requesters = [caller.subject, caller.client, ...namesIn(caller.claims), ...presenters];
  return requesters.some((name) => name !== undefined && names.has(name.toLowerCase()));
}
