import type { Spotlight } from "../content/spotlight.js";
import { cardDigest } from "../delegation/capability.js";
import type { AgentSkill } from "../protocol/card-types.js";
import { A2AError, badConfiguration } from "../protocol/errors.js";
import type { Content } from "../protocol/parts.js";
import type { SkillVeto } from "./card-watch.js";
import { openPeer } from "./connect.js";
import { agentUrlOf, operatorUrl } from "./discovery/origins.js";
import type { ConnectOptions, SendOptions } from "./options.js";
import type { Peer } from "./peer.js";
import type { Run } from "./run.js";
import { type CapabilityOptions, Clearance } from "./sensitive-skills.js";

export interface SkillReference {
  id: string;
  agentUrl: string;
}

/** Every word of it is the operator's, so it may go into a prompt as it is. */
export interface ListedSkill extends SkillReference {
  description: string;
}

export interface DirectorySkill extends Pick<SendOptions, "expect" | "timeoutMs"> {
  /** In your own words, for the planner. */
  description: string;
}

export interface DirectoryPeer extends ConnectOptions {
  url: string;
  /** The skills that may be used, by id. A string is a description. Whatever else the card offers is left out. */
  skills: Readonly<Record<string, string | DirectorySkill>>;
}

export interface DirectoryOptions extends ConnectOptions {
  capabilities?: CapabilityOptions;
}

interface Route {
  listed: ListedSkill;
  peer: Peer;
  offered: AgentSkill;
  options: SendOptions;
  /** For a sensitive skill. */
  clearance: Clearance | undefined;
}

export interface UnavailableSkill extends SkillReference {
  /** For the operator. Its message may quote the peer. */
  error: A2AError;
}

/** The skills that a planner may use. A planner's choice is only ever a key into it, never a URL to call. */
export class Directory {
  readonly #routes: readonly Route[];
  readonly #peers: readonly Peer[];

  constructor(
    routes: readonly Route[],
    peers: readonly Peer[],
    /** Skills whose peer was refused or not reached, or whose card does not offer them as approved. */
    readonly unavailable: readonly UnavailableSkill[],
  ) {
    this.#routes = routes;
    this.#peers = peers;
  }

  get skills(): ListedSkill[] {
    return this.#routes.map(({ listed }) => ({ ...listed }));
  }

  send(skill: SkillReference, content: Content, options?: Omit<SendOptions, "skill">): Run {
    const route = this.routeTo(skill);
    const refusal = route.clearance?.decide();
    if (refusal) throw refusal;
    return route.peer.send(content, { ...route.options, ...options, skill: route.listed.id });
  }

  /** What the card says of the agent and the skill. There is no way to get it unmarked. */
  cardText(skill: SkillReference, light: Spotlight): string {
    const { peer, offered } = this.routeTo(skill);
    const { name, description } = peer.card;
    return light.mark([name, description, offered.name, offered.description, ...(offered.examples ?? [])].join("\n"));
  }

  async close(): Promise<void> {
    await Promise.all(this.#peers.map((peer) => peer.close()));
  }

  private routeTo({ id, agentUrl }: SkillReference): Route {
    const route = this.#routes.find(({ listed }) => listed.id === id && listed.agentUrl === agentUrl);
    if (route) return route;
    throw new A2AError("UNTRUSTED_PEER", "That skill is not in the directory. Use an id and agentUrl from its skills");
  }
}

/** Connects to each peer, with `shared` under its own options. One peer's failure costs only its own skills. */
export async function openDirectory(
  peers: readonly DirectoryPeer[],
  { capabilities, ...shared }: DirectoryOptions = {},
): Promise<Directory> {
  const entries = peers.map(({ url, skills, ...own }) => {
    const options = { ...shared, ...own };
    return {
      url,
      skills,
      options,
      agentUrl: agentUrlOf(operatorUrl(url, "A peer's url", options.dangerouslyAllowHttp)),
    };
  });
  if (new Set(entries.map(({ agentUrl }) => agentUrl)).size < entries.length) {
    throw badConfiguration("Two peers of the directory have the same url. List an agent once, with all of its skills");
  }
  const routes: Route[] = [];
  const connections = await Promise.all(
    entries.map(async (entry) => {
      const peer = await openPeer(entry.url, entry.options, vetoOf(routes, entry.agentUrl)).catch(peerFailure);
      return { ...entry, peer };
    }),
  );

  const unavailable: UnavailableSkill[] = [];
  for (const { agentUrl, skills, peer } of connections) {
    for (const [id, skill] of Object.entries(skills)) {
      const { description, ...options } = typeof skill === "string" ? { description: skill } : skill;
      if (peer instanceof A2AError) {
        unavailable.push({ id, agentUrl, error: peer });
        continue;
      }
      const offered = peer.card.skills.find((candidate) => candidate.id === id);
      const clearance = offered && (await Clearance.of(agentUrl, peer.card, offered, capabilities));
      const refusal = clearance?.holds === false ? clearance.decide() : undefined;
      if (offered && !refusal)
        routes.push({ listed: { id, agentUrl, description }, peer, offered, options, clearance });
      else unavailable.push({ id, agentUrl, error: refusal ?? notOffered(id, agentUrl) });
    }
  }
  const connected = connections.flatMap(({ peer }) => (peer instanceof A2AError ? [] : peer));
  return new Directory(routes, connected, unavailable);
}

/** A capability token is for one card, so a later card ends the clearance. */
function vetoOf(routes: readonly Route[], agentUrl: string): SkillVeto {
  return (id, card) => {
    const route = routes.find(({ listed }) => listed.id === id && listed.agentUrl === agentUrl);
    if (!route?.clearance || card === route.peer.card || cardDigest(card) === cardDigest(route.peer.card))
      return undefined;
    return route.clearance.decide(false);
  };
}

/** The operator's own mistakes are not the peer's failure. */
function peerFailure(error: unknown): A2AError {
  // A card that asks for a package which is not installed is that peer's matter.
  const needsPackage = ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code === "ERR_MODULE_NOT_FOUND";
  if (error instanceof A2AError && (needsPackage || error.code !== "INVALID_CONFIGURATION")) return error;
  throw error;
}

function notOffered(id: string, agentUrl: string): A2AError {
  const message = `The card of ${agentUrl} has no skill ${JSON.stringify(id)}, or it is new since the card was pinned`;
  return new A2AError("UNTRUSTED_PEER", message);
}
