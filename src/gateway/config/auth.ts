// How callers authenticate. Each `type` is the library's function of that name, and takes its options.

import * as z from "zod";
import { allOf, anyOf, dangerouslyAllowAnyone } from "../../identity/auth.js";
import type { Auth } from "../../identity/contract.js";
import { apiKeys } from "../../identity/schemes/api-keys.js";
import { basicAuth } from "../../identity/schemes/basic.js";
import { introspection } from "../../identity/schemes/introspection.js";
import { jwt } from "../../identity/schemes/jwt.js";
import { localIssuer } from "../../identity/schemes/local-issuer.js";
import { mutualTls } from "../../identity/schemes/mutual-tls.js";
import { auth0, entra, keycloak, okta } from "../../identity/schemes/presets.js";
import { type SpiffeOptions, spiffeJwt, spiffeX509 } from "../../identity/schemes/spiffe.js";
import { byType, flag, kind, pathIn, text, texts } from "./fields.js";
import { oauthClientFields } from "./oauth-client.js";

const name = text.optional().describe("The scheme's name in the card");
const named = { name, stableName: text.optional() };
const audience = z.union([text, texts]).meta({ id: "audience" });
const proxy = z.strictObject({ addresses: texts, header: text.optional() }).meta({ id: "proxy" }).optional();
const admission = { scopes: texts.optional(), tenant: text.optional() };
const claims = z
  .strictObject({
    subject: texts,
    tenant: z.union([texts, z.strictObject({ fixed: text })]),
    client: texts,
    scopes: texts,
    required: texts,
  })
  .partial()
  .meta({ id: "claims" })
  .optional();
const token = { ...named, audience, claims, proxy, askForCertificate: flag.optional() };
const signed = { ...token, jwksUri: text.optional(), algorithms: texts.optional(), strictType: flag.optional() };
const version = z.literal([1, 2]).optional();
const admit = z
  .record(text, z.strictObject(admission))
  .transform((workloads): SpiffeOptions["admit"] => Map.prototype.get.bind(new Map(Object.entries(workloads))))
  .optional()
  .describe("The only workloads that are admitted, by SPIFFE id");

export function authSchema(folder: string): z.ZodType<Auth> {
  const path = pathIn(folder);
  const spiffe = { name, bundles: z.record(text, path), admit };
  const users = z.record(text, z.strictObject({ passwordHash: text, ...admission }));
  const schemes = [
    kind("jwt", { ...signed, issuer: text }, jwt),
    kind("keycloak", { ...signed, url: text, realm: text }, keycloak),
    kind("entra", { ...signed, tenantId: text, version, authority: text.optional() }, entra),
    kind("auth0", { ...signed, issuer: text }, auth0),
    kind("okta", { ...signed, issuer: text }, okta),
    kind("introspection", { ...token, ...oauthClientFields(folder) }, introspection),
    kind("apiKeys", { name, header: text.optional(), audience: text.optional() }, apiKeys),
    kind("basicAuth", { ...named, users }, basicAuth),
    kind("localIssuer", { name, dataDir: path.optional(), audience: text.optional() }, localIssuer),
    kind("mutualTls", { ...named, ca: path, proxy, ...admission }, ({ scopes, tenant, ...options }) =>
      mutualTls({ ...options, admit: () => ({ scopes, tenant }) }),
    ),
    kind("spiffeX509", { ...spiffe, proxy }, spiffeX509),
    kind("spiffeJwt", { ...spiffe, audience }, spiffeJwt),
    kind("dangerouslyAllowAnyone", {}, () => dangerouslyAllowAnyone),
  ];
  const all = kind("allOf", { of: z.array(byType(schemes)).min(1) }, ({ of }) => allOf(...of));
  const any = kind("anyOf", { of: z.array(byType([...schemes, all])).min(1) }, ({ of }) => anyOf(...of));
  return byType([...schemes, all, any]);
}
