import type { JWK } from "jose";
import { type CardFault, readCard } from "../../protocol/card/index.js";
import type { AgentCard } from "../../protocol/card-types.js";
import { type Endpoint, type EndpointOptions, usableEndpoints } from "./endpoints.js";
import { type LocateOptions, locateCard } from "./locate-card.js";
import { agentUrlOf, operatorUrl } from "./origins.js";

export type { Endpoint };

export interface DiscoverOptions extends LocateOptions, EndpointOptions {
  /** The card's parsed JSON, in place of fetching it. It gets the same checks. */
  card?: unknown;
}

export interface Discovery {
  /** The agent as the operator named it, with no last slash. */
  agentUrl: string;
  /** Normalised. Its prose is the peer's: keep it from a model unless it is spotlighted. */
  card: AgentCard;
  faults: CardFault[];
  /** The only places that may be called, best first. */
  endpoints: [Endpoint, ...Endpoint[]];
  /** The public keys that speak for this agent. Empty unless the card's signature was verified. */
  keys: JWK[];
}

/** Finds an agent's card and checks it. Throws INVALID_CARD, UNTRUSTED_PEER, or an error of the connection. */
export async function discover(url: string | URL, options: DiscoverOptions = {}): Promise<Discovery> {
  const home = operatorUrl(url, "The agent's URL", options.dangerouslyAllowHttp);
  const located = options.card === undefined ? await locateCard(home, options) : { json: options.card, url: home };
  const reading = readCard(located.json, { servedFrom: located.url });
  const { card, faults } = reading;
  return { agentUrl: agentUrlOf(home), card, faults, endpoints: usableEndpoints(reading, home, options), keys: [] };
}
