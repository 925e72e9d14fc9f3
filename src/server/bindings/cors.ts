import { badConfiguration } from "../../protocol/errors.js";
import type { HttpPort } from "./http-port.js";

const EXPOSED = "A2A-Extensions, X-A2A-Extensions, WWW-Authenticate, Retry-After, DPoP-Nonce, ETag";

/** An entry that a browser would never send could only fail in silence. */
export function checkOrigins(origins: readonly string[]): void {
  const bad = origins.find((origin) => !/^[a-z-]+:\/\/[a-z\d.:[\]_-]+$/.test(origin));
  if (bad === undefined) return;
  throw badConfiguration(
    `cors lists "${bad}". List each origin in lower case and with no path, as https://app.example.com.`,
  );
}

/** Lets a listed origin read the response. Cookies are never allowed: a page sends its token itself. */
export function allowOrigin(port: HttpPort, origins: readonly string[]): boolean {
  const origin = port.header("origin");
  port.headers.vary = "Origin";
  if (origin === undefined || !origins.includes(origin)) return false;
  port.headers["access-control-allow-origin"] = origin;
  port.headers["access-control-expose-headers"] = EXPOSED;
  return true;
}

export function answerPreflight(port: HttpPort, allowed: boolean): void {
  if (allowed) {
    port.headers["access-control-allow-methods"] = "GET, POST, DELETE";
    // An API key's header has any name that the operator chose.
    port.headers["access-control-allow-headers"] = port.header("access-control-request-headers") ?? "";
    port.headers["access-control-max-age"] = "600";
  }
  port.respond(204);
}
