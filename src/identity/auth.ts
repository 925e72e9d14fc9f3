import { badConfiguration } from "../protocol/errors.js";
import { openAuthenticator } from "./authenticator.js";
import type { Auth, Caller } from "./contract.js";
import { bothOf } from "./requirements.js";
import type { Scheme } from "./verifier.js";

function authFrom(alternatives: Auth["alternatives"]): Auth {
  return { alternatives, open: (context) => openAuthenticator(alternatives, context) };
}

export function authOf(scheme: Scheme): Auth {
  return authFrom([[scheme]]);
}

/** Alternatives, tried in order. The first that the request has a credential for decides. */
export function anyOf(...choices: Auth[]): Auth {
  return authFrom(alternativesOf("anyOf", choices).flat());
}

/** Every scheme must be satisfied. The first says who the caller is and which scopes it has. */
export function allOf(...parts: Auth[]): Auth {
  return authFrom(alternativesOf("allOf", parts).reduce(bothOf));
}

function alternativesOf(combinator: string, given: readonly Auth[]): Auth["alternatives"][] {
  if (given.length === 0 || !given.every((auth) => Array.isArray(auth?.alternatives))) {
    throw badConfiguration(`${combinator}() takes one or more schemes, as in ${combinator}(jwt({ ... }), apiKeys()).`);
  }
  return given.map(({ alternatives }) => alternatives);
}

/** No authentication. Everyone is one caller with every scope, so everyone sees everyone's tasks. */
export const dangerouslyAllowAnyone: Auth = authOf({
  name: "anyone",
  open({ scopes, log, url }) {
    log.warn({ url }, "Authentication is off: anyone can use this agent and read all of its tasks");
    const caller: Caller = {
      issuer: "legate:anyone",
      subject: "anyone",
      name: "anyone",
      scopes,
      schemes: [],
      claims: {},
    };
    return { issuers: new Map(), verify: () => caller };
  },
});
