import type { JWK } from "jose";
import type { SignatureVerdict } from "../../identity/card-signature.js";
import type { CardFault } from "../../protocol/card/index.js";
import type { AgentCard } from "../../protocol/card-types.js";
import { A2AError } from "../../protocol/errors.js";
import { type AlertOptions, listPaths, raiseCardAlerts, reviewAdvice } from "./card-alerts.js";
import { newSkills, refusesAgent } from "./drift.js";
import { type Endpoint, type EndpointOptions, usableEndpoints } from "./endpoints.js";
import { assertSignature, coverageProblem, type InspectOptions, inspect } from "./inspect.js";

export type { Endpoint };

export interface DiscoverOptions extends InspectOptions, EndpointOptions, AlertOptions {}

export interface Discovery {
  /** The agent as the operator named it, with no last slash. */
  agentUrl: string;
  /** Normalised, without unapproved skills. Its prose is the peer's: keep it from a model unless it is spotlighted. */
  card: AgentCard;
  faults: CardFault[];
  /** The only places that may be called, best first. */
  endpoints: [Endpoint, ...Endpoint[]];
  /** Never "invalid": a bad signature is an error. */
  signature: SignatureVerdict;
  /** The public keys that speak for this agent. Empty unless the card's signature was verified. */
  keys: JWK[];
  /** The ids of skills that have appeared since the agent was pinned. Nothing may be routed to them. */
  unapprovedSkills: string[];
}

/** Finds an agent's card and checks it. Throws INVALID_CARD, UNTRUSTED_PEER, or an error of the connection. */
export async function discover(url: string | URL, options: DiscoverOptions = {}): Promise<Discovery> {
  const inspection = await inspect(url, options);
  const { agentUrl, home, reading, signature, keys, pinned, changes } = inspection;
  raiseCardAlerts(inspection, options);
  assertSignature(inspection);
  const refusing = changes.filter(refusesAgent);
  const problem =
    refusing.length > 0
      ? `differs from its pin in ${listPaths(refusing)}. ${reviewAdvice(agentUrl)}`
      : coverageProblem(inspection);
  if (problem) throw new A2AError("UNTRUSTED_PEER", `The card of ${agentUrl} ${problem}`);

  const unapproved = new Set(pinned && newSkills(pinned.card, reading.card));
  return {
    agentUrl,
    card: { ...reading.card, skills: reading.card.skills.filter((skill) => !unapproved.has(skill)) },
    faults: reading.faults,
    endpoints: usableEndpoints(reading, home, options),
    signature,
    keys,
    unapprovedSkills: [...unapproved].map(({ id }) => id),
  };
}
