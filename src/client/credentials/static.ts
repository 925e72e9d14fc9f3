import { createSecureContext } from "node:tls";
import { badConfiguration } from "../../protocol/errors.js";
import { type ClientCertificate, type Credential, headerSafe, isHttpScheme } from "./credential.js";

/** Those that the protocol or the connection relies on. A card cannot have a key put there. */
const RESERVED_HEADER = /^(host|connection|upgrade|te|expect|accept|transfer-encoding|content-.*|proxy-.*|a2a-.*)$/i;

/** Sent in `header`, else in the one that the card names, else in `X-API-Key`. It is never put in a URL. */
export function apiKey(key: string, { header }: { header?: string } = {}): Credential {
  const value = headerSafe(key, "The API key");
  return {
    satisfies(scheme) {
      if (!("apiKeySecurityScheme" in scheme)) return false;
      const { location, name } = scheme.apiKeySecurityScheme;
      if (header) return name.toLowerCase() === header.toLowerCase();
      return location === "header" && /^[\w-]+$/.test(name) && !RESERVED_HEADER.test(name);
    },
    presenter({ scheme }) {
      const named = scheme && "apiKeySecurityScheme" in scheme ? scheme.apiKeySecurityScheme.name : "x-api-key";
      const headers = { [(header ?? named).toLowerCase()]: value };
      return { headers: () => headers };
    },
  };
}

export function basic(user: string, password: string): Credential {
  if (!user || user.includes(":") || !password) {
    throw badConfiguration("basic() needs a user name without a colon, and a password.");
  }
  const headers = { authorization: `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}` };
  return { satisfies: (scheme) => isHttpScheme(scheme, "basic"), presenter: () => ({ headers: () => headers }) };
}

/** For mutual TLS, an X.509-SVID or a certificate-bound token. `cert` holds the leaf, then any intermediates. */
export function clientCertificate({ cert, key }: ClientCertificate): Credential {
  const certificate = { cert, key };
  try {
    createSecureContext({ cert: cert || "missing", key: key || "missing" });
  } catch (error) {
    throw badConfiguration(
      "A client certificate needs cert and key as PEM text, and they must belong together.",
      error,
    );
  }
  return {
    satisfies: (scheme) => "mtlsSecurityScheme" in scheme,
    presenter: () => ({ headers: () => ({}), certificate }),
  };
}
