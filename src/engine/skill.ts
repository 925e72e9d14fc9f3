import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { GrantNeed } from "../delegation/grant.js";
import type { Auth } from "../identity/contract.js";
import type { CompletionContract } from "../protocol/completion-contract.js";
import type { Content } from "../protocol/parts.js";
import type { PeerAgent } from "./authority/peer-agent.js";
import type { Outcome } from "./outcome.js";
import type { TaskContext } from "./task-context.js";

/** Nothing completes the task. Content completes it too, as its artifact "result". */
// biome-ignore lint/suspicious/noConfusingVoidType: a handler with no return statement returns void
export type SkillResult = Outcome | Content | undefined | void;

export interface Skill<Data = unknown> {
  /** For the card. The default is the skill's id. */
  name?: string;
  description: string;
  tags?: string[];
  examples?: string[];
  /** Media types, or ranges such as `image/*`. A message with any other part is refused. */
  inputModes?: string[];
  outputModes?: string[];
  /** The schema of the data part that a task starts with, in any Standard Schema library. */
  data?: StandardSchemaV1<unknown, Data>;
  /** What a completed task must hold. Without it, the task fails. */
  produces?: CompletionContract;
  /** Needed besides the scope for sending. */
  scopes?: string[];
  /** Schemes that a request must satisfy besides the agent's. */
  auth?: Auth;
  /** The approval that each turn needs before `run` is called. Without it, the task asks for it. */
  grant?(task: TaskContext<Data>): GrantNeed | undefined;
  /** The agents that `task.call` may call. The caller's token is kept, encrypted, only if one of them exchanges it. */
  calls?: readonly PeerAgent[];
  /** Only the extended card lists it, and only to callers with its scopes. */
  extended?: boolean;
  /** After a crash the turn runs again, with recorded steps skipped. */
  resumable?: boolean;
  /** The handler may answer with `task.reply`, so its task is announced only at its first event. */
  mayReply?: boolean;
  /** This skill's deadline for a turn, in place of `limits.turnMs`. */
  turnMs?: number;
  /** Called once per turn. Returning completes the task, and throwing fails it. */
  run(task: TaskContext<Data>): SkillResult | Promise<SkillResult>;
}

/** Gives the handler the type of the skill's data. */
export function skill<Data = undefined>(definition: Skill<Data>): Skill<Data> {
  return definition;
}
