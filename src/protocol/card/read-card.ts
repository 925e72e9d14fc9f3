import type { AgentCapabilities, AgentCard, AgentCardSignature, AgentExtension } from "../card-types.js";
import { A2AError } from "../errors.js";
import { isObject } from "../proto-json.js";
import type { CardFault } from "./fault.js";
import { compact, Field, type Notes, unlessEmpty } from "./field.js";
import { type LintOptions, lintStructure } from "./lint-card.js";
import { readInterfaces } from "./read-interfaces.js";
import { readSecurity } from "./read-security.js";
import { readModes, readSkills } from "./read-skills.js";
import { findSecrets } from "./secrets.js";

export interface CardReading {
  /** In the shape of 1.0, whatever shape it was published in. */
  card: AgentCard;
  /** Errors first. Paths are those of the card as published. */
  faults: CardFault[];
  /** The card does not say which protocol version it speaks, or contradicts itself, so its shape decided. */
  versionGuessed: boolean;
}

const CARD_KEYS = new Set([
  ..."name description version provider documentationUrl iconUrl capabilities skills signatures".split(" "),
  ..."defaultInputModes defaultOutputModes supportedInterfaces securitySchemes securityRequirements".split(" "),
  ..."url protocolVersion preferredTransport additionalInterfaces supportsAuthenticatedExtendedCard".split(" "),
  ..."security authentication auth interfaces protocolVersions".split(" "),
]);

/** Every check costs time for each value, and a megabyte can hold half a million. A skill takes about ten. */
const MAX_VALUES = 20_000;

/** Normalises the parsed JSON of a card of any version. Throws INVALID_CARD for what is no A2A card at all. */
export function readCard(json: unknown, options: LintOptions = {}): CardReading {
  const notes: Notes = { faults: [], sources: new Map() };
  const root = new Field(json, "", notes);
  assertCardShape(root);
  assertFewValues(json);
  root.warnOfUnknownKeys(CARD_KEYS);
  const servedFrom = options.servedFrom === undefined ? undefined : new URL(options.servedFrom);
  const { interfaces, versionGuessed } = readInterfaces(root, servedFrom);
  const card: AgentCard = compact({
    name: root.get("name").required().text() ?? "",
    description: root.get("description").required().text() ?? "",
    supportedInterfaces: interfaces,
    provider: providerOf(root.get("provider")),
    version: root.get("version").required().text() ?? "",
    documentationUrl: root.get("documentationUrl").text() || undefined,
    capabilities: capabilitiesOf(root),
    ...readSecurity(root),
    defaultInputModes: readModes(root.get("defaultInputModes").required()),
    defaultOutputModes: readModes(root.get("defaultOutputModes").required()),
    skills: readSkills(root.get("skills")),
    signatures: unlessEmpty(root.get("signatures").items().flatMap(signatureOf)),
    iconUrl: root.get("iconUrl").text() || undefined,
  });
  const linted = lintStructure(card, options).map((fault) => ({ ...fault, path: sourceOf(fault.path, notes) }));
  const faults = [...findSecrets(json), ...linted, ...notes.faults];
  return { card, faults: faults.sort((a, b) => a.severity.localeCompare(b.severity)), versionGuessed };
}

function assertCardShape(root: Field): void {
  const refusal = (reason: string): A2AError =>
    new A2AError("INVALID_CARD", `This is not an A2A agent card: ${reason}`);
  if (!isObject(root.value)) throw refusal("it is not a JSON object");
  if (root.get("skills").isSet) return;
  if (Array.isArray(root.get("capabilities").value)) {
    throw refusal("it has no skills, and its capabilities are a list where A2A has an object");
  }
  if (!root.get("supportedInterfaces", "url").isSet) throw refusal("it has no skills, supportedInterfaces or url");
}

function assertFewValues(json: unknown): void {
  const values = [json];
  for (const value of values) {
    if (typeof value !== "object" || value === null) continue;
    const inner = Array.isArray(value) ? value : Object.values(value);
    if (values.length + inner.length > MAX_VALUES) {
      throw new A2AError("INVALID_CARD", `The card holds more than the limit of ${MAX_VALUES} JSON values`);
    }
    values.push(...inner);
  }
}

/** Finds the longest start of `path` whose source is known. */
function sourceOf(path: string, { sources }: Notes): string {
  for (let end = path.length; end > 0; end--) {
    const source = /^[.[]?$/.test(path.charAt(end)) ? sources.get(path.slice(0, end)) : undefined;
    if (source !== undefined) return source + path.slice(end);
  }
  return path;
}

function providerOf(provider: Field): AgentCard["provider"] {
  if (!provider.isSet) return undefined;
  const organization = typeof provider.value === "string" ? provider : provider.get("organization", "name");
  return { url: provider.get("url").required().text() ?? "", organization: organization.required().text() ?? "" };
}

function capabilitiesOf(root: Field): AgentCapabilities {
  const field = root.get("capabilities").required();
  if (field.isSet && !isObject(field.value)) field.warn("should be an object, and is ignored");
  return compact({
    streaming: field.get("streaming").flag(),
    pushNotifications: field.get("pushNotifications").flag(),
    extensions: unlessEmpty(field.get("extensions").items().flatMap(extensionOf)),
    extendedAgentCard: field.get("extendedAgentCard").flag() ?? root.get("supportsAuthenticatedExtendedCard").flag(),
    stateTransitionHistory: field.get("stateTransitionHistory").flag(),
  });
}

function extensionOf(item: Field): AgentExtension[] {
  const uri = (typeof item.value === "string" ? item : item.get("uri").required()).text();
  if (!uri) return [];
  const params = item.get("params").value;
  return [
    compact({
      uri,
      description: item.get("description").text() || undefined,
      required: item.get("required").flag() || undefined,
      params: isObject(params) ? unlessEmpty(params) : undefined,
    }),
  ];
}

function signatureOf(item: Field): AgentCardSignature[] {
  const header = item.get("header").value;
  return [
    compact({
      protected: item.get("protected").required().text() ?? "",
      signature: item.get("signature").required().text() ?? "",
      header: isObject(header) ? header : undefined,
    }),
  ];
}
