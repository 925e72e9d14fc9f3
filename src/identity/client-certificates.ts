import { X509Certificate } from "node:crypto";
import { BlockList, isIP } from "node:net";
import { LRUCache } from "lru-cache";
import { badConfiguration } from "../protocol/errors.js";
import type { Presented } from "./contract.js";

/** A proxy that ends TLS and passes the client's certificate on. It must drop that header from what it receives. */
export interface CertificateProxy {
  /** Addresses or CIDR ranges. The header counts from these alone. */
  addresses: readonly string[];
  /** `client-cert` (RFC 9440) by default. `x-forwarded-client-cert` is read as Envoy's, any other as URL-encoded PEM. */
  header?: string;
}

export type Chain = readonly X509Certificate[];

export function parsePem(text: string): X509Certificate[] {
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return blocks.map((block) => new X509Certificate(block));
}

/** How to get the chain whose private key the caller has proved to hold. */
export function certificateReader(proxy: CertificateProxy | undefined): (request: Presented) => Chain {
  if (!proxy) return (request) => request.certificates();
  const listed = addressList(proxy.addresses);
  const header = (proxy.header ?? "client-cert").toLowerCase();
  const isProxy = new LRUCache<string, boolean>({
    max: 1_000,
    memoMethod: (address) => isIP(address) !== 0 && listed.check(address, familyOf(address)),
  });
  const chains = new LRUCache<string, Chain>({ max: 1_000, memoMethod: (value) => parseHeader(header, value) });
  return (request) => {
    if (!isProxy.memo(request.remoteAddress ?? "")) return request.certificates();
    // A proxy's own certificate never stands in for a client that showed none.
    const value = request.header(header);
    if (!value) return [];
    return chains.memo(header === "client-cert" ? `${value}\n${request.header("client-cert-chain") ?? ""}` : value);
  };
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4";
}

function addressList(addresses: readonly string[]): BlockList {
  if (!Array.isArray(addresses) || addresses.length === 0) {
    throw badConfiguration('proxy.addresses must list where the proxy connects from, as in ["10.0.0.0/24"].');
  }
  const list = new BlockList();
  for (const entry of addresses) {
    const [, address = "", bits] = /^([^/]+)(?:\/([1-9]\d*))?$/.exec(entry) ?? [];
    try {
      if (bits) list.addSubnet(address, Number(bits), familyOf(address));
      else list.addAddress(address, familyOf(address));
    } catch (error) {
      throw badConfiguration(`proxy.addresses: "${entry}" must be an IP address, or a range narrower than /0.`, error);
    }
  }
  return list;
}

/** A header that came twice holds a value that the client made up, so it counts as no certificate. */
function parseHeader(header: string, value: string): Chain {
  try {
    if (header === "x-forwarded-client-cert") return parsePem(decodeURIComponent(envoyChain(value)));
    if (header !== "client-cert") return value.includes(",") ? [] : parsePem(decodeURIComponent(value));
    if (!/^:[^:]+:\n/.test(value)) return [];
    return [...value.matchAll(/:([^:]+):/g)].map(([, der = ""]) => new X509Certificate(Buffer.from(der, "base64")));
  } catch {
    return [];
  }
}

/**
 * Envoy writes `key=value` pairs, with the certificate before the names in it. Those names are the client's own text,
 * so nothing after the first of them is read. A header with the certificates of several hops is ambiguous.
 */
function envoyChain(value: string): string {
  const first = /^(?:By=[^;,]*;)*Hash=\w+;(?:Cert="([^"]*)";?)?(?:Chain="([^"]*)")?/.exec(value);
  return first && value.split("Hash=").length === 2 ? (first[2] ?? first[1] ?? "") : "";
}
