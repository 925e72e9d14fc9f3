// What the gateway shows to an upstream. Each `type` is the library's function of that name, and takes its options.

import * as z from "zod";
import { clientCredentials } from "../../client/credentials/client-credentials.js";
import { bearer, type Credential } from "../../client/credentials/credential.js";
import { apiKey, basic } from "../../client/credentials/static.js";
import { type Exchange, entraOnBehalfOf, localExchange, tokenExchange } from "../../delegation/token-exchange.js";
import { byType, flag, kind, pathIn, text, texts } from "./fields.js";
import { oauthClientFields } from "./oauth-client.js";

export function credentialSchema(folder: string): z.ZodType<Credential | Exchange> {
  const client = oauthClientFields(folder);
  const scopes = texts.optional();
  const resource = z.union([text, z.literal(false)]).optional();
  const parameters = z.record(text, z.string()).optional();
  const local = { actor: text, audience: text, scopes, dataDir: pathIn(folder).optional() };
  return byType<Credential | Exchange>([
    kind("bearer", { token: text }, ({ token }) => bearer(token)),
    kind("apiKey", { key: text, header: text.optional() }, ({ key, header }) => apiKey(key, { header })),
    kind("basic", { user: text, password: text }, ({ user, password }) => basic(user, password)),
    kind("clientCredentials", { ...client, scopes, resource, parameters, dpop: flag.optional() }, clientCredentials),
    kind("tokenExchange", { ...client, scopes, audience: text.optional(), resource: text.optional() }, tokenExchange),
    kind("entraOnBehalfOf", { ...client, scopes: texts }, entraOnBehalfOf),
    kind("localExchange", local, localExchange),
  ]);
}
