// A peer never gets the caller's token. It gets a new one, for its own audience, that names us as the actor.

import { LRUCache } from "lru-cache";
import type { Caller } from "../identity/contract.js";
import { CLOCK_TOLERANCE_MS } from "../identity/jwt-check.js";
import { OAuthClient, type OAuthClientOptions } from "../identity/oauth-client.js";
import { LOCAL_ISSUER, mintLocalToken } from "../identity/schemes/local-issuer.js";
import { TASK_SCOPES } from "../identity/verifier.js";
import { A2AError, badConfiguration } from "../protocol/errors.js";
import type { Actor } from "./grant.js";

const ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token";
const MAX_CACHED_MS = 5 * 60_000;
const EARLY_MS = 30_000;

/** On whose behalf a call is made. */
export interface Subject {
  caller: Caller;
  /** The access token that the caller presented, if it presented one. */
  token(): string | undefined;
}

interface Exchanged {
  token: string;
  lifetimeMs?: number;
}

/** Gets tokens for one audience and scope, as one actor. */
export class Exchange {
  /** Our name at the peer. */
  readonly actor: string;
  /** Whether the caller's token has to be kept for it. */
  readonly needsToken: boolean;
  readonly #cache: LRUCache<string, string, Subject>;

  constructor(actor: string, needsToken: boolean, obtain: (subject: Subject) => Promise<Exchanged>) {
    this.actor = actor;
    this.needsToken = needsToken;
    this.#cache = new LRUCache({
      max: 10_000,
      ttl: MAX_CACHED_MS,
      ignoreFetchAbort: true,
      async fetchMethod(_key, _stale, { context, options }) {
        const { token, lifetimeMs = EARLY_MS } = await obtain(context);
        options.ttl = Math.max(1, Math.floor(Math.min(MAX_CACHED_MS, Math.max(lifetimeMs - EARLY_MS, lifetimeMs / 2))));
        return token;
      },
    });
  }

  /** Calls that wait together share one exchange. A cached token is never used for a caller whose own has run out. */
  async tokenFor(subject: Subject): Promise<string> {
    if (expiresWithin(subject.caller, 0)) throw new A2AError("UNAUTHENTICATED", "The caller's token has expired");
    return this.#cache.forceFetch(keyOf(subject.caller), { context: subject });
  }

  /** Drops a token that the peer refused. A late refusal of an earlier one does not drop its successor. */
  forget({ caller }: Subject, token: string): void {
    const key = keyOf(caller);
    if (this.#cache.peek(key) === token) this.#cache.delete(key);
  }
}

/** The caller's scopes and earlier actors shape the new token, so they are part of its key. */
function keyOf({ issuer, tenant, subject, client, scopes, claims }: Caller): string {
  return JSON.stringify([issuer, tenant, subject, client, claims.act, scopes]);
}

/** By the issuer's clock, which may be ahead of ours, and without the tolerance that `expiresAt` includes. */
export function mayHaveExpired(caller: Caller): boolean {
  return expiresWithin(caller, 2 * CLOCK_TOLERANCE_MS);
}

function expiresWithin({ expiresAt }: Caller, ms: number): boolean {
  return expiresAt !== undefined && expiresAt <= Date.now() + ms;
}

export interface TokenExchangeOptions extends OAuthClientOptions {
  /** The peer's logical name at the issuer. Give this, `resource`, or both. */
  audience?: string;
  /** The peer's URL (RFC 8707). */
  resource?: string;
  /** `tasks:read` and `tasks:write` by default. */
  scopes?: readonly string[];
  /** Sent as `actor_token`, for an issuer that wants more than client authentication. */
  actorToken?(): string | Promise<string>;
}

/** RFC 8693. */
export function tokenExchange(options: TokenExchangeOptions): Exchange {
  const { audience, resource, scopes = TASK_SCOPES, actorToken } = options;
  if (!audience && !resource) throw badConfiguration("tokenExchange() needs the peer's audience or resource.");
  return atIssuer(options, "tokenExchange()", "urn:ietf:params:oauth:grant-type:token-exchange", async (token) => ({
    subject_token: token,
    subject_token_type: ACCESS_TOKEN,
    requested_token_type: ACCESS_TOKEN,
    ...(scopes.length > 0 && { scope: scopes.join(" ") }),
    ...(audience && { audience }),
    ...(resource && { resource }),
    ...(actorToken && { actor_token: await actorToken(), actor_token_type: ACCESS_TOKEN }),
  }));
}

/** Microsoft Entra's on-behalf-of flow. The scopes name the peer, as in `api://deployer/.default`. */
export function entraOnBehalfOf(options: OAuthClientOptions & { scopes: readonly string[] }): Exchange {
  if (!options.scopes?.length) throw badConfiguration("entraOnBehalfOf() needs scopes, such as api://peer/.default.");
  return atIssuer(options, "entraOnBehalfOf()", "urn:ietf:params:oauth:grant-type:jwt-bearer", async (assertion) => ({
    assertion,
    requested_token_use: "on_behalf_of",
    scope: options.scopes.join(" "),
  }));
}

function atIssuer(
  options: OAuthClientOptions,
  owner: string,
  grantType: string,
  parameters: (subjectToken: string) => Promise<Record<string, string>>,
): Exchange {
  const client = new OAuthClient(options, owner);
  return new Exchange(options.clientId, true, async (subject) => {
    const token = subject.token();
    const { iss = subject.caller.issuer } = subject.caller.claims;
    // Another issuer's token is of no use to this one, which must not get to see it.
    if (!token || iss !== options.issuer) throw cannotExchange(`has no access token from ${options.issuer}`);
    const answer = await client.token(grantType, await parameters(token));
    if (answer.access_token === token) throw cannotExchange("got its own token back from the issuer");
    return {
      token: answer.access_token,
      lifetimeMs: answer.expires_in === undefined ? undefined : answer.expires_in * 1000,
    };
  });
}

export interface LocalExchangeOptions {
  /** This agent's name in the new token's `act`. */
  actor: string;
  /** The `audience` of the peer's `localIssuer()`. */
  audience: string;
  /** The new token gets those of these that the caller has. `tasks:read` and `tasks:write` by default. */
  scopes?: readonly string[];
  /** The data folder that the agents share. */
  dataDir?: string;
}

/** The local issuer's exchange, for agents that share a data folder and have no identity provider. */
export function localExchange({ actor, audience, scopes = TASK_SCOPES, dataDir }: LocalExchangeOptions): Exchange {
  if (!actor || !audience) throw badConfiguration("localExchange() needs an actor and the peer's audience.");
  return new Exchange(actor, false, async ({ caller }) => {
    if (caller.issuer !== LOCAL_ISSUER) throw cannotExchange("has no token from the local issuer");
    const lifetimeMs = Math.min(MAX_CACHED_MS, (caller.expiresAt ?? Number.POSITIVE_INFINITY) - Date.now());
    const token = await mintLocalToken({
      dataDir,
      audience,
      lifetimeMs,
      subject: caller.subject,
      tenant: caller.tenant,
      scopes: scopes.filter((scope) => caller.scopes.includes(scope)),
      act: { sub: actor, act: caller.claims.act as Actor | undefined },
    });
    return { token, lifetimeMs };
  });
}

function cannotExchange(reason: string): A2AError {
  return new A2AError("PERMISSION_DENIED", `No token can be exchanged: the caller ${reason}`);
}
