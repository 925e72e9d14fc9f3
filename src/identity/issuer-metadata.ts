import type { AuthorizationServer } from "oauth4webapi";
import { httpRequest } from "../net/http.js";
import { A2AError, badConfiguration } from "../protocol/errors.js";
import { isLoopbackHost } from "../protocol/loopback.js";
import { parsePeerUrl } from "../protocol/peer-url.js";

/** Whoever can tamper with the way to an issuer can be anyone, so plain HTTP is for loopback only. */
export function issuerUrl(value: string, setting: string): URL {
  const url = parsePeerUrl(value);
  const secure = url?.protocol === "https:" || (url?.protocol === "http:" && isLoopbackHost(url.hostname));
  if (url && secure && !url.username && !url.password) return url;
  throw badConfiguration(
    `${setting} must be an https URL with no user name, such as https://idp.example.com. Only loopback may use http.`,
  );
}

export function openIdConfigurationUrl(issuer: string): string {
  return `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
}

/** Tries OpenID Connect's place, and then RFC 8414's. */
export async function discoverIssuer(issuer: string): Promise<AuthorizationServer> {
  const { origin, pathname } = new URL(issuer);
  const url = openIdConfigurationUrl(issuer);
  const text = await getText(url).catch((error: unknown) =>
    error instanceof A2AError && error.metadata?.status === "404"
      ? getText(`${origin}/.well-known/oauth-authorization-server${pathname.replace(/\/$/, "")}`)
      : Promise.reject(error),
  );
  const metadata = JSON.parse(text) as AuthorizationServer;
  if (metadata.issuer === issuer) return metadata;
  throw badConfiguration(
    `${url} says that the issuer is ${JSON.stringify(metadata.issuer)}, not "${issuer}". Use that.`,
  );
}

/** An issuer on https cannot send us to plain HTTP, not even on loopback. */
export function endpointOf(metadata: AuthorizationServer, member: string): URL {
  const value = metadata[member];
  if (typeof value !== "string") throw badConfiguration(`The issuer ${metadata.issuer} publishes no ${member}.`);
  const url = issuerUrl(value, `The ${member} of ${metadata.issuer}`);
  if (url.protocol === "https:" || metadata.issuer.startsWith("http:")) return url;
  throw badConfiguration(`The ${member} of ${metadata.issuer} must be an https URL.`);
}

export async function getText(url: string | URL): Promise<string> {
  const { status, body } = await httpRequest(url, { headers: { accept: "application/json" }, timeoutMs: 5_000 });
  if (status === 200) return new TextDecoder().decode(body);
  throw new A2AError("CONNECTION_FAILED", `${url} answered HTTP ${status}`, { metadata: { status: String(status) } });
}
