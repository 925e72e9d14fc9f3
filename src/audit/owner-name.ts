import type { Owner } from "../store/contract.js";

export interface OwnerName {
  issuer: string;
  tenant?: string;
  /** The subject, or what the agent's `owner` function gave. */
  name: string;
  client?: string;
}

/** Reads an owner's id back for people. The server writes it as a JSON list. */
export function describeOwner({ id }: Owner): OwnerName {
  const [issuer, tenant, name, client] = JSON.parse(id);
  return { issuer, tenant: tenant ?? undefined, name, client: client ?? undefined };
}
