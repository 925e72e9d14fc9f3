import type { AgentCard } from "../../protocol/card-types.js";
import type { Dialect, Route } from "../../protocol/dialects/dialect.js";
import { DIALECTS } from "../../protocol/dialects/index.js";
import type { Endpoint, Resource, Site } from "../exchange.js";

interface Located {
  /** The public URL that was called, without its query. */
  url: string;
}

export interface JsonRpcTarget extends Located {
  kind: "json-rpc";
  endpoint: Endpoint;
  tenant: string;
}

export interface RestTarget extends Located {
  kind: "rest";
  endpoint: Endpoint;
  tenant: string;
  dialect: Dialect;
  route: Route;
  /** The path's fields, still percent-encoded. */
  fields: Record<string, string> | undefined;
}

export interface CardTarget extends Located {
  kind: "card";
  card: AgentCard;
  olderName: boolean;
}

export interface ResourceTarget extends Located {
  kind: "resource";
  resource: Resource;
}

export type Target = JsonRpcTarget | RestTarget | CardTarget | ResourceTarget;

const CARD = "/.well-known/agent-card.json";
const OLDER_CARD = "/.well-known/agent.json";

const REST_ROUTES = DIALECTS["HTTP+JSON"].flatMap((dialect) =>
  dialect.routes.map((route) => {
    // An id may hold a colon, but does not end in the verb of another route.
    const field = "(?<$1>[^/]+)(?<!:cancel|:subscribe|:authorize)";
    return { dialect, route, pattern: new RegExp(`^${route.path.replace(/\{(\w+)\}/g, field)}/?$`) };
  }),
);

/** An endpoint, or one of its tenants. `path` has no slash at its end. */
interface Mount {
  path: string;
  origin: string;
  endpoint: Endpoint;
  tenant: string;
  card: AgentCard | undefined;
}

/** Finds what a request is for. Only the path is used: the Host header decides nothing. */
export class Router {
  readonly #site: Site;
  readonly #mounts = new Map<string, Mount>();
  readonly #prefixes: readonly string[];
  readonly #origin: string;
  readonly #deepest: number;

  /** `prefixes` are what a proxy may have taken off the path. By default, any start that all endpoints share. */
  constructor(site: Site, prefixes?: readonly string[]) {
    this.#site = site;
    for (const endpoint of site.endpoints) {
      const { origin, pathname } = endpoint.url;
      for (const tenant of new Set(["", ...endpoint.cards.keys()])) {
        const path = tenant ? pathname + encodeURIComponent(tenant) : pathname.slice(0, -1);
        const card =
          endpoint.cards.get(tenant) ?? (endpoint.cards.size === 1 ? [...endpoint.cards.values()][0] : undefined);
        this.#mounts.set(path, { path, origin, endpoint, tenant, card });
      }
    }
    this.#origin = site.endpoints[0]?.url.origin ?? "";
    this.#deepest = [...this.#mounts.keys()].reduce((longest, path) => Math.max(longest, path.length), 0);
    this.#prefixes = prefixes ?? sharedPrefixes(site.endpoints.map(({ url }) => url.pathname));
  }

  find(method: string, path: string): Target | undefined {
    for (const prefix of this.#prefixes) {
      const target = this.#findPublic(method, prefix + path);
      if (target) return target;
    }
    const [only, other] = this.#site.endpoints;
    const atRoot = only && !other && (path === CARD || path === OLDER_CARD);
    return atRoot ? this.#findPublic(method, only.url.pathname + path.slice(1)) : undefined;
  }

  /** The card of the agent whose base URL this is. */
  findHome(method: string, path: string): CardTarget | undefined {
    const target = this.find(method, path.replace(/\/?$/, CARD));
    return target?.kind === "card" ? target : undefined;
  }

  #findPublic(method: string, path: string): Target | undefined {
    const resource = this.#site.resources.get(path);
    if (resource) return { kind: "resource", url: this.#origin + path, resource };
    // The longest mount first, so that an agent beneath another is found.
    let end = path.length > this.#deepest ? path.lastIndexOf("/", this.#deepest) : path.length;
    for (; end >= 0; end = end === 0 ? -1 : path.lastIndexOf("/", end - 1)) {
      const mount = this.#mounts.get(path.slice(0, end));
      const target = mount && findBeneath(mount, method, path.slice(end));
      if (target) return target;
    }
    return undefined;
  }
}

function findBeneath(
  { path, origin, endpoint, tenant, card }: Mount,
  method: string,
  given: string,
): Target | undefined {
  const url = origin + path + given;
  // Clients join the card's URL, which ends in a slash, to a path that starts with one.
  const rest = given.startsWith("//") ? given.slice(1) : given;
  if (rest === "/" || rest === "") return method === "POST" ? { kind: "json-rpc", url, endpoint, tenant } : undefined;
  if (rest === CARD || rest === OLDER_CARD) {
    const reads = method === "GET" || method === "HEAD";
    return card && reads ? { kind: "card", url, card, olderName: rest === OLDER_CARD } : undefined;
  }
  for (const { dialect, route, pattern } of REST_ROUTES) {
    const match = route.method === method && pattern.exec(rest);
    if (match) return { kind: "rest", url, endpoint, tenant, dialect, route, fields: match.groups };
  }
  return undefined;
}

/** For `/a/b/` and `/a/c/`: the empty prefix and `/a`. */
function sharedPrefixes(paths: readonly string[]): string[] {
  const [first = "/"] = paths;
  const starts = [...first.matchAll(/\//g)].map(({ index }) => first.slice(0, index));
  return starts.filter((start) => paths.every((path) => path.startsWith(`${start}/`)));
}
