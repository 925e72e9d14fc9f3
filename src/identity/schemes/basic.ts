import { hash } from "node:crypto";
import { badConfiguration } from "../../protocol/errors.js";
import { type Admission, admittedCaller } from "../admission.js";
import { authOf } from "../auth.js";
import type { Auth, Caller } from "../contract.js";
import { Lanes } from "../lanes.js";
import { matchesHash, PASSWORD_HASH } from "../passwords.js";
import { credentialIn, issuerName, Refusal, type SchemeOptions } from "../verifier.js";

export interface BasicUser extends Admission {
  /** From `hashPassword()` or `legate keys hash-password`. */
  passwordHash: string;
}

export interface BasicAuthOptions extends SchemeOptions {
  users: Readonly<Record<string, BasicUser>>;
}

interface Account {
  readonly caller: Caller;
  readonly passwordHash: string;
  /** A quick hash of the password, once it has been seen. From then on no guess costs a slow one. */
  known?: string;
}

// One answer for both, so that it does not tell which users there are.
const WRONG = new Refusal("wrong_password", "The user name or password is wrong");

/** HTTP Basic (RFC 7617), for callers that can send nothing else. */
export function basicAuth(options: BasicAuthOptions): Auth {
  const users = Object.entries(options.users ?? {});
  if (users.length === 0) throw badConfiguration("basicAuth() needs at least one entry in users.");
  for (const [user, given] of users) {
    if (!/^[^:]+$/.test(user)) throw badConfiguration(`basicAuth(): the user name "${user}" is empty or has a colon.`);
    if (!PASSWORD_HASH.test(given?.passwordHash)) {
      throw badConfiguration(`basicAuth(): "${user}" needs a passwordHash. \`legate keys hash-password\` makes one.`);
    }
  }
  const issuer = issuerName(options.stableName, "legate:basic");
  return authOf({
    name: options.name ?? "basic",
    open({ name }) {
      const accounts = new Map<string, Account>();
      for (const [subject, user] of users) {
        const caller = admittedCaller(user, { issuer, subject, schemes: [name] });
        accounts.set(subject.normalize(), { caller, passwordHash: user.passwordHash });
      }
      const lanes = new Lanes(1);
      return {
        declaration: { httpAuthSecurityScheme: { scheme: "Basic" } },
        issuers: new Map([[issuer, options]]),
        header: "authorization",
        challenge: "Basic",
        verify(request) {
          const encoded = credentialIn(request.header("authorization"), "basic");
          if (encoded === undefined) return undefined;
          const pair = Buffer.from(encoded, "base64").toString().normalize();
          const colon = pair.indexOf(":");
          const account = colon > 0 ? accounts.get(pair.slice(0, colon)) : undefined;
          if (!account) return WRONG;
          const password = pair.slice(colon + 1);
          const digest = hash("sha256", account.passwordHash + password);
          const outcome = (): Caller | Refusal => (account.known === digest ? account.caller : WRONG);
          if (account.known) return outcome();
          return lanes.run(account.caller.subject, async () => {
            if (!account.known && (await matchesHash(password, account.passwordHash))) account.known = digest;
            return outcome();
          });
        },
      };
    },
  });
}
