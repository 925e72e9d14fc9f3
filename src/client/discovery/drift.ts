import type { JWK } from "jose";
import { childPath, quote } from "../../protocol/card/fault.js";
import type { AgentCard, AgentSkill } from "../../protocol/card-types.js";
import { canonicalJson } from "../../protocol/digest.js";
import { INTEGRITY_EXTENSION } from "../../protocol/integrity.js";
import { isObject } from "../../protocol/proto-json.js";
import type { Pin } from "./lock-file.js";

export interface CardChange {
  /** The first three kinds refuse the agent until they are approved. */
  kind: "endpoint" | "security" | "keys" | "new_skill" | "other";
  /** Skills are named by id and extensions by URI, so that a new order is no change. */
  path: string;
  before?: unknown;
  after?: unknown;
}

export function refusesAgent({ kind }: CardChange): boolean {
  return kind === "endpoint" || kind === "security" || kind === "keys";
}

/** The changes that refuse the agent come first. */
export function diffPins(pinned: Pin, current: Pin): CardChange[] {
  const changes = [...keyChanges(pinned.keys, current.keys), ...cardChanges(pinned.card, current.card)];
  return [...changes.filter(refusesAgent), ...changes.filter((change) => !refusesAgent(change))];
}

export function newSkills(pinned: AgentCard, current: AgentCard): AgentSkill[] {
  const approved = new Set(pinned.skills.map(({ id }) => id));
  return current.skills.filter(({ id }) => !approved.has(id));
}

export const MAX_LISTED = 10;

const SENSITIVE =
  /\b(pay|payment|payout|transfer|wire|refund|purchase|trade|swap|wallet|delete|destroy|drop|deploy\w*|admin\w*|approv\w*|root|sudo|exec|execute|shell|credential|secret|password|token|key|permission|grant|email|export)s?\b/i;

/** By its own requirements and by its words. It decides which alert is raised, and nothing else. */
function looksSensitive({ id, name, tags, description, securityRequirements }: AgentSkill): boolean {
  const words = [id, name, description, ...tags].join(" ").replace(/_|(?<=[a-z])(?=[A-Z])/g, " ");
  return securityRequirements !== undefined || SENSITIVE.test(words);
}

/** The first few new skills that look sensitive, quoted for a message. Empty if there are none. */
export function listNewSensitive(before: AgentCard, after: AgentCard): string {
  const sensitive = newSkills(before, after).filter(looksSensitive).slice(0, MAX_LISTED);
  return sensitive.map(({ id }) => quote(id)).join(", ");
}

function* keyChanges(before: JWK[], after: JWK[]): Generator<CardChange> {
  const material = ({ kid: _kid, ...key }: JWK): string => canonicalJson(key);
  const pinned = new Set(before.map(material));
  const kept = after.length === 0 ? before.length === 0 : after.some((key) => pinned.has(material(key)));
  if (!kept) yield { kind: "keys", path: "keys", before, after };
}

function* cardChanges(before: AgentCard, after: AgentCard): Generator<CardChange> {
  for (const { steps, ...values } of differences(keyed(before), keyed(after), [])) {
    yield { kind: kindOf(steps, values), path: steps.reduce(childPath, ""), ...values };
  }
}

function kindOf([field, member, inner, deeper]: string[], { before, after }: Values): CardChange["kind"] {
  if (field === "supportedInterfaces") return "endpoint";
  if (field === "securitySchemes" || field === "securityRequirements") return "security";
  if (field === "skills" && inner === "securityRequirements") return "security";
  if (field === "skills" && inner === undefined && before === undefined) return "new_skill";
  // Without its declaration, the client would stop demanding receipts.
  const isIntegrity = field === "capabilities" && member === "extensions" && inner === INTEGRITY_EXTENSION;
  return isIntegrity && deeper === undefined && after === undefined ? "security" : "other";
}

function keyed(card: AgentCard): object {
  const { skills, capabilities } = card;
  const extensions = byKey(capabilities.extensions ?? [], ({ uri }) => uri);
  return { ...card, skills: byKey(skills, ({ id }) => id), capabilities: { ...capabilities, extensions } };
}

/** A repeated key gets a key of its own, so that a second entry cannot hide behind the first. */
function byKey<Item>(items: Item[], keyOf: (item: Item) => string): Record<string, Item> {
  const map = new Map<string, Item>();
  for (const [index, item] of items.entries()) {
    let key = keyOf(item);
    while (map.has(key)) key += `#${index}`;
    map.set(key, item);
  }
  return Object.fromEntries(map);
}

interface Values {
  before?: unknown;
  after?: unknown;
}

function* differences(before: unknown, after: unknown, steps: string[]): Generator<Values & { steps: string[] }> {
  if (isObject(before) && isObject(after)) {
    const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
    for (const key of new Set([...old.keys(), ...now.keys()]))
      yield* differences(old.get(key), now.get(key), [...steps, key]);
  } else if (canonicalJson(before) !== canonicalJson(after)) yield { steps, before, after };
}
