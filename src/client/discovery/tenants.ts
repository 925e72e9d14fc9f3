import type { AgentCard } from "../../protocol/card-types.js";
import { badConfiguration } from "../../protocol/errors.js";
import { declares } from "../../protocol/extensions.js";
import { INTEGRITY_EXTENSION } from "../../protocol/integrity.js";

export function tenantsOf({ supportedInterfaces }: AgentCard): string[] {
  return supportedInterfaces.flatMap(({ tenant }) => tenant ?? []);
}

/**
 * A card speaks for the tenants that it names (specification 8.3.2), and a call for another would reach the wrong agent.
 * One that names none may stand for them all, unless it promises receipts: those name one agent.
 */
export function assertTenant(card: AgentCard, tenant: string, agentUrl: string): void {
  const named = tenantsOf(card);
  if (named.includes(tenant) || (named.length === 0 && !declares(card, INTEGRITY_EXTENSION))) return;
  throw badConfiguration(`The card of ${agentUrl} is not that of the tenant "${tenant}". Name that tenant's own URL.`);
}
