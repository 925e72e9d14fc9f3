import type { AgentInterface } from "../card-types.js";
import { parsePeerUrl } from "../peer-url.js";
import { isWildcardHost } from "./endpoint.js";
import { compact, type Field } from "./field.js";

const BINDINGS = new Map([
  ["jsonrpc", "JSONRPC"],
  ["jsonrpchttp", "JSONRPC"],
  ["httpjsonrpc", "JSONRPC"],
  ["httpjson", "HTTP+JSON"],
  ["rest", "HTTP+JSON"],
  ["http", "HTTP+JSON"],
  ["grpc", "GRPC"],
]);

export interface InterfaceReading {
  interfaces: AgentInterface[];
  /** The card does not say which version it speaks, or contradicts itself, so its shape decided. */
  versionGuessed: boolean;
}

interface Listing {
  url: Field;
  binding: Field;
  protocolVersion: string;
  tenant?: string | undefined;
}

export function readInterfaces(card: Field, servedFrom: URL | undefined): InterfaceReading {
  const current = card.get("supportedInterfaces").items();
  const declared = versionOf(card.get("protocolVersion")) ?? versionOf(card.get("protocolVersions").items()[0]);
  const older = current.length === 0 ? olderVersion(card, declared) : undefined;
  const listings = older ? olderListings(card, older) : current.map((item) => listingOf(item, declared ?? "1.0"));
  const distinct = new Map<string, AgentInterface>();
  for (const { url, binding, protocolVersion, tenant } of listings) {
    const entry = compact({
      url: urlOf(url, servedFrom),
      protocolBinding: bindingOf(binding),
      protocolVersion,
      tenant,
    });
    const key = JSON.stringify(entry);
    if (distinct.has(key)) continue;
    url.becomes(`supportedInterfaces[${distinct.size}].url`);
    binding.becomes(`supportedInterfaces[${distinct.size}].protocolBinding`);
    distinct.set(key, entry);
  }
  return { interfaces: [...distinct.values()], versionGuessed: older !== undefined && older !== declared };
}

function olderVersion(card: Field, declared: string | undefined): string {
  const field = card.get("protocolVersion");
  if (declared?.startsWith("0.")) return declared;
  if (declared) {
    field.warn(`says ${declared}, but without supportedInterfaces this is a 0.3 card, and it is read as one`);
    return "0.3";
  }
  const isPreview = card.get("authentication").isSet && !card.get("securitySchemes", "preferredTransport").isSet;
  const guess = isPreview ? "0.1" : "0.2";
  field.warn(`is missing; by its shape the card is read as ${guess}`);
  return guess;
}

function olderListings(card: Field, protocolVersion: string): Listing[] {
  const listed = (list: Field): Listing[] => list.items().map((item) => listingOf(item, protocolVersion));
  // Cards with the home-made `interfaces` list put the endpoint there, and the site's address in `url`.
  const homeMade = card.get("interfaces");
  const url = card.get("url");
  return [
    ...(Array.isArray(homeMade.value) ? listed(homeMade) : []),
    ...(url.isSet ? [{ url, binding: card.get("preferredTransport"), protocolVersion }] : []),
    ...listed(card.get("additionalInterfaces")),
  ];
}

function listingOf(item: Field, cardVersion: string): Listing {
  return {
    url: typeof item.value === "string" ? item : item.get("url", "baseUrl"),
    binding: item.get("protocolBinding", "transport", "type"),
    protocolVersion: versionOf(item.get("protocolVersion")) ?? cardVersion,
    tenant: item.get("tenant").text() || undefined,
  };
}

/** Major and minor only: a patch number plays no part in negotiation (specification 3.6). */
function versionOf(field: Field | undefined): string | undefined {
  const text = field?.text()?.trim();
  if (!text) return undefined;
  const [, major, minor = "0"] = /^v?(\d+)(?:\.(\d+))?/i.exec(text) ?? [];
  return major === undefined ? field?.warn("is not a version number") : `${major}.${minor}`;
}

function bindingOf(field: Field): string {
  const text = field.text()?.trim() || "JSONRPC";
  const binding = BINDINGS.get(text.toLowerCase().replace(/[^a-z]/g, "")) ?? text;
  if (binding !== text) field.warn(`should be spelled ${binding}`);
  return binding;
}

/** A path, or the address that a server listens on, has a meaning once we know where the card came from. */
function urlOf(field: Field, servedFrom: URL | undefined): string {
  const text = field.text()?.trim() ?? "";
  if (!servedFrom) return text;
  if (/^\.?\//.test(text) && parsePeerUrl(text, servedFrom.href)) {
    field.warn("should be an absolute URL");
    return new URL(text, new URL(servedFrom.href.replace(/\.well-known\/[^/]*$/, ""))).href;
  }
  const url = parsePeerUrl(text);
  if (!url || !isWildcardHost(url.hostname)) return text;
  field.warn("is the address that the server listens on; the card's own host is used instead");
  url.hostname = servedFrom.hostname;
  return url.href;
}
