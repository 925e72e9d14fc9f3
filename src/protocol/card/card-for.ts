import type { AgentCard, AgentInterface, SecurityRequirement, SecurityScheme } from "../card-types.js";
import type { Version } from "../dialects/dialect.js";
import { dialectVersionOf } from "./endpoint.js";
import { compact } from "./field.js";

/** A card as it goes over the wire, in the shape of some dialect. */
export type PublishedCard = Record<string, unknown>;

/**
 * The card in the shape that a dialect reads, without signatures: they cover the published bytes, so sign the result.
 * An older shape keeps the newer fields beside its own, because a client that names no version may be of any.
 */
export function cardFor(card: AgentCard, version: Version): PublishedCard {
  const { signatures: _signatures, ...unsigned } = card;
  if (version === "1.0") {
    const { stateTransitionHistory: _older, ...capabilities } = card.capabilities;
    return { ...unsigned, capabilities };
  }
  const interfaces = olderInterfaces(card.supportedInterfaces);
  const schemes = card.securitySchemes && Object.entries(card.securitySchemes);
  return compact({
    ...unsigned,
    protocolVersion: "0.3.0",
    url: interfaces[0]?.url,
    preferredTransport: interfaces[0]?.protocolBinding,
    additionalInterfaces: interfaces.map(({ url, protocolBinding }) => ({ url, transport: protocolBinding })),
    supportsAuthenticatedExtendedCard: card.capabilities.extendedAgentCard,
    securitySchemes:
      schemes && Object.fromEntries(schemes.map(([name, it]) => [name, { ...openApiScheme(it), ...it }])),
    security: openApiSecurity(card.securityRequirements),
    skills: card.skills.map((skill) => compact({ ...skill, security: openApiSecurity(skill.securityRequirements) })),
    authentication: version === "0.1" ? previewAuthentication(card) : undefined,
  });
}

/** JSON-RPC comes first, since clients before 0.3 post it to `url` whatever the card prefers. */
function olderInterfaces(interfaces: AgentInterface[]): AgentInterface[] {
  const older = interfaces.filter(({ protocolVersion }) => dialectVersionOf(protocolVersion) === "0.3");
  const rank = ({ protocolBinding }: AgentInterface): number => (protocolBinding === "JSONRPC" ? 0 : 1);
  return (older.length > 0 ? older : interfaces).toSorted((a, b) => rank(a) - rank(b));
}

function openApiScheme(scheme: SecurityScheme): Record<string, unknown> & { type: string } {
  if ("apiKeySecurityScheme" in scheme) {
    const { location, ...rest } = scheme.apiKeySecurityScheme;
    return { type: "apiKey", in: location, ...rest };
  }
  if ("httpAuthSecurityScheme" in scheme) return { type: "http", ...scheme.httpAuthSecurityScheme };
  if ("oauth2SecurityScheme" in scheme) return { type: "oauth2", ...scheme.oauth2SecurityScheme };
  if ("mtlsSecurityScheme" in scheme) return { type: "mutualTLS", ...scheme.mtlsSecurityScheme };
  return { type: "openIdConnect", ...scheme.openIdConnectSecurityScheme };
}

function openApiSecurity(requirements: SecurityRequirement[] | undefined): Record<string, string[]>[] | undefined {
  return requirements?.map(({ schemes }) =>
    Object.fromEntries(Object.entries(schemes).map(([name, { list }]) => [name, list])),
  );
}

function previewAuthentication(card: AgentCard): { schemes: string[] } | undefined {
  if (!card.securityRequirements?.length) return undefined;
  const names = Object.values(card.securitySchemes ?? {}).map((scheme) => {
    if ("httpAuthSecurityScheme" in scheme) return scheme.httpAuthSecurityScheme.scheme;
    if ("apiKeySecurityScheme" in scheme) return "ApiKey";
    return "mtlsSecurityScheme" in scheme ? "mTLS" : "Bearer";
  });
  return { schemes: [...new Set(names)] };
}
