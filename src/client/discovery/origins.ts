import { resourceOf } from "../../identity/resource.js";
import { describeUrl } from "../../net/http.js";
import type { AgentCard } from "../../protocol/card-types.js";
import { badConfiguration } from "../../protocol/errors.js";
import { isLoopbackHost } from "../../protocol/loopback.js";
import { parsePeerUrl } from "../../protocol/peer-url.js";

const THIS_MACHINE = new Set(["localhost", "127.0.0.1", "[::1]"]);

export function isSameHost(a: URL, b: URL): boolean {
  return a.hostname === b.hostname || (THIS_MACHINE.has(a.hostname) && THIS_MACHINE.has(b.hostname));
}

/** As the web's rule, except that `localhost` and the addresses that it stands for are one host. */
export function isSameOrigin(a: URL, b: URL): boolean {
  return a.protocol === b.protocol && a.port === b.port && isSameHost(a, b);
}

export function isSamePath(a: URL, b: URL): boolean {
  const steps = ({ pathname }: URL): string => pathname.split("/").filter(Boolean).join("/");
  return steps(a) === steps(b);
}

/** A card at an origin's root stands for each path at which it has an interface. */
export function listsPath({ supportedInterfaces }: AgentCard, home: URL): boolean {
  return supportedInterfaces.map(({ url }) => parsePeerUrl(url)).some((url) => url && isSamePath(url, home));
}

export function isExposed(url: URL): boolean {
  return url.protocol === "http:" && !isLoopbackHost(url.hostname);
}

export const HTTP_OPTION = "dangerouslyAllowHttp (--dangerously-allow-http)";

/** Checks a URL that the operator wrote. `what` names it in a message. */
export function operatorUrl(text: string | URL, what: string, allowHttp = false): URL {
  const url = URL.parse(String(text));
  if (url?.protocol !== "https:" && url?.protocol !== "http:") {
    throw badConfiguration(`${what} must be an absolute URL, such as https://agent.example.com`);
  }
  if (url.username || url.password) throw badConfiguration(`${what} must not hold a user name or password: use auth`);
  if (isExposed(url) && !allowHttp) {
    throw badConfiguration(
      `${what}, ${describeUrl(url)}, is plain HTTP beyond loopback. Use HTTPS, or set ${HTTP_OPTION}`,
    );
  }
  return url;
}

/** One spelling for an agent, whether the operator named it or its well-known card, with or without a last slash. */
export function agentUrlOf(url: URL): string {
  return resourceOf(url.href);
}
