import type { PeerOptions } from "../engine/authority/peer-agent.js";
import type { Skill } from "../engine/skill.js";
import type { Agent } from "../server/define-agent.js";

export interface UpstreamOptions
  extends Omit<PeerOptions, "card" | "rebase" | "refresh" | "signal" | "dangerouslyAllowHttp"> {
  /** Plain HTTP is allowed. Whatever address the agent's card gives, calls go here. */
  url: string;
  /** How long it may take to give its first answer to a message. Two minutes by default. */
  startMs?: number;
  /** How often its card is read again. Every 30 seconds by default. */
  watchMs?: number;
  /** For an agent that refuses a context id that it did not make. */
  makesContextIds?: boolean;
}

type FromUpstream = "name" | "description" | "skills" | "route" | "extendedCard" | "standIn";

/** An agent's definition, with an upstream in place of skills. What it sets of the card replaces the upstream's. */
export interface GatewayOptions
  extends Omit<Agent, FromUpstream>,
    Partial<Pick<Agent, "name" | "description">>,
    Pick<Skill, "data" | "produces" | "grant" | "turnMs"> {
  /** The name that its tasks are stored under. */
  id: string;
  upstream: UpstreamOptions;
  /** Shows the upstream's extended card, as the gateway's own credential gets it, to every authenticated caller. */
  extendedCard?: boolean;
  /** Downloads the files that messages name by URL, and gives the upstream their bytes. */
  inlineFiles?: boolean;
}
