// The asking half of in-task authorization. `answer-request.ts` is the other.

import { randomBytes } from "node:crypto";
import { offerKey } from "../../delegation/credential-envelope.js";
import { exclusion, type Grant, type GrantNeed, presenterOf, type VerifiedGrant } from "../../delegation/grant.js";
import { spendGrant } from "../../delegation/spend-grant.js";
import { AUTHORIZATION_EXTENSION, type AuthorizationRequest } from "../../protocol/authorization.js";
import { digestOf } from "../../protocol/digest.js";
import { Outcome } from "../outcome.js";
import type { Turn } from "../turn.js";
import { PENDING_RECORD, type Pending } from "./pending.js";
import { openSecrets } from "./turn-secrets.js";

/** Finds a task from its request's id, which is all that a page's link holds. */
export const REQUEST_SPACE = "authorization-requests";

export interface CredentialNeed {
  name: string;
  /** Where it will be used. It is given back only for this origin. */
  origin: string;
  /** For the person who is asked. */
  description?: string;
}

/** A spent grant, as its record holds it. The token is kept so that the grant can be passed on. */
export interface SpentGrant {
  grant: Grant;
  token: string;
}

/** The grants and credentials of one run of a handler. */
export class Requests {
  readonly #turn: Turn;
  /** How often each need was met in this run. Each time takes a grant of its own. */
  readonly #met = new Map<string, number>();
  readonly #tokens = new WeakMap<Grant, string>();
  #queue: Promise<unknown> = Promise.resolve();
  #refusal: string | undefined;

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  /** One at a time, so that calls made together cannot share one grant. */
  useGrant(need: GrantNeed): Promise<Grant | undefined> {
    const used = this.#queue.then(() => this.#useGrant(need));
    this.#queue = used.catch(() => {});
    return used;
  }

  tokenOf(grant: Grant): string {
    const token = this.#tokens.get(grant);
    if (!token) throw new TypeError("Only a grant that task.useGrant gave in this turn can be passed on");
    return token;
  }

  needApproval(need: GrantNeed): Promise<Outcome> {
    const { runtime, input } = this.#turn;
    if (!runtime.authority.grants) throw new Error("Nobody could approve this: the agent's definition has no `grants`");
    const { action, object, description } = need;
    const request = {
      ...this.#newRequest(),
      type: "approval" as const,
      action,
      object,
      arguments: need.arguments,
      description,
      presenter: presenterOf(input.caller),
    };
    const refused = this.#refusal ? ` The grant that came with the message is refused: ${this.#refusal}.` : "";
    const text = `A signed approval is needed to ${action} ${object}.${refused}`;
    return this.#ask(text, { request, need, record: this.#grantRecord(need) });
  }

  credential(need: CredentialNeed): string | undefined {
    const { runtime, row, records } = this.#turn;
    const record = credentialRecord(need);
    const sealed = records.get(record);
    return sealed && runtime.store.keyring.open(sealed, `${row.id} ${record}`);
  }

  async needCredential(need: CredentialNeed): Promise<Outcome> {
    const { runtime, row } = this.#turn;
    const { name, description } = need;
    const asking = { ...this.#newRequest(), name, origin: originOf(need.origin) };
    const { offer, secret } = await offerKey((await runtime.authority.keys.get()).es256, asking);
    const key = runtime.store.keyring.seal(JSON.stringify(secret), `${row.id} ${asking.id}`);
    const record = credentialRecord(need);
    // A handler that asks again has found the earlier one no good.
    this.#turn.record(record, null);
    const request = { ...asking, type: "credential" as const, description, key: offer };
    return this.#ask(`The credential "${name}" is needed, for use at ${asking.origin}.`, { request, record, key });
  }

  needFreshToken(): Promise<Outcome> {
    const text =
      "Your token ran out, and the task needs it to call another agent. Authorize the task with a fresh one.";
    return this.#ask(text, { request: { ...this.#newRequest(), type: "token" } });
  }

  async #useGrant(need: GrantNeed): Promise<Grant | undefined> {
    const turn = this.#turn;
    const { store } = turn.runtime;
    const record = this.#grantRecord(need);
    const sealed = turn.records.get(record);
    const spent: SpentGrant | undefined = sealed
      ? JSON.parse(store.keyring.open(sealed, record))
      : await this.#spend(need, record);
    if (!spent) return undefined;
    // The commit also proves that the task is still this turn's to act for.
    await turn.save(record, store.keyring.seal(JSON.stringify(spent), record));
    this.#met.set(needKey(need), (this.#met.get(needKey(need)) ?? 0) + 1);
    this.#tokens.set(spent.grant, spent.token);
    return spent.grant;
  }

  async #spend(need: GrantNeed, use: string): Promise<SpentGrant | undefined> {
    const { runtime, owner, row, input } = this.#turn;
    const presented: VerifiedGrant[] = openSecrets(runtime.store.keyring, owner, input.secrets).grants ?? [];
    for (const verified of presented) {
      const grant = await spendGrant(runtime.store.entries, verified, {
        agent: runtime.agent,
        need,
        taskId: row.id,
        use,
      });
      if (typeof grant !== "string") return { grant, token: verified.token };
      this.#refusal = grant;
    }
    return undefined;
  }

  /** It names the turn, so an approval never covers a later message. */
  #grantRecord(need: GrantNeed): string {
    const { id, turn } = this.#turn.row;
    return `grant:${digestOf([id, turn, needKey(need), this.#met.get(needKey(need)) ?? 0])}`;
  }

  #newRequest(): Pick<AuthorizationRequest, "id" | "agent" | "taskId" | "expiresAt"> {
    const { runtime, row } = this.#turn;
    const expiresAt = new Date(Date.now() + runtime.limits.authorizationMs).toISOString();
    return { id: randomBytes(24).toString("base64url"), agent: runtime.authority.url, taskId: row.id, expiresAt };
  }

  async #ask(text: string, pending: Pending & { request: AuthorizationRequest }): Promise<Outcome> {
    const { runtime, owner, row } = this.#turn;
    const { request } = pending;
    const expiresAt = Date.parse(request.expiresAt);
    const isPageExcluded = pending.need && exclusion(pending.need, runtime.authority.url);
    request.url = isPageExcluded ? undefined : runtime.authority.pageFor?.(request);
    await Promise.all([
      runtime.store.entries.put(REQUEST_SPACE, request.id, JSON.stringify({ owner, id: row.id }), { expiresAt }),
      runtime.jobs.schedule({ type: "expire", owner, id: row.id, requestId: request.id }, expiresAt),
    ]);
    const lines = [text, request.description, request.url && `Answer at ${request.url}`];
    const content = {
      parts: [{ text: lines.filter(Boolean).join("\n") }],
      messageMetadata: { [AUTHORIZATION_EXTENSION]: request },
    };
    return new Outcome("TASK_STATE_AUTH_REQUIRED", content, "suspend", [PENDING_RECORD, JSON.stringify(pending)]);
  }
}

/** Everything but the wording, since a grant that met a looser need does not meet a stricter one. */
function needKey({ description: _, ...need }: GrantNeed): string {
  return digestOf(need);
}

function credentialRecord({ name, origin }: CredentialNeed): string {
  return `credential:${digestOf([name, originOf(origin)])}`;
}

/** `URL.origin` is "null" for every scheme that browsers do not know, which would make all such places one. */
function originOf(text: string): string {
  const url = URL.parse(text);
  if (!url?.host) throw new TypeError("A credential's origin is a URL with a scheme and a host");
  return `${url.protocol}//${url.host}`;
}
