// Who has logged in, and whether a request is theirs to see and to answer.

import { type Approver, namesIn } from "../../delegation/approver.js";
import { checkApprover, type Waiting } from "../../engine/authority/answer-request.js";
import type { Runtime } from "../../engine/runtime.js";
import type { Claims } from "../../identity/claims.js";
import { A2AError } from "../../protocol/errors.js";
import type { LoginOptions, PagesOptions } from "./options.js";

export interface Person extends Approver {
  /** For display only. */
  name: string;
}

export function personOf({ subjectClaim = "sub" }: LoginOptions, claims: Claims): Person {
  const subject = claims[subjectClaim];
  // Many providers let people type in any address.
  if (typeof subject !== "string" || !subject || (subjectClaim === "email" && claims.email_verified !== true)) {
    throw new A2AError("UNAUTHENTICATED", `The ID token has no verified ${subjectClaim} claim`);
  }
  const name = [claims.email, claims.preferred_username].find((value) => typeof value === "string");
  return { subject, aliases: namesIn(claims), name: name || subject };
}

/** Throws PERMISSION_DENIED, with a message that tells nothing of the request's content. */
export async function admit(
  { login, approvers, isCaller }: PagesOptions,
  runtime: Runtime,
  waiting: Waiting,
  person: Person,
  claims: Claims,
): Promise<void> {
  const { request } = waiting;
  const { caller } = waiting.input;
  if (request.type === "approval") {
    const isListed =
      typeof approvers === "function" ? await approvers(claims, request) : approvers?.includes(person.subject);
    if (isListed !== true) throw new A2AError("PERMISSION_DENIED", "You are not among those who may answer it.");
    checkApprover(runtime, waiting, person);
    return;
  }
  const isSame = isCaller
    ? await isCaller(claims, caller)
    : (caller.claims.iss ?? caller.issuer) === login.issuer && caller.subject === person.subject;
  if (isSame === true) return;
  throw new A2AError(
    "PERMISSION_DENIED",
    "It belongs to someone else's task. If you were sent this link, the sender would have got the use of your account.",
  );
}
