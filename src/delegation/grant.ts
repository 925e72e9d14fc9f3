// A grant says that a person approved one action, for one caller to ask of one agent. docs/delegation.md has its format.

import * as z from "zod";
import type { Caller } from "../identity/contract.js";
import { digestOf } from "../protocol/digest.js";

export const GRANT_TYPE = "a2a-grant+jwt";
export const DETAIL_TYPE = "a2a_task";

/** RFC 8693, 4.1: the outermost actor is the current one. */
export interface Actor {
  sub: string;
  act?: Actor;
}

const name = z.string().min(1);
const actor: z.ZodType<Actor> = z.lazy(() => z.object({ sub: name, act: actor.optional() }));

/** A detail with a member that we do not know may be narrower than we can tell, so it is refused. */
const detail = z.strictObject({ type: z.literal(DETAIL_TYPE), actions: z.array(name).min(1), identifier: name });

export const grantClaimsSchema = z.object({
  iss: name,
  aud: z.union([name.transform((one) => [one]), z.array(name).min(1)]),
  sub: name,
  act: actor,
  iat: z.number(),
  exp: z.number(),
  jti: name,
  authorization_details: z.array(detail).min(1),
  args_sha256: name.optional(),
  task_id: name.optional(),
  tenant: name.optional(),
  /** The whole grant that this one narrows. */
  parent: name.optional(),
});

export type GrantClaims = z.infer<typeof grantClaimsSchema>;

/** What an action needs before it may run. */
export interface GrantNeed {
  action: string;
  object: string;
  /** JSON. The approver sees it, and a grant that names other arguments does not count. */
  arguments?: unknown;
  /** For the person who is asked. */
  description?: string;
  /** Only these subjects' approvals count. */
  approvers?: readonly string[];
  /** Only these of the agent's grant issuers count. */
  issuers?: readonly string[];
}

/** A grant that was verified and has been spent on one action. */
export interface Grant {
  /** The person who approved. */
  readonly approver: string;
  /** Who vouches for the approver. */
  readonly issuer: string;
  /** Those who presented it, the current one first. The earlier ones are history, and decide nothing. */
  readonly actors: readonly string[];
  readonly action: string;
  readonly object: string;
  /** The `jti` of the grant at the start of the chain. */
  readonly id: string;
}

/** A chain whose signatures, times, audience and presenter were checked. Only `GrantVerifier` makes one. */
export interface VerifiedGrant {
  token: string;
  claims: GrantClaims;
  root: Pick<GrantClaims, "iss" | "jti" | "exp">;
}

/** The name by which a grant is made out to this caller. */
export function presenterOf(caller: Caller): string {
  return caller.claims.act !== undefined && caller.client ? caller.client : caller.subject;
}

export function actorsOf(actor: Actor | undefined): string[] {
  return actor ? [actor.sub, ...actorsOf(actor.act)] : [];
}

export function permits(
  { authorization_details }: Pick<GrantClaims, "authorization_details">,
  action: string,
  object: string,
): boolean {
  return authorization_details.some(({ actions, identifier }) => identifier === object && actions.includes(action));
}

/** The agent's URL names it with or without its last slash. */
export function hasAudience({ aud }: Pick<GrantClaims, "aud">, audience: string): boolean {
  return aud.some((one) => one.replace(/\/$/, "") === audience.replace(/\/$/, ""));
}

/** Why a verified grant does not cover this need in this task, or undefined if it does. */
export function shortfall({ claims, root }: VerifiedGrant, need: GrantNeed, taskId: string): string | undefined {
  if (!permits(claims, need.action, need.object)) return "it is for another action or object";
  if (claims.args_sha256 && claims.args_sha256 !== digestOf(need.arguments ?? null)) return "it is for other arguments";
  if (claims.task_id && claims.task_id !== taskId) return "it is for another task";
  return exclusion(need, root.iss, claims.sub);
}

/** Why a need does not take this issuer's or this approver's word, or undefined if it does. */
export function exclusion({ issuers, approvers }: GrantNeed, issuer: string, approver?: string): string | undefined {
  if (issuers && !issuers.includes(issuer)) return "its issuer does not count for this action";
  const isOut = approvers && approver !== undefined && !approvers.includes(approver);
  return isOut ? "its approver does not count for this action" : undefined;
}

/** What `child` allows that `parent` does not, or undefined if it only narrows. */
export function widening(child: Omit<GrantClaims, "iat" | "jti">, parent: GrantClaims): string | undefined {
  if (!hasAudience(parent, child.iss)) return "it was made by an agent that the parent is not addressed to";
  if (child.sub !== parent.sub) return "it names another approver";
  if (digestOf(child.act.act) !== digestOf(parent.act)) return "it drops or changes earlier actors";
  if (child.exp > parent.exp) return "it lasts longer";
  if (!child.aud.every((one) => hasAudience(parent, one))) return "it adds an audience";
  const covered = child.authorization_details.every(({ actions, identifier }) =>
    actions.every((action) => permits(parent, action, identifier)),
  );
  if (!covered) return "it adds an action or object";
  const dropped = (["args_sha256", "task_id", "tenant"] as const).find(
    (claim) => parent[claim] && child[claim] !== parent[claim],
  );
  return dropped && `it drops or changes ${dropped}`;
}
