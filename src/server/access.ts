import type { Authenticator, Caller } from "../identity/contract.js";
import { A2AError } from "../protocol/errors.js";
import { OPERATIONS, type OperationName } from "../protocol/operations.js";
import type { Owner } from "../store/contract.js";
import type { Agent, PolicyQuestion } from "./define-agent.js";

const DEFAULT_SCOPES = { read: ["tasks:read"], write: ["tasks:write"] };

export function scopesFor({ scopes }: Agent, operation: OperationName): readonly string[] {
  const { access } = OPERATIONS[operation];
  return scopes?.[operation] ?? scopes?.[access] ?? DEFAULT_SCOPES[access];
}

/** Every scope that something of this agent needs. */
export function scopesOf(agent: Agent): string[] {
  const ofOperations = (Object.keys(OPERATIONS) as OperationName[]).flatMap((name) => scopesFor(agent, name));
  return [...ofOperations, ...Object.values(agent.skills).flatMap((skill) => skill.scopes ?? [])];
}

export function hasScopes(caller: Caller, scopes: readonly string[] = []): boolean {
  return scopes.every((scope) => caller.scopes.includes(scope));
}

/** What a caller may do with one agent, and whose tasks it sees. */
export class Access {
  readonly #agent: Agent;
  readonly #agentId: string;
  readonly #authenticator: Authenticator;
  readonly #owners = new WeakMap<Caller, Owner>();

  constructor(agent: Agent, agentId: string, authenticator: Authenticator) {
    this.#agent = agent;
    this.#agentId = agentId;
    this.#authenticator = authenticator;
  }

  /** All of it comes from the credential. The stored form is a JSON list, so no two identities run together. */
  ownerOf(caller: Caller): Owner {
    let owner = this.#owners.get(caller);
    if (!owner) {
      const { issuer, tenant = null, subject, client = null } = caller;
      const shared = this.#agent.owner?.(caller);
      if (shared && typeof shared !== "string") throw new TypeError("The owner function must return a string");
      owner = {
        agent: this.#agentId,
        id: JSON.stringify(shared ? [issuer, tenant, shared] : [issuer, tenant, subject, client]),
      };
      this.#owners.set(caller, owner);
    }
    return owner;
  }

  requireScopes(caller: Caller, operation: OperationName, besides?: readonly string[]): void {
    const scopes = scopesFor(this.#agent, operation);
    if (hasScopes(caller, scopes) && hasScopes(caller, besides)) return;
    throw this.#authenticator.insufficientScope(caller, [...scopes, ...(besides ?? [])]);
  }

  async askPolicy(question: PolicyQuestion): Promise<void> {
    if ((await this.#agent.policy?.(question)) === true) return;
    throw new A2AError("PERMISSION_DENIED", "The agent's policy refuses this request", {
      metadata: { reason: "policy" },
    });
  }
}
