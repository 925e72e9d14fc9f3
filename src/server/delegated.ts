// What a request brings besides its message: grants, and a token that may have to be exchanged.

import { grantRefused } from "../delegation/grant-verifier.js";
import { answerRequest, findWaiting, notWaiting } from "../engine/authority/answer-request.js";
import type { StoredSubject } from "../engine/authority/child-records.js";
import { renewedInput, sealSecrets } from "../engine/authority/turn-secrets.js";
import type { Runnable } from "../engine/runtime.js";
import { type AuthorizeTaskRequest, GRANT_HEADER, grantIn } from "../protocol/authorization.js";
import { taskNotFound } from "../protocol/errors.js";
import type { SendMessageRequest } from "../protocol/types.js";
import { type Admitted, authorizeSkill } from "./admitted.js";

const MAX_GRANTS = 8;

/** Takes grants out of a message before anything else sees it. */
export function withoutGrants(request: SendMessageRequest): { request: SendMessageRequest; inParts?: unknown[] } {
  const { message } = request;
  if (!message.parts.some(grantIn)) return { request };
  const parts = message.parts.filter((part) => !grantIn(part));
  return {
    request: { ...request, message: { ...message, parts: parts.length > 0 ? parts : [{ text: "" }] } },
    inParts: message.parts.flatMap((part) => grantIn(part) ?? []).map(({ grant }) => grant),
  };
}

export function hasSecrets({ hop }: Admitted, skill: Runnable, inParts: unknown[] | undefined): boolean {
  return inParts !== undefined || skill.calls.length > 0 || hop.exchange.header(GRANT_HEADER) !== undefined;
}

/** Verifies the grants, and seals them with the token if the skill needs that. A bad grant refuses the request. */
export async function secretsOf(
  admitted: Admitted,
  skill: Runnable,
  inParts: unknown[] = [],
): Promise<string | undefined> {
  const { agent, hop, caller, owner } = admitted;
  const { authority, store } = agent.engine.runtime;
  const inHeader =
    hop.exchange
      .header(GRANT_HEADER)
      ?.split(",")
      .map((token) => token.trim()) ?? [];
  const tokens = [...new Set([...inHeader.filter(Boolean), ...inParts])];
  if (tokens.length > MAX_GRANTS) throw grantRefused(`a message takes at most ${MAX_GRANTS}`);
  const grants = await Promise.all(
    tokens.map((token) => {
      if (!authority.grants) return Promise.reject(grantRefused("this agent takes none"));
      return authority.grants.verify(typeof token === "string" ? token : "", caller);
    }),
  );
  hop.audit.approver = grants[0]?.claims.sub;
  return sealSecrets(store.keyring, owner, { grants, token: subjectToken(admitted, skill) });
}

/** The out-of-band way to answer a task in AUTH_REQUIRED. It needs all that a message to the task would. */
export async function authorizeTask(admitted: Admitted, request: AuthorizeTaskRequest): Promise<void> {
  const { agent, hop, owner } = admitted;
  const { runtime } = agent.engine;
  hop.audit.task_id = request.id;
  const row = await runtime.store.tasks.find(owner, request.id);
  if (!row) throw taskNotFound(request.id);
  hop.audit.session_id = row.contextId;
  await authorizeSkill(admitted, row.skill);
  const waiting = await findWaiting(runtime, owner, row, request.requestId);
  if (!waiting) throw notWaiting();

  const renewed = renewedInput(runtime.store.keyring, owner, waiting.input, subjectOf(admitted, row.skill));
  await answerRequest(agent.engine, waiting, request, hop.audit, renewed === waiting.input ? undefined : renewed);
  hop.committed = true;
}

/** This request's caller, with its token if the skill exchanges that. */
export function subjectOf(admitted: Admitted, skill: string): StoredSubject {
  const { agent, caller, owner } = admitted;
  const { skills, store } = agent.engine.runtime;
  const runnable = skills.get(skill);
  return {
    caller,
    secrets: sealSecrets(store.keyring, owner, { token: runnable && subjectToken(admitted, runnable) }),
  };
}

function subjectToken({ hop }: Admitted, { calls }: Runnable): string | undefined {
  if (!calls.some(({ exchange }) => exchange?.needsToken)) return undefined;
  return /^(?:bearer|dpop) +(\S+)$/i.exec(hop.exchange.header("authorization") ?? "")?.[1];
}
