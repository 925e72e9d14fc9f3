import { findSecrets } from "../protocol/card/secrets.js";
import type { AgentCard, AgentExtension, AgentSkill } from "../protocol/card-types.js";
import { CONTRACT_EXTENSION, contractExtension } from "../protocol/completion-contract.js";
import { SKILL_EXTENSION } from "../protocol/extensions.js";
import { INTEGRITY_EXTENSION } from "../protocol/integrity.js";
import type { Mask } from "./mask.js";
import type { GatewayOptions } from "./options.js";

/** Legate's extensions hold between two neighbours, except these, which are about the agent that does the work. */
export function passesThrough(uri: string): boolean {
  return !uri.startsWith("urn:a2a-legate:") || uri === SKILL_EXTENSION || uri === CONTRACT_EXTENSION;
}

/** Until the upstream has been seen. It promises no receipts, since those name the agent. */
export function placeholderCard(own: AgentCard): AgentCard {
  const extensions = own.capabilities.extensions?.filter(({ uri }) => uri !== INTEGRITY_EXTENSION);
  return { ...own, capabilities: { ...own.capabilities, extensions }, skills: [] };
}

/** What the agent does comes from the upstream's card. Where it is, and how to get in, come from the gateway's own. */
export function publicCard(own: AgentCard, theirs: AgentCard, options: GatewayOptions, mask: Mask): AgentCard {
  const { inputModes, outputModes, produces } = options;
  const providerUrl = mask.whole(theirs.provider?.url);
  const skills = theirs.skills.map(
    ({ securityRequirements: _, ...skill }): AgentSkill => ({
      ...mask.json(skill),
      ...(inputModes && { inputModes: undefined }),
    }),
  );
  const extensions = [
    ...(produces ? [contractExtension(Object.fromEntries(skills.map(({ id }) => [id, produces])))] : []),
    ...(own.capabilities.extensions ?? []),
    ...(theirs.capabilities.extensions ?? []).flatMap((extension) => shownExtension(extension, mask)),
  ];
  const uris = extensions.map(({ uri }) => uri);
  const card: AgentCard = {
    ...own,
    name: options.name ?? (mask.text(theirs.name) || own.name),
    description: options.description ?? mask.text(theirs.description),
    version: options.version ?? (theirs.version || own.version),
    provider: own.provider ?? (providerUrl ? mask.json(theirs.provider) : undefined),
    documentationUrl: own.documentationUrl ?? mask.whole(theirs.documentationUrl),
    iconUrl: own.iconUrl ?? mask.whole(theirs.iconUrl),
    capabilities: { ...own.capabilities, extensions: extensions.filter(({ uri }, at) => uris.indexOf(uri) === at) },
    defaultInputModes: inputModes ?? mask.json(theirs.defaultInputModes),
    defaultOutputModes: outputModes ?? mask.json(theirs.defaultOutputModes),
    skills,
  };
  return JSON.parse(JSON.stringify(card));
}

function shownExtension(extension: AgentExtension, mask: Mask): AgentExtension[] {
  if (!passesThrough(extension.uri) || !mask.whole(extension.uri)) return [];
  const shown = mask.json(extension);
  return [findSecrets(shown).length > 0 ? { ...shown, params: undefined } : shown];
}
