import { describeUrl } from "../../net/http.js";
import { dialectVersionOf, endpointOf, isStandardBinding } from "../../protocol/card/endpoint.js";
import { quote } from "../../protocol/card/fault.js";
import type { CardReading } from "../../protocol/card/index.js";
import type { AgentInterface, Binding } from "../../protocol/card-types.js";
import type { Version } from "../../protocol/dialects/dialect.js";
import { A2AError } from "../../protocol/errors.js";
import type { FetchOptions } from "./fetch-json.js";
import { HTTP_OPTION, isExposed, isSameHost, isSameOrigin, operatorUrl } from "./origins.js";
import { tenantsOf } from "./tenants.js";

/** An interface that may be called, and may be sent the credential. */
export interface Endpoint {
  /** Absolute, with `http:` or `https:`, for gRPC too. */
  url: string;
  binding: Binding;
  version: Version;
  /** Neither the card nor the operator gave the version, so a peer that does not know a method may speak another. */
  versionGuessed: boolean;
  tenant?: string;
}

export interface EndpointOptions extends Pick<FetchOptions, "rebase"> {
  /** Origins besides the agent's own at which its card may place an interface. */
  allowOrigins?: readonly string[] | undefined;
  /** Allows plain HTTP beyond loopback, where anyone on the network can change the card and read the credential. */
  dangerouslyAllowHttp?: boolean | undefined;
  /** Speak this version, whatever the card says. */
  version?: Version | undefined;
  binding?: Binding | undefined;
  tenant?: string | undefined;
}

type Endpoints = [Endpoint, ...Endpoint[]];

/** In the card's order of preference (specification 8.3.2). With none left, throws the reason that is most use. */
export function usableEndpoints({ card, versionGuessed }: CardReading, home: URL, options: EndpointOptions): Endpoints {
  const allowed = (options.allowOrigins ?? []).map((origin) => operatorUrl(origin, "Each of allowOrigins", true));
  // A tenant's own card has URLs that lead to it in any version.
  const needsTenantField = options.tenant && !tenantsOf(card).includes(options.tenant);
  const declared: Endpoint[] = [];
  const overridden: Endpoint[] = [];
  const refusals: A2AError[] = [];
  for (const entry of card.supportedInterfaces) {
    const url = options.rebase?.(entry.url, entry.protocolBinding) ?? entry.url;
    const endpoint = judge({ ...entry, url }, home, allowed, options);
    if (endpoint instanceof A2AError) refusals.push(endpoint);
    else if (needsTenantField && endpoint.version !== "1.0") {
      refusals.push(new A2AError("INVALID_CARD", `a request in A2A ${endpoint.version} cannot name a tenant`));
    } else {
      const list = endpoint.version === dialectVersionOf(entry.protocolVersion) ? declared : overridden;
      list.push({ ...endpoint, versionGuessed: versionGuessed && !options.version });
    }
  }
  const [first, ...rest] = declared.length > 0 ? declared : overridden;
  if (first) return [first, ...rest];
  const reasons = [...new Set(refusals.map(({ message }) => message))].slice(0, 5).join("; ") || "it lists none";
  throw (
    refusals.find(({ code }) => code === "UNTRUSTED_PEER") ??
    new A2AError("INVALID_CARD", `The card of ${describeUrl(home)} has no interface that can be used: ${reasons}`)
  );
}

function judge(entry: AgentInterface, home: URL, allowed: URL[], options: EndpointOptions): Endpoint | A2AError {
  const unusable = (reason: string): A2AError => new A2AError("INVALID_CARD", reason);
  const { protocolBinding: binding, tenant } = entry;
  if (!isStandardBinding(binding)) return unusable(`the binding ${quote(binding)} is not supported`);
  if (options.binding && binding !== options.binding) return unusable(`${binding} is not ${options.binding}`);
  const version = options.version ?? dialectVersionOf(entry.protocolVersion);
  if (!version)
    return unusable(`A2A ${quote(entry.protocolVersion)} is not supported; the version option overrides it`);
  if (version === "0.1" && binding !== "JSONRPC") return unusable(`A2A 0.1 has no ${binding} binding`);
  const url = endpointOf(entry, home.protocol);
  if (typeof url === "string") return unusable(`the ${binding} URL is no endpoint, as ${url}`);
  if (url.username || url.password) return unusable(`the ${binding} URL holds a user name or password`);
  const untrusted = (reason: string): A2AError =>
    new A2AError("UNTRUSTED_PEER", `The card of ${describeUrl(home)} sends calls to ${url.origin}, ${reason}`);
  const isHome = binding === "GRPC" ? isSameHost(url, home) : isSameOrigin(url, home);
  if (!isHome && !allowed.some((origin) => isSameOrigin(url, origin))) {
    return untrusted("another origin. If you trust it with your credential, add it to allowOrigins (--allow-origin)");
  }
  if (isExposed(url) && !options.dangerouslyAllowHttp) {
    return untrusted(`which is not encrypted. The card should name HTTPS; to go on anyway, set ${HTTP_OPTION}`);
  }
  // `localhost` may resolve to another address than the one that the operator named and the card came from.
  if (isHome) url.hostname = home.hostname;
  return { url: url.href, binding, version, versionGuessed: false, ...(tenant && { tenant }) };
}
