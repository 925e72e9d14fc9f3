import { JWKS_PATH } from "../identity/signing-keys.js";
import type { Store } from "../store/contract.js";
import type { Resource } from "./exchange.js";
import type { HostedAgent } from "./hosted-agent.js";
import { Pages } from "./pages/pages.js";

/** What is served beside the protocol, by path. */
export function siteResources(
  url: string,
  agents: readonly HostedAgent[],
  isClosing: () => boolean,
): Map<string, Resource> {
  const resources = new Map<string, Resource>();
  const add = (path: string, base: string, resource: Resource): void => {
    const { pathname } = new URL(path, base);
    if (!resources.has(pathname)) resources.set(pathname, resource);
  };
  const ready = readiness([...new Set(agents.map(({ hosting }) => hosting.store))], isClosing);
  // A load balancer asks the process itself, without the proxy's path prefix.
  for (const base of [url, new URL(url).origin]) {
    add("healthz", base, () => status(200, "alive"));
    add("readyz", base, ready);
  }
  for (const { hosting, engine, definition } of agents) {
    for (const base of [hosting.url, engine.runtime.authority.url]) {
      add(JWKS_PATH, base, async () => publicJson((await hosting.keys.get()).jwks));
    }
    const pages = definition.pages && new Pages(definition.pages, engine);
    for (const [at, page] of pages?.resources ?? []) add(at, url, page);
    for (const [at, document] of hosting.authenticator.documents) add(at, url, () => publicJson(document));
  }
  return resources;
}

/** Anyone may ask, so requests that arrive together share one query. */
function readiness(stores: readonly Store[], isClosing: () => boolean): Resource {
  let check: Promise<boolean> | undefined;
  return async () => {
    if (isClosing()) return status(503, "shutting down");
    check ??= Promise.allSettled(stores.map(({ entries }) => entries.get("health", "ping"))).then((results) => {
      check = undefined;
      return results.every((result) => result.status === "fulfilled");
    });
    return (await check) ? status(200, "ready") : status(503, "the store is unreachable");
  };
}

function status(code: number, text: string): Response {
  return Response.json({ status: text }, { status: code, headers: { "cache-control": "no-store" } });
}

function publicJson(document: object): Response {
  return Response.json(document, { headers: { "cache-control": "public, max-age=60" } });
}
