import { Channels } from "../content/channels.js";
import type { Skill } from "../engine/skill.js";
import { A2AError, invalidParams } from "../protocol/errors.js";
import { SKILL_EXTENSION } from "../protocol/extensions.js";
import { acceptsMediaType, mediaTypeOf } from "../protocol/parts.js";
import type { Part, SendMessageRequest } from "../protocol/types.js";
import type { Admitted } from "./admitted.js";
import { inputModesOf } from "./agent-card.js";
import type { Agent } from "./define-agent.js";

/** The skill of a new task: the one that the message names, else the author's choice, else the only public one. */
export async function chooseSkill(
  { agent, caller }: Admitted,
  { message, metadata }: SendMessageRequest,
): Promise<string> {
  const { definition, card } = agent;
  if (definition.standIn) return Object.keys(definition.skills)[0] as string;
  const named = message.metadata?.[SKILL_EXTENSION] ?? metadata?.[SKILL_EXTENSION];
  if (named === undefined) {
    const routed =
      definition.route &&
      (await definition.route({ input: new Channels(message.parts, agent.engine.runtime.channels), message, caller }));
    if (routed && !Object.hasOwn(definition.skills, routed))
      throw new Error(`route() chose the unknown skill "${routed}"`);
    const chosen = routed || (card.skills.length === 1 && card.skills[0]?.id);
    if (chosen) return chosen;
  } else if (typeof named === "string" && Object.hasOwn(definition.skills, named)) {
    return named;
  }
  const description = `must name one of the skills: ${card.skills.map(({ id }) => id).join(", ")}`;
  throw invalidParams({ field: `message.metadata["${SKILL_EXTENSION}"]`, description });
}

export function checkInputModes(agent: Agent, skill: Skill, parts: readonly Part[]): void {
  const modes = inputModesOf(agent, skill);
  const at = parts.findIndex((part) => !accepts(modes, part));
  if (at === -1) return;
  const mediaType = mediaTypeOf(parts[at] as Part).slice(0, 255);
  const message = `message.parts[${at}] is ${mediaType}, and this skill takes only ${modes.join(", ")}`;
  throw new A2AError("CONTENT_TYPE_NOT_SUPPORTED", message, { metadata: { mediaType, supported: modes.join(",") } });
}

/** Most senders leave the type out, so plain text fits any text type, and plain data any JSON type. */
function accepts(modes: readonly string[], part: Part): boolean {
  const mediaType = mediaTypeOf(part);
  if (acceptsMediaType(modes, mediaType)) return true;
  if ("text" in part) return mediaType === "text/plain" && modes.some((mode) => mode.startsWith("text/"));
  return "data" in part && mediaType === "application/json" && modes.some((mode) => mode.endsWith("+json"));
}
