import ipaddr from "ipaddr.js";
import type { AgentCard, SecurityRequirement } from "../card-types.js";
import { parsePeerUrl } from "../peer-url.js";
import { dialectVersionOf, endpointOf, isStandardBinding } from "./endpoint.js";
import { type CardFault, quote, serious, stringsOf, warning } from "./fault.js";
import { UNREADABLE_SCHEME } from "./read-security.js";
import { findSecrets } from "./secrets.js";

export interface LintOptions {
  /** Where the card is published. Internal URLs are faults only in a card that is served from a public origin. */
  servedFrom?: string | URL | undefined;
}

/** The faults of a card that is already in the shape of 1.0. */
export function lintCard(card: AgentCard, options: LintOptions = {}): CardFault[] {
  return [...findSecrets(card), ...lintStructure(card, options)];
}

export function lintStructure(card: AgentCard, { servedFrom }: LintOptions): CardFault[] {
  const isPublic = servedFrom !== undefined && !isInternalHost(new URL(servedFrom).hostname);
  return [
    ...lintInterfaces(card),
    ...lintSecurity(card),
    ...lintSkillIds(card),
    ...(isPublic ? internalUrls(card) : []),
  ];
}

/** By the name or address alone: nothing is resolved. */
export function isInternalHost(hostname: string): boolean {
  const host = hostname.replace(/^\[|\]$|\.$/g, "");
  if (ipaddr.isValid(host)) return ipaddr.process(host).range() !== "unicast";
  return !host.includes(".") || /\.(localhost|local|localdomain|internal|intranet|lan|corp|svc|home\.arpa)$/.test(host);
}

function* lintInterfaces({ supportedInterfaces }: AgentCard): Generator<CardFault> {
  if (supportedInterfaces.length === 0) yield serious("supportedInterfaces", "the card names no endpoint");
  for (const [index, entry] of supportedInterfaces.entries()) {
    const path = `supportedInterfaces[${index}]`;
    if (!isStandardBinding(entry.protocolBinding)) {
      yield warning(`${path}.protocolBinding`, `${quote(entry.protocolBinding)} is not JSONRPC, HTTP+JSON or GRPC`);
      continue;
    }
    if (!dialectVersionOf(entry.protocolVersion)) {
      yield warning(`${path}.protocolVersion`, `${quote(entry.protocolVersion)} is not a known version of A2A`);
    }
    const endpoint = endpointOf(entry);
    if (typeof endpoint === "string") yield serious(`${path}.url`, `no client can use this endpoint: ${endpoint}`);
    else if (endpoint.protocol === "http:" && !isInternalHost(endpoint.hostname)) {
      yield warning(`${path}.url`, "is plain HTTP, so credentials would cross the network unencrypted");
    }
  }
}

function* internalUrls(card: AgentCard): Generator<CardFault> {
  const fault = (path: string, url: URL): CardFault =>
    serious(path, `names the internal host ${quote(url.hostname)} in a card that is served from a public origin`);
  const isInternal = (url: URL): boolean => isInternalHost(url.hostname);
  const { supportedInterfaces, ...rest } = card;
  for (const [index, entry] of supportedInterfaces.entries()) {
    const endpoint = endpointOf(entry);
    const internal = (endpoint instanceof URL ? [endpoint] : urlsIn(entry.url)).find(isInternal);
    if (internal) yield fault(`supportedInterfaces[${index}].url`, internal);
  }
  for (const [text, path] of stringsOf(rest)) {
    const internal = urlsIn(text).find(isInternal);
    if (internal) yield fault(path, internal);
  }
}

/** Only of the schemes that name a host: in `ui://widget`, that part is a name. */
function urlsIn(text: string): URL[] {
  const found = text.matchAll(/\b(?:http|ws|grpc)s?(:\/\/[^\s"'<>(),;]+)/gi);
  return [...found].flatMap(([, rest]) => parsePeerUrl(`http${rest}`) ?? []);
}

function* lintSecurity(card: AgentCard): Generator<CardFault> {
  const defined = new Set(Object.keys(card.securitySchemes ?? {}));
  yield* lintRequirements(card.securityRequirements ?? [], "securityRequirements", defined);
  for (const [index, skill] of card.skills.entries()) {
    yield* lintRequirements(skill.securityRequirements ?? [], `skills[${index}].securityRequirements`, defined);
  }
  if (defined.size > 0 && ![card, ...card.skills].some((holder) => holder.securityRequirements?.length)) {
    yield warning("securitySchemes", "no requirement names these schemes, so the card says that anyone may call");
  }
  const strengths = new Map(
    Object.entries(card.securitySchemes ?? {}).map(([name, scheme]) => [name, strengthOf(scheme)]),
  );
  for (const [index, holder] of [card, ...card.skills].entries()) {
    const path = index === 0 ? "securityRequirements" : `skills[${index - 1}].securityRequirements`;
    yield* weakAlternatives(holder.securityRequirements ?? [], path, strengths);
  }
}

function* lintRequirements(list: SecurityRequirement[], path: string, defined: Set<string>): Generator<CardFault> {
  for (const [index, { schemes }] of list.entries()) {
    for (const name of Object.keys(schemes).filter((scheme) => !defined.has(scheme))) {
      const problem = `names the scheme ${quote(name)}, which securitySchemes does not define`;
      yield serious(`${path}[${index}]`, name === UNREADABLE_SCHEME ? "no client can tell what it requires" : problem);
    }
  }
}

const LONG_LIVED_SECRET = 1;
const ISSUED_CREDENTIAL = 2;

function strengthOf(scheme: NonNullable<AgentCard["securitySchemes"]>[string]): number {
  const isBasic = "httpAuthSecurityScheme" in scheme && /^(basic|digest)$/i.test(scheme.httpAuthSecurityScheme.scheme);
  return isBasic || "apiKeySecurityScheme" in scheme ? LONG_LIVED_SECRET : ISSUED_CREDENTIAL;
}

/** A caller picks among alternatives, so the weakest one is the agent's real protection. */
function* weakAlternatives(
  list: SecurityRequirement[],
  path: string,
  strengths: Map<string, number>,
): Generator<CardFault> {
  const totals = list.map(({ schemes }) =>
    Object.keys(schemes).reduce((total, name) => total + (strengths.get(name) ?? ISSUED_CREDENTIAL), 0),
  );
  const strongest = totals.reduce((most, total) => Math.max(most, total), 0);
  for (const [index, total] of totals.entries()) {
    if (total === strongest) continue;
    const reason = ["it asks for no credential", "an API key or password is enough"][total] ?? "it asks for less";
    yield warning(`${path}[${index}]`, `is weaker than the other alternatives, and a caller may pick it: ${reason}`);
  }
}

function* lintSkillIds({ skills }: AgentCard): Generator<CardFault> {
  const seen = new Set<string>();
  for (const [index, { id }] of skills.entries()) {
    if (seen.has(id)) yield warning(`skills[${index}].id`, `${quote(id)} is also the id of an earlier skill`);
    seen.add(id);
  }
}
