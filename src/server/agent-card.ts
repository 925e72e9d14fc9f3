import type { Skill } from "../engine/skill.js";
import type { Authenticator } from "../identity/contract.js";
import { AUTHORIZATION_EXTENSION } from "../protocol/authorization.js";
import { describeFaults, isSerious, lintCard } from "../protocol/card/index.js";
import type { AgentCard, AgentExtension, AgentInterface, AgentSkill, Binding } from "../protocol/card-types.js";
import { contractExtension } from "../protocol/completion-contract.js";
import { badConfiguration } from "../protocol/errors.js";
import { DEDUPLICATION_EXTENSION, RESUME_EXTENSION, SKILL_EXTENSION } from "../protocol/extensions.js";
import type { Agent } from "./define-agent.js";

const TEXT = ["text/plain"];

export interface CardFacts {
  url: string;
  grpcUrl?: string;
  authenticator: Authenticator;
  /** For sending a message and reading its task. */
  scopes: readonly string[];
  pushNotifications: boolean;
  /** Of the features that are switched on. */
  extensions: AgentExtension[];
}

export function inputModesOf(agent: Agent, skill: Skill): string[] {
  return skill.inputModes ?? agent.inputModes ?? (skill.data ? ["application/json", ...TEXT] : TEXT);
}

/** The card, with the skills that `shows` lets through. */
export function buildCard(agent: Agent, facts: CardFacts, shows: (skill: Skill) => boolean): AgentCard {
  const { authenticator, scopes } = facts;
  const skills = Object.entries(agent.skills).filter(([, skill]) => shows(skill));
  const requirements = authenticator.requirements(scopes);
  return {
    name: agent.name,
    description: agent.description,
    supportedInterfaces: interfacesOf(agent, facts),
    provider: agent.provider,
    version: agent.version ?? "1.0.0",
    documentationUrl: agent.documentationUrl,
    iconUrl: agent.iconUrl,
    capabilities: {
      streaming: true,
      pushNotifications: facts.pushNotifications,
      extendedAgentCard: agent.extendedCard !== undefined || Object.values(agent.skills).some((it) => it.extended),
      extensions: [...(agent.extensions ?? []), ...ownExtensions(agent, skills), ...facts.extensions],
    },
    securitySchemes: Object.keys(authenticator.schemes).length > 0 ? authenticator.schemes : undefined,
    securityRequirements: requirements.length > 0 ? requirements : undefined,
    defaultInputModes: agent.inputModes ?? TEXT,
    defaultOutputModes: agent.outputModes ?? TEXT,
    skills: skills.map(([id, skill]) => skillEntry(id, skill, agent, facts)),
  };
}

/** A card with a serious fault is never served. */
export function checkedCard(card: AgentCard, url: string): AgentCard {
  const plain: AgentCard = JSON.parse(JSON.stringify(card));
  const faults = lintCard(plain, { servedFrom: url }).filter(isSerious);
  if (faults.length > 0) throw badConfiguration(`The card of "${card.name}" is faulty. ${describeFaults(faults)}`);
  return plain;
}

function interfacesOf({ tenant, olderVersions = true }: Agent, { url, grpcUrl }: CardFacts): AgentInterface[] {
  const at = (protocolVersion: string, base: string, grpc?: string, field?: string): AgentInterface[] => {
    // REST paths are appended to their URL, and some clients do not remove its slash first.
    const urls: [Binding, string | undefined][] = [
      ["JSONRPC", base],
      ["HTTP+JSON", base.slice(0, -1)],
      ["GRPC", grpc],
    ];
    return urls.flatMap(([protocolBinding, url]) =>
      url ? { url, protocolBinding, protocolVersion, tenant: field } : [],
    );
  };
  // 0.3 has no tenant field, so its tenant goes into the path.
  const older = tenant ? at("0.3", `${url}${tenant}/`) : at("0.3", url, grpcUrl);
  return [...at("1.0", url, grpcUrl, tenant), ...(olderVersions ? older : [])];
}

function skillEntry(id: string, skill: Skill, agent: Agent, { authenticator, scopes }: CardFacts): AgentSkill {
  const demandsMore = skill.auth || skill.scopes?.length;
  return {
    id,
    name: skill.name ?? id,
    description: skill.description,
    tags: skill.tags ?? [id],
    examples: skill.examples,
    inputModes: skill.inputModes || skill.data ? inputModesOf(agent, skill) : undefined,
    outputModes: skill.outputModes,
    securityRequirements: demandsMore
      ? authenticator.requirements([...scopes, ...(skill.scopes ?? [])], skill.auth)
      : undefined,
  };
}

function* ownExtensions(agent: Agent, skills: [string, Skill][]): Generator<AgentExtension> {
  yield { uri: RESUME_EXTENSION, description: "A subscription resumes after Last-Event-ID" };
  yield { uri: AUTHORIZATION_EXTENSION, description: "Grants, and answers to a task that needs authorization" };
  if (agent.deduplicateMs !== false) {
    yield { uri: DEDUPLICATION_EXTENSION, description: "A message that is sent again gives the same task" };
  }
  if (skills.length > 1)
    yield { uri: SKILL_EXTENSION, description: "This key in a message's metadata names its skill" };
  const contracts = skills.flatMap(([id, { produces }]) => (produces ? [[id, produces] as const] : []));
  if (contracts.length > 0) yield contractExtension(Object.fromEntries(contracts));
}
