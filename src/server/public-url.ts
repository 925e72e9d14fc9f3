import { badConfiguration } from "../protocol/errors.js";
import { isLoopbackHost } from "../protocol/loopback.js";

/** The base of every URL in a card, with a slash at its end. It never comes from a request's Host header. */
export function publicUrl(given: string | URL, allowPlainHttp = false): string {
  const url = URL.parse(String(given));
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash || url.username || url.password) {
    throw badConfiguration(
      "url must be the agent's public address with no query or credentials, such as https://agent.example.com/.",
    );
  }
  if (url.hostname === "0.0.0.0" || url.hostname === "[::]") {
    throw badConfiguration(
      `No caller can reach ${url.hostname}. Give it as host, and give url the name that callers use.`,
    );
  }
  if (url.protocol === "http:" && !isLoopbackHost(url.hostname) && !allowPlainHttp) throw plainHttp(url.origin);
  return url.origin + url.pathname.replace(/\/?$/, "/");
}

export function plainHttp(where: string): Error {
  return badConfiguration(
    `Plain HTTP on ${where} would expose callers' credentials. Set tls, or give url the https address of the proxy in front. ` +
      "On a network that is encrypted by other means, set dangerouslyAllowPlainHttp.",
  );
}
