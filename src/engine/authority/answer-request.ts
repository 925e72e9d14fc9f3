// The answering half of in-task authorization. An answer is checked here, stored, and then the turn runs again.

import type { Approver } from "../../delegation/approver.js";
import { decryptCredential } from "../../delegation/credential-envelope.js";
import { exclusion, type GrantNeed, grantClaimsSchema, type VerifiedGrant } from "../../delegation/grant.js";
import { type GrantVerifier, grantRefused } from "../../delegation/grant-verifier.js";
import { issueGrant } from "../../delegation/issue-grant.js";
import { spendGrant } from "../../delegation/spend-grant.js";
import { unverifiedClaims } from "../../identity/jwt-check.js";
import type { AuthorizationAnswer, AuthorizationRequest } from "../../protocol/authorization.js";
import { A2AError, invalidParams } from "../../protocol/errors.js";
import type { AuditRecord } from "../../store/audit-contract.js";
import type { Owner, TaskRow } from "../../store/contract.js";
import { endTask } from "../end-task.js";
import type { Engine } from "../engine.js";
import type { Runtime } from "../runtime.js";
import { storedInput, type TurnInput } from "../turn-input.js";
import { answerFor, type Pending, pendingOf } from "./pending.js";
import { REQUEST_SPACE, type SpentGrant } from "./requests.js";

/** A task that waits for the answer to one request. */
export interface Waiting extends Pending {
  owner: Owner;
  row: TaskRow;
  request: AuthorizationRequest;
  /** Of the turn that asked. */
  input: TurnInput;
}

/** Undefined unless the task waits for just this request, which may have expired. */
export async function findWaiting(
  { store }: Runtime,
  owner: Owner,
  row: TaskRow | undefined,
  requestId: string,
): Promise<Waiting | undefined> {
  if (row?.state !== "TASK_STATE_AUTH_REQUIRED") return undefined;
  const records = await store.tasks.records(owner, row.key);
  const [pending, input] = [pendingOf(records), storedInput(records)];
  return input && pending?.request?.id === requestId
    ? { ...pending, request: pending.request, owner, row, input }
    : undefined;
}

/** For a page: a request of this agent's own, until it expires. Its id gives no right to answer it. */
export async function findByRequest(runtime: Runtime, requestId: string): Promise<Waiting | undefined> {
  const json = /^[\w-]{32}$/.test(requestId) ? await runtime.store.entries.get(REQUEST_SPACE, requestId) : undefined;
  if (json === undefined) return undefined;
  const { owner, id } = JSON.parse(json) as { owner: Owner; id: string };
  if (owner.agent !== runtime.agent) return undefined;
  const waiting = await findWaiting(runtime, owner, await runtime.store.tasks.find(owner, id), requestId);
  // A child's request is the child's claim, whatever id it bears.
  return waiting?.child ? undefined : waiting;
}

export function notWaiting(): A2AError {
  return new A2AError(
    "UNSUPPORTED_OPERATION",
    "The task does not wait for this request. It was answered, replaced or has expired.",
  );
}

/** `audit` commits with the answer. `renewed` is the turn's input with the caller's fresh token in it. */
export async function answerRequest(
  engine: Engine,
  waiting: Waiting,
  answer: AuthorizationAnswer,
  audit: AuditRecord,
  renewed?: TurnInput,
): Promise<void> {
  const { runtime } = engine;
  const { owner, row, request, child } = waiting;
  if (Date.parse(request.expiresAt) <= Date.now()) throw notWaiting();
  if (answer.decline) {
    const content = {
      parts: [{ text: `The request for ${request.type === "approval" ? "approval" : "a credential"} was declined.` }],
    };
    if (await endTask(runtime, owner, row, "TASK_STATE_REJECTED", content, audit, renewed)) return;
    throw notWaiting();
  }
  const records = new Map<string, string>();
  if (child) {
    if (answer.credential)
      throw invalidParams({
        field: "credential",
        description: "is for another agent, so it must be sent as encryptedCredential",
      });
    const authorization = {
      grant: answer.grant,
      encryptedCredential: answer.encryptedCredential,
      requestId: request.id,
    };
    records.set(...answerFor(runtime.store.keyring, child, { authorization }));
  } else if (request.type === "approval") {
    if (!answer.grant) throw invalidParams({ field: "grant", description: "is required for this request" });
    return approve(
      engine,
      waiting,
      await verifierOf(runtime).verify(answer.grant, waiting.input.caller),
      audit,
      renewed,
    );
  } else if (request.type === "credential") {
    const record = waiting.record as string;
    records.set(
      record,
      runtime.store.keyring.seal(await credentialIn(runtime, waiting, answer), `${row.id} ${record}`),
    );
  } else if (!renewed) {
    throw new A2AError("PERMISSION_DENIED", "Only the caller who started this turn can renew its token");
  }
  if (!(await engine.intake.resume(owner, row, renewed ?? waiting.input, { records, audit }))) throw notWaiting();
}

/** Throws PERMISSION_DENIED unless this person's word, given on the page, counts for the request. */
export function checkApprover(runtime: Runtime, { input, need }: Waiting, approver: Approver): void {
  const reason =
    verifierOf(runtime).unfitness(approver, input.caller) ??
    exclusion(need as GrantNeed, runtime.authority.url, approver.subject);
  if (reason) throw new A2AError("PERMISSION_DENIED", `Your approval would be refused: ${reason}.`);
}

/** Issues a grant in the name of a person who approved on the page, for this task and these arguments alone. */
export async function approveAs(
  engine: Engine,
  waiting: Waiting,
  approver: Approver,
  audit: AuditRecord,
): Promise<void> {
  const { url, keys } = engine.runtime.authority;
  const { request, row } = waiting;
  if (request.type !== "approval" || waiting.child || Date.parse(request.expiresAt) <= Date.now()) throw notWaiting();
  checkApprover(engine.runtime, waiting, approver);
  const { action, object, presenter } = request;
  const terms = {
    approver: approver.subject,
    presenter,
    audience: url,
    action,
    object,
    arguments: request.arguments ?? null,
    taskId: row.id,
  };
  const token = await issueGrant({ issuer: url, ...(await keys.get()).es256 }, terms);
  const claims = grantClaimsSchema.parse(unverifiedClaims(token));
  await approve(engine, waiting, { token, claims, root: claims }, audit);
}

async function approve(
  { runtime, intake }: Engine,
  waiting: Waiting,
  verified: VerifiedGrant,
  audit: AuditRecord,
  renewed?: TurnInput,
): Promise<void> {
  const { owner, row } = waiting;
  const { entries, keyring } = runtime.store;
  const use = waiting.record as string;
  const grant = await spendGrant(entries, verified, {
    agent: runtime.agent,
    need: waiting.need as GrantNeed,
    taskId: row.id,
    use,
  });
  if (typeof grant === "string") throw grantRefused(grant);
  audit.approver = grant.approver;
  const spent: SpentGrant = { grant, token: verified.token };
  const records = new Map([[use, keyring.seal(JSON.stringify(spent), use)]]);
  if (!(await intake.resume(owner, row, renewed ?? waiting.input, { records, audit }))) throw notWaiting();
}

async function credentialIn(
  { store }: Runtime,
  { row, request, key = "" }: Waiting,
  answer: AuthorizationAnswer,
): Promise<string> {
  const { encryptedCredential: jwe } = answer;
  const credential = jwe
    ? await decryptCredential(jwe, JSON.parse(store.keyring.open(key, `${row.id} ${request.id}`)))
    : answer.credential;
  if (credential) return credential;
  throw invalidParams({ field: "encryptedCredential", description: "is required for this request" });
}

function verifierOf({ authority }: Runtime): GrantVerifier {
  if (authority.grants) return authority.grants;
  throw grantRefused("this agent no longer takes grants");
}
