import { hash } from "node:crypto";
import { badConfiguration } from "../../protocol/errors.js";
import { admittedCaller } from "../admission.js";
import { findApiKey, idOf, stateOf } from "../api-key-records.js";
import { authOf } from "../auth.js";
import type { Auth } from "../contract.js";
import { cannotCheck, LOCAL } from "../refreshed.js";
import { type Verified, VerifiedCache } from "../verified-cache.js";
import { Refusal, type SchemeOptions } from "../verifier.js";

export interface ApiKeyOptions extends Pick<SchemeOptions, "name"> {
  /** `X-API-Key` by default. A key is never taken from the URL, which ends up in logs. */
  header?: string;
  /** Only keys that were created with this `--audience` count. It keeps apart the agents that share a store. */
  audience?: string;
}

const UNKNOWN = new Refusal("unknown_key", "The API key is not valid");
const OTHER_AUDIENCE = new Refusal("wrong_audience", "The API key is meant for another audience", true);

/** Keys made with `legate keys`, which the store holds hashed. */
export function apiKeys({ name = "apiKey", header = "X-API-Key", audience }: ApiKeyOptions = {}): Auth {
  const field = header.toLowerCase();
  if (!/^[\w-]+$/.test(field) || field === "authorization") {
    throw badConfiguration("apiKeys(): header must be the name of a header other than Authorization.");
  }
  const issuer = audience === undefined ? "legate:api-key" : `legate:api-key:${audience}`;
  return authOf({
    name,
    open(context) {
      const cache = new VerifiedCache();

      async function lookUp(id: string, digest: string): Promise<Verified | Refusal> {
        const until = performance.now() + LOCAL.maxAgeMs;
        const record = await findApiKey(context.store.entries, id).catch((error) => Promise.reject(cannotCheck(error)));
        // These are hashes, so the time that comparing them takes says nothing about the key.
        if (record?.digest !== digest) return UNKNOWN;
        if (record.audience !== audience) return OTHER_AUDIENCE;
        const state = stateOf(record);
        if (state !== "active") return new Refusal(state, `The API key is ${state}`);
        const { subject, expiresAt } = record;
        return {
          caller: admittedCaller(record, {
            issuer,
            subject,
            schemes: [context.name],
            expiresAt,
            claims: { keyId: id },
          }),
          holds: () => performance.now() < until && stateOf(record) === "active",
        };
      }

      return {
        declaration: { apiKeySecurityScheme: { location: "header", name: header } },
        issuers: new Map([[issuer, issuer]]),
        header: field,
        challenge: "ApiKey",
        verify(request) {
          const key = request.header(field);
          if (key === undefined) return undefined;
          const id = idOf(key);
          if (!id) return UNKNOWN;
          const digest = hash("sha256", key);
          return cache.get(digest) ?? cache.check(digest, () => lookUp(id, digest));
        },
      };
    },
  });
}
