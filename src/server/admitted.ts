import type { Runnable } from "../engine/runtime.js";
import type { Skill } from "../engine/skill.js";
import type { Caller } from "../identity/contract.js";
import type { Dialect } from "../protocol/dialects/dialect.js";
import { A2AError } from "../protocol/errors.js";
import type { OperationName } from "../protocol/operations.js";
import type { Owner } from "../store/contract.js";
import type { Hop } from "./hop.js";
import type { HostedAgent } from "./hosted-agent.js";
import type { Push } from "./push.js";

/** A request that is authenticated, valid, and has the scopes of its operation. */
export interface Admitted {
  readonly hop: Hop;
  readonly agent: HostedAgent;
  readonly caller: Caller;
  readonly owner: Owner;
  readonly operation: OperationName;
  readonly dialect: Dialect;
  readonly alias: string | undefined;
  readonly extensions: readonly string[];
}

/** The id of the task that a request names. A preview client names it by its own alias. */
export async function taskIdOf({ agent, owner, alias, hop }: Admitted, id: string): Promise<string> {
  hop.audit.task_id = id;
  if (alias === undefined) return id;
  const row = await agent.hosting.store.tasks.findByAlias(owner, alias);
  // A request that names no version may be of 0.3, where this is the id itself.
  if (!row) return id;
  hop.audit.task_id = row.id;
  return row.id;
}

export function pushOf({ agent }: Admitted): Push {
  if (agent.push) return agent.push;
  throw new A2AError("PUSH_NOTIFICATION_NOT_SUPPORTED", "Push notifications are not supported by this agent");
}

/** Demands what a skill needs besides the operation's scopes. */
export async function authorizeSkill(
  { agent, hop, caller, operation }: Admitted,
  id: string,
): Promise<{ skill: Skill; runnable: Runnable }> {
  const runnable = agent.engine.runtime.skills.get(id);
  const skill = agent.definition.skills[id];
  if (!runnable || !skill) throw new A2AError("UNSUPPORTED_OPERATION", "The agent no longer has this task's skill");
  agent.access.requireScopes(caller, operation, skill.scopes);
  if (skill.auth) await agent.hosting.authenticator.demand(skill.auth, caller, hop.exchange);
  return { skill, runnable };
}
