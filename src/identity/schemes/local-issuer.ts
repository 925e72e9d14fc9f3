import { randomUUID } from "node:crypto";
import { SignJWT } from "jose";
import { badConfiguration } from "../../protocol/errors.js";
import { tokenVerifier } from "../access-token.js";
import { authOf } from "../auth.js";
import type { Auth } from "../contract.js";
import { dataDirectory } from "../data-directory.js";
import { checkAudience } from "../jwt-check.js";
import { keysInUse } from "../key-generations.js";
import { localKeySet, localKeys } from "../local-keys.js";
import { signedTokenCheck } from "../signed-token.js";
import { type SchemeOptions, TASK_SCOPES } from "../verifier.js";

/** The `iss` of local tokens, and their default `aud`. It holds no URL, so a new port or host orphans no task. */
export const LOCAL_ISSUER = "legate:local";

export interface LocalIssuerOptions extends Pick<SchemeOptions, "name"> {
  /** By default, the server's data folder. */
  dataDir?: string;
  /** Set it to keep apart the tokens of agents that share a data folder. */
  audience?: string;
}

/** Tokens from `legate token`, signed by a key in the data folder. No identity provider is needed. */
export function localIssuer({ name = "local", dataDir, audience = LOCAL_ISSUER }: LocalIssuerOptions = {}): Auth {
  checkAudience(audience, "localIssuer()");
  return authOf({
    name,
    async open(context) {
      const folder = dataDirectory(dataDir ?? context.dataDir);
      await localKeys(folder);
      const check = signedTokenCheck({
        issuer: LOCAL_ISSUER,
        audience,
        types: ["at+jwt"],
        keys: localKeySet(folder, context.log),
        claims: {},
        issuerName: LOCAL_ISSUER,
        scheme: context.name,
      });
      const description = "A token from the agent's operator, made with `legate token`";
      return {
        ...tokenVerifier(check, { askForCertificate: false }, context.store.entries),
        declaration: { httpAuthSecurityScheme: { scheme: "Bearer", bearerFormat: "JWT", description } },
        issuers: new Map([[LOCAL_ISSUER, folder]]),
        oauth: {},
      };
    },
  });
}

export interface LocalTokenOptions {
  dataDir?: string;
  /** "local-user" by default. */
  subject?: string;
  /** `tasks:read` and `tasks:write` by default. */
  scopes?: readonly string[];
  tenant?: string;
  client?: string;
  /** Who acts for the subject (RFC 8693, 4.1). */
  act?: { sub: string; act?: object };
  audience?: string;
  /** 12 hours by default. */
  lifetimeMs?: number;
}

export async function mintLocalToken(options: LocalTokenOptions = {}): Promise<string> {
  const { subject = "local-user", scopes = TASK_SCOPES, tenant, client, lifetimeMs = 12 * 3_600_000 } = options;
  if ([subject, tenant, client].includes("")) throw badConfiguration("A subject, tenant or client cannot be empty.");
  const { kid, privateKey } = keysInUse(await localKeys(dataDirectory(options.dataDir))).es256;
  return new SignJWT({ scope: scopes.join(" "), tenant, client_id: client, act: options.act })
    .setProtectedHeader({ alg: "ES256", typ: "at+jwt", kid })
    .setIssuer(LOCAL_ISSUER)
    .setAudience(options.audience ?? LOCAL_ISSUER)
    .setSubject(subject)
    .setJti(randomUUID())
    .setIssuedAt()
    .setExpirationTime(new Date(Date.now() + lifetimeMs))
    .sign(privateKey);
}
