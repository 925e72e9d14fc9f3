// Each preset is `jwt()` with the vendor's issuer URL and claim names.

import { badConfiguration } from "../../protocol/errors.js";
import type { ClaimRules } from "../claims.js";
import type { Auth } from "../contract.js";
import { type JwtOptions, jwt } from "./jwt.js";

type PresetOptions = Omit<JwtOptions, "issuer">;

function preset(issuer: string, options: PresetOptions, claims: ClaimRules): Auth {
  return jwt({ ...options, issuer, claims: { ...claims, ...options.claims } });
}

function withoutSlash(url: string): string {
  return String(url).replace(/\/$/, "");
}

/** `url` is the server's, as in https://keycloak.example.com. The realm is the tenant. */
export function keycloak(options: PresetOptions & { url: string; realm: string }): Auth {
  const { url, realm } = options;
  if (!realm) throw badConfiguration("keycloak() needs a realm.");
  return preset(`${withoutSlash(url)}/realms/${encodeURIComponent(realm)}`, options, {
    tenant: { fixed: realm },
    client: ["azp"],
    scopes: ["scope"],
  });
}

export interface EntraOptions extends PresetOptions {
  /** The directory's GUID. For several directories, combine one preset each with `anyOf`. */
  tenantId: string;
  /** As `requestedAccessTokenVersion` in the API's registration. 2 by default. */
  version?: 1 | 2;
  /** For a national cloud. */
  authority?: string;
}

export function entra(options: EntraOptions): Auth {
  const { tenantId, version = 2 } = options;
  if (!/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(tenantId)) {
    throw badConfiguration('entra(): tenantId must be the directory\'s GUID, not a domain name or "common".');
  }
  const authority =
    options.authority ?? (version === 1 ? "https://sts.windows.net" : "https://login.microsoftonline.com");
  const client = version === 1 ? "appid" : "azp";
  return preset(`${withoutSlash(authority)}/${tenantId.toLowerCase()}/${version === 1 ? "" : "v2.0"}`, options, {
    // `sub` differs from one application to the next.
    subject: ["oid"],
    tenant: ["tid"],
    client: [client],
    // Only a person's token has `scp`. Its `roles` are all of the person's, whatever the app was granted.
    scopes: ["scp", "roles"],
    // An ID token can have the same audience and roles, but it names no client.
    required: ["tid", client],
  });
}

/** `issuer` is as in https://acme.eu.auth0.com. The organization is the tenant. */
export function auth0(options: JwtOptions): Auth {
  return preset(`${withoutSlash(options.issuer)}/`, options, {
    tenant: ["org_id"],
    client: ["azp", "client_id"],
    // `permissions` are all of the person's, whatever the app was granted.
    scopes: ["scope"],
  });
}

/** `issuer` is a custom authorization server, as in https://acme.okta.com/oauth2/default. */
export function okta(options: JwtOptions): Auth {
  return preset(withoutSlash(options.issuer), options, {
    // A person's `sub` is their login, which can change and can pass to someone else.
    subject: ["uid", "sub"],
    client: ["cid"],
    scopes: ["scp"],
    required: ["cid"],
  });
}
