import type { AgentSkill } from "../card-types.js";
import { isObject } from "../proto-json.js";
import { quote } from "./fault.js";
import { compact, type Field, unlessEmpty } from "./field.js";
import { readRequirements } from "./read-security.js";

const SKILL_KEYS = new Set(
  "id name description tags examples inputModes outputModes security securityRequirements".split(" "),
);

/** Words that people write where a media type belongs. */
const MODES = new Map([
  ["text", "text/plain"],
  ["json", "application/json"],
  ["data", "application/json"],
  ["markdown", "text/markdown"],
  ["html", "text/html"],
  ["image", "image/*"],
  ["audio", "audio/*"],
  ["video", "video/*"],
  ["file", "*/*"],
]);

export function readModes(list: Field): string[] {
  const modes = list.items().flatMap((item) => {
    const mode = item.text()?.trim();
    if (!mode || mode.includes("/")) return mode || [];
    const mediaType = MODES.get(mode.toLowerCase());
    item.warn(`${quote(mode)} is not a media type${mediaType ? `, and is read as ${mediaType}` : ""}`);
    return mediaType ?? mode;
  });
  return [...new Set(modes)];
}

export function readSkills(list: Field): AgentSkill[] {
  const skills: AgentSkill[] = [];
  for (const item of list.required().items()) {
    const skill = skillOf(item, `skills[${skills.length}]`);
    if (skill) skills.push(skill);
    else item.warn("has neither an id nor a name, and is ignored");
  }
  return skills;
}

function skillOf(item: Field, path: string): AgentSkill | undefined {
  if (typeof item.value === "string" && item.value) {
    item.warn("should be an object");
    return { id: item.value, name: item.value, description: "", tags: [] };
  }
  if (!isObject(item.value)) return undefined;
  const name = item.get("name").required().text();
  const id = item.get("id").required().text() || name;
  if (!id) return undefined;
  item.becomes(path).warnOfUnknownKeys(SKILL_KEYS);
  return compact({
    id,
    name: name ?? id,
    description: item.get("description").required().text() ?? "",
    tags: item.get("tags").required().texts(),
    examples: unlessEmpty(item.get("examples").texts()),
    inputModes: unlessEmpty(readModes(item.get("inputModes"))),
    outputModes: unlessEmpty(readModes(item.get("outputModes"))),
    securityRequirements: readRequirements(item, path),
  });
}
