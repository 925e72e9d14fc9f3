import type { SecurityRequirement, SecurityScheme } from "../protocol/card-types.js";
import { A2AError, hasCode } from "../protocol/errors.js";
import { Challenges } from "./challenges.js";
import type { Auth, AuthContext, Authenticator, Caller, Presented } from "./contract.js";
import { type Opened, openSchemes, satisfiable } from "./open-schemes.js";
import { bothOf, simplest } from "./requirements.js";
import { type Outcome, Refusal, type Scheme } from "./verifier.js";

type Alternatives = Auth["alternatives"];

/** What each scheme said of one request. A scheme is asked once, since a proof is good once. */
type Outcomes = Map<Scheme, Outcome>;

export async function openAuthenticator(alternatives: Alternatives, context: AuthContext): Promise<Authenticator> {
  const ofSkills = (context.skillAuth ?? []).map((auth) => auth.alternatives);
  const opened = await openSchemes([alternatives, ...ofSkills].flat(2), context);
  for (const ofSkill of ofSkills) satisfiable(bothOf(alternatives, ofSkill), opened);
  return new SchemeAuthenticator(satisfiable(alternatives, opened), opened, context);
}

class SchemeAuthenticator implements Authenticator {
  readonly schemes: Record<string, SecurityScheme> = {};
  readonly documents: ReadonlyMap<string, object>;
  readonly wantsClientCertificate: boolean;
  readonly #alternatives: Alternatives;
  readonly #opened: ReadonlyMap<Scheme, Opened>;
  readonly #challenges: Challenges;
  readonly #joined = new WeakMap<Caller, WeakMap<Caller, Caller>>();

  constructor(alternatives: Alternatives, opened: ReadonlyMap<Scheme, Opened>, { url, scopes }: AuthContext) {
    this.#alternatives = alternatives;
    this.#opened = opened;
    const verifiers = [...opened.values()].map(({ verifier }) => verifier);
    for (const { name, verifier } of opened.values()) {
      if (verifier.declaration) this.schemes[name] = verifier.declaration;
    }
    this.#challenges = new Challenges(url, scopes, verifiers);
    this.documents = this.#challenges.documents;
    this.wantsClientCertificate = verifiers.some((verifier) => verifier.wantsClientCertificate);
  }

  requirements(scopes: readonly string[], skillAuth?: Auth): SecurityRequirement[] {
    const alternatives = skillAuth
      ? simplest(satisfiable(bothOf(this.#alternatives, skillAuth.alternatives), this.#opened))
      : this.#alternatives;
    const requirements = alternatives.map((schemes) => {
      const declared = schemes.map((scheme) => this.#get(scheme)).filter(({ verifier }) => verifier.declaration);
      // The scopes are those of the scheme that names the caller.
      return { schemes: Object.fromEntries(declared.map(({ name }, at) => [name, { list: at ? [] : [...scopes] }])) };
    });
    return requirements.some(({ schemes }) => Object.keys(schemes).length > 0) ? requirements : [];
  }

  authenticate(request: Presented): Caller | Promise<Caller> {
    return this.#satisfy(this.#alternatives, request, new Map());
  }

  async demand(skillAuth: Auth, caller: Caller, request: Presented): Promise<void> {
    const outcomes: Outcomes = new Map(this.#satisfiedBy(caller).map((scheme) => [scheme, caller]));
    await this.#satisfy(skillAuth.alternatives, request, outcomes);
  }

  async stillValid(caller: Caller, request: Presented): Promise<boolean> {
    try {
      for (const scheme of this.#satisfiedBy(caller)) {
        const outcome = await this.#get(scheme).verifier.verify(request, true);
        if (outcome === undefined || outcome instanceof Refusal) return false;
      }
      return true;
    } catch (error) {
      if (hasCode(error, "UNAVAILABLE") || hasCode(error, "RATE_LIMITED")) return false;
      throw error;
    }
  }

  insufficientScope(caller: Caller, scopes: readonly string[]): A2AError {
    const isToken = this.#satisfiedBy(caller).some((scheme) => this.#get(scheme).verifier.oauth);
    const usesDpop = (caller.claims.cnf as { jkt?: unknown } | undefined)?.jkt !== undefined;
    const missing = scopes.filter((scope) => !caller.scopes.includes(scope)).join(" ");
    return new A2AError("PERMISSION_DENIED", `The credential lacks the scope ${missing}`, {
      challenges: isToken ? this.#challenges.insufficientScope(scopes, usesDpop) : [],
      metadata: { reason: "insufficient_scope", scope: scopes.join(" ") },
    });
  }

  #get(scheme: Scheme): Opened {
    return this.#opened.get(scheme) as Opened;
  }

  #satisfiedBy(caller: Caller): Scheme[] {
    return [...this.#opened].filter(([, { name }]) => caller.schemes.includes(name)).map(([scheme]) => scheme);
  }

  /** Synchronous for as long as the verifiers are. After waiting for one, it starts over with that outcome known. */
  #satisfy(alternatives: Alternatives, request: Presented, outcomes: Outcomes): Caller | Promise<Caller> {
    for (const schemes of alternatives) {
      let caller: Caller | undefined;
      for (const scheme of schemes) {
        if (!outcomes.has(scheme)) {
          const pending = this.#get(scheme).verifier.verify(request, false);
          if (pending instanceof Promise) {
            return pending.then((outcome) => this.#satisfy(alternatives, request, outcomes.set(scheme, outcome)));
          }
          outcomes.set(scheme, pending);
        }
        const outcome = outcomes.get(scheme);
        // A bad credential never falls through to the next alternative, which would make its holder someone else.
        if (outcome instanceof Refusal && !outcome.foreign) throw this.#refuse(scheme, outcome);
        if (outcome === undefined || outcome instanceof Refusal) {
          caller = undefined;
          break;
        }
        caller = caller ? this.#join(caller, outcome) : outcome;
      }
      if (caller) return caller;
    }
    for (const [scheme, outcome] of outcomes) if (outcome instanceof Refusal) throw this.#refuse(scheme, outcome);
    const needed = alternatives.map((schemes) => schemes.map((scheme) => this.#get(scheme).name).join(" and "));
    throw new A2AError("UNAUTHENTICATED", `Authentication is required: see ${needed.join(", or ")} in the agent card`, {
      challenges: this.#challenges.unauthenticated(),
      metadata: { scheme: "none", reason: "missing" },
    });
  }

  #refuse(scheme: Scheme, refusal: Refusal): A2AError {
    const { name, verifier } = this.#get(scheme);
    return new A2AError("UNAUTHENTICATED", refusal.description, {
      challenges: this.#challenges.unauthenticated({ verifier, refusal }),
      metadata: { scheme: name, reason: refusal.reason },
    });
  }

  /** Remembered, so that the same credentials keep giving the same object. */
  #join(first: Caller, second: Caller): Caller {
    const known = this.#joined.get(first)?.get(second);
    if (known) return known;
    const expiresAt = Math.min(first.expiresAt ?? Infinity, second.expiresAt ?? Infinity);
    const joined: Caller = Object.freeze({
      ...first,
      schemes: Object.freeze([...first.schemes, ...second.schemes]),
      ...(expiresAt < Infinity && { expiresAt }),
    });
    this.#joined.set(first, (this.#joined.get(first) ?? new WeakMap()).set(second, joined));
    return joined;
  }
}
