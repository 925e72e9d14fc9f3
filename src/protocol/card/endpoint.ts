import type { AgentInterface, Binding } from "../card-types.js";
import type { Version } from "../dialects/dialect.js";
import { parsePeerUrl } from "../peer-url.js";

const DIALECTS = new Map<string, Version>([
  ["0.3", "0.3"],
  ["0.2", "0.3"],
  ["0.1", "0.1"],
]);

/** The dialect that speaks a card's `protocolVersion`, if we have one. */
export function dialectVersionOf(protocolVersion: string): Version | undefined {
  return protocolVersion.startsWith("1.") ? "1.0" : DIALECTS.get(protocolVersion);
}

export function isStandardBinding(binding: string): binding is Binding {
  return binding === "JSONRPC" || binding === "HTTP+JSON" || binding === "GRPC";
}

export function isWildcardHost(host: string): boolean {
  return host === "0.0.0.0" || host === "[::]";
}

/**
 * An interface's address as an HTTP(S) URL, or why no client can call it.
 * gRPC addresses are often a bare `host:port`, which takes `protocol`.
 */
export function endpointOf({ url, protocolBinding }: AgentInterface, protocol = "https:"): URL | string {
  if (url === "") return "it is empty";
  if (/[{}<>\s]|\byour[-_]|change_?me|replace[-_]?(me|with)/i.test(url)) return "it is a placeholder";
  const address = protocolBinding === "GRPC" ? grpcUrl(url, protocol) : url;
  const parsed = /^https?:\/\//i.test(address) && parsePeerUrl(address);
  if (!parsed) return "it is not an absolute http(s) URL";
  return isWildcardHost(parsed.hostname) ? "it is an address to listen on, not one to call" : parsed;
}

function grpcUrl(url: string, protocol: string): string {
  const address = url.replace(/^grpcs:\/\//i, "https://").replace(/^(grpc:\/\/|dns:\/\/\/)/i, "");
  return /^[^/]+:\d+\/?$/.test(address) ? `${protocol}//${address}` : address;
}
