import { agentUrlOf } from "../client/discovery/origins.js";
import { endpointOf } from "../protocol/card/endpoint.js";

/**
 * Where a URL from the upstream's card is, seen from the gateway. The card's origin never counts: behind a container's
 * network or a proxy, an agent does not know its own. `home` is the URL that the operator gave.
 */
export function rebase(home: URL, url: string, binding?: string): string {
  if (binding === "GRPC") {
    const address = url.replace(/0\.0\.0\.0|\[::\]/, "localhost");
    const listed = endpointOf({ url: address, protocolBinding: binding, protocolVersion: "" }, home.protocol);
    return typeof listed === "string" ? url : `${home.protocol}//${home.hostname}:${portOf(listed)}`;
  }
  const agentUrl = agentUrlOf(home);
  const base = agentUrl.endsWith(".json") ? "" : agentUrl.slice(home.origin.length);
  const { pathname, search } = new URL(url.replace(/^(\w+:\/\/)?[^/?#]*\/?/, () => `${home.origin}/`));
  const hasBase = `${pathname}/`.startsWith(`${base}/`);
  return home.origin + (hasBase ? "" : base) + pathname + search;
}

function portOf({ port, protocol }: URL): string {
  return port || (protocol === "https:" ? "443" : "80");
}
