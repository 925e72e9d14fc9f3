import type { AgentCard, SecurityRequirement, SecurityScheme } from "../card-types.js";
import { isObject } from "../proto-json.js";
import { childPath } from "./fault.js";
import { type Field, unlessEmpty } from "./field.js";
import { readScheme } from "./read-schemes.js";

/** Takes the place of a requirement that cannot be read. No scheme has this name, so nothing satisfies it. */
export const UNREADABLE_SCHEME = "(unreadable)";

type Schemes = Map<string, SecurityScheme>;

export function readSecurity(card: Field): Pick<AgentCard, "securitySchemes" | "securityRequirements"> {
  const schemes: Schemes = new Map();
  const declared = card.get("securitySchemes");
  let allRead = !declared.isSet || isObject(declared.value) || isEmptyList(declared.value);
  for (const [name, field] of declared.entries()) {
    const scheme =
      name === UNREADABLE_SCHEME ? undefined : readScheme(field.becomes(childPath("securitySchemes", name)));
    if (scheme) schemes.set(name, scheme);
    else field.warn("is not a security scheme that A2A defines");
    allRead &&= scheme !== undefined;
  }
  const requirements =
    readRequirements(card, "") ??
    previewRequirements(card.get("authentication", "auth"), schemes) ??
    (allRead || schemes.size > 0 ? undefined : [unreadable(declared.becomes("securityRequirements[0]"))]);
  return { securitySchemes: unlessEmpty(Object.fromEntries(schemes)), securityRequirements: requirements };
}

/** The requirements of a card or a skill. `owner` is its path in the normalised card. */
export function readRequirements(holder: Field, owner: string): SecurityRequirement[] | undefined {
  // A card for two dialects may fill one list and leave the other empty.
  for (const list of [holder.get("securityRequirements"), holder.get("security")]) {
    const path = childPath(owner, "securityRequirements");
    const items = list.items().map((item, index) => requirementOf(item.becomes(childPath(path, index))));
    if (items.length > 0) return items;
    if (Array.isArray(list.value) && list.value.length > 0) return [unreadable(list.becomes(childPath(path, 0)))];
  }
  return undefined;
}

function requirementOf(item: Field): SecurityRequirement {
  if (typeof item.value === "string") {
    item.warn("should be an object that maps scheme names to scopes");
    return requiring(item.value);
  }
  if (!isObject(item.value)) return unreadable(item);
  const wrapped = item.get("schemes");
  const isWrapped = isObject(wrapped.value);
  const members = isWrapped
    ? [...wrapped.entries(), ...item.entries().filter(([key]) => key !== "schemes")]
    : item.entries();
  const schemes: [string, { list: string[] }][] = [];
  for (const [name, scopes] of members) {
    const list = scopesOf(scopes.value);
    if (!list) return unreadable(scopes);
    schemes.push([name, { list }]);
  }
  return { schemes: Object.fromEntries(schemes) };
}

function scopesOf(value: unknown): string[] | undefined {
  const isWrapped = isObject(value) && Object.keys(value).every((key) => key === "list");
  const list = (isWrapped ? value.list : value) ?? [];
  return Array.isArray(list) && list.every((scope) => typeof scope === "string") ? list : undefined;
}

/** The preview's `authentication`: scheme names, each an alternative, and their settings as JSON in `credentials`. */
function previewRequirements(authentication: Field, schemes: Schemes): SecurityRequirement[] | undefined {
  const { value } = authentication;
  if (!authentication.isSet || (isObject(value) && Object.values(value).every((field) => field === null)))
    return undefined;
  const names = isObject(value) ? authentication.get("schemes", "type") : authentication;
  const allNull = Array.isArray(names.value) && names.value.length > 0 && names.items().length === 0;
  if (!names.isSet || allNull) return [unreadable(authentication.becomes("securityRequirements[0]"))];
  const settings = settingsOf(authentication);
  const requirements = (Array.isArray(names.value) ? names.items() : [names]).map((item, index) => {
    item.becomes(`securityRequirements[${index}]`);
    const name = typeof item.value === "string" ? item.value : item.get("type", "scheme").text();
    if (!name) return unreadable(item);
    if (/^(public|none|anonymous|no_?auth)$/i.test(name)) return { schemes: {} };
    const scheme = schemes.get(name) ?? readScheme(isObject(item.value) ? item : settings, name);
    if (scheme) schemes.set(name, scheme);
    return requiring(name);
  });
  return requirements.some((requirement) => unlessEmpty(requirement.schemes)) ? requirements : undefined;
}

function settingsOf(authentication: Field): Field {
  const credentials = authentication.get("credentials");
  if (isObject(credentials.value)) return credentials;
  try {
    return credentials.holding(JSON.parse(String(credentials.value)));
  } catch {
    return authentication;
  }
}

function requiring(scheme: string): SecurityRequirement {
  return { schemes: { [scheme]: { list: [] } } };
}

function unreadable(field: Field): SecurityRequirement {
  field.warn("cannot be read as security, and is taken to demand a credential");
  return requiring(UNREADABLE_SCHEME);
}

function isEmptyList(value: unknown): boolean {
  return Array.isArray(value) && value.length === 0;
}
