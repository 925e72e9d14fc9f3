import { isIP } from "node:net";
import ipaddr from "ipaddr.js";

type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type AddressRange = [Address, number];

export type AddressVerdict = { allowed: true } | { allowed: false; reason: string };

/** Where cloud platforms hand out credentials and instance data. */
const METADATA_RANGES = [
  "169.254.0.0/16", // Link-local, where most clouds have theirs, and AWS its container credentials.
  "fd00:ec2::/32", // AWS
  "fd20:ce::254/128", // Google Cloud
  "fd00:c1::a9fe:a9fe/128", // Oracle Cloud
  "192.0.0.192/32", // Oracle Cloud Classic
  "fd00:a9fe:a9fe::1/128", // Akamai
  "fd00:42::42/128", // Scaleway
  "fe80::a9fe:a9fe/128", // OpenStack
  "100.100.100.200/32", // Alibaba Cloud
  "fd00:100::100:200/128", // Alibaba Cloud
  "100.96.0.96/32", // Volcengine and BytePlus
  "100.80.80.80/32", // UCloud
  "168.63.129.16/32", // Azure's platform address, which looks public.
].map((range) => ipaddr.parseCIDR(range));

const METADATA_NAMES = new Set([
  "metadata",
  "metadata.google.internal",
  "metadata.goog",
  "metadata.tencentyun.com",
  "api.metadata.cloud.ibm.com",
  "metadata.platformequinix.com",
  "metadata.packet.net",
  "instance-data",
  "instance-data.ec2.internal",
]);

/** IANA hands out global unicast from this block alone. */
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

const KINDS: Record<string, string> = {
  loopback: "a loopback address",
  private: "a private address",
  uniqueLocal: "a private address",
  linkLocal: "a link-local address",
  carrierGradeNat: "a carrier NAT address",
  multicast: "a multicast address",
};

/** Only public unicast passes, and what lies in `ranges`. A cloud metadata address never does. */
export function classifyAddress(text: string, ranges: readonly AddressRange[] = []): AddressVerdict {
  // Node's test is the strict one: a short, octal or hexadecimal IPv4 means different things to different parsers.
  if (!isIP(text) || !ipaddr.isValid(text)) return { allowed: false, reason: "not an IP address" };
  const address = ipaddr.parse(text);
  const embedded = embeddedIpv4(address);
  if (within(address, METADATA_RANGES) || (embedded && within(embedded, METADATA_RANGES))) {
    return { allowed: false, reason: "a cloud metadata address" };
  }
  if (within(address, ranges)) return { allowed: true };
  if (embedded) return { allowed: false, reason: "an IPv4 address embedded in IPv6" };
  const kind = address.range();
  if (kind === "unicast" && (address.kind() === "ipv4" || within(address, [GLOBAL_IPV6]))) return { allowed: true };
  return { allowed: false, reason: KINDS[kind] ?? "a reserved address" };
}

/** `host` is a URL's hostname, which is in lower case. */
export function isMetadataName(host: string): boolean {
  return METADATA_NAMES.has(host.endsWith(".") ? host.slice(0, -1) : host);
}

/** The address that a URL's hostname spells out, if it is not a name. */
export function literalAddress(host: string): string | undefined {
  if (host.startsWith("[")) return host.slice(1, -1);
  return isIP(host) ? host : undefined;
}

/** Reads CIDR notation. A lone address is a range of one. */
export function parseRange(text: string): AddressRange | undefined {
  const family = isIP(text.split("/", 1)[0] as string);
  const cidr = text.includes("/") ? text : `${text}/${family === 4 ? 32 : 128}`;
  return family && ipaddr.isValidCIDR(cidr) ? ipaddr.parseCIDR(cidr) : undefined;
}

function within(address: Address, ranges: readonly AddressRange[]): boolean {
  return ranges.some(([base, bits]) => base.kind() === address.kind() && address.match(base, bits));
}

/** The IPv4 address that a translator or a tunnel would deliver to. */
function embeddedIpv4(address: Address): Address | undefined {
  if (address.kind() === "ipv4") return undefined;
  const bytes = address.toByteArray();
  const last = bytes.slice(12);
  switch (address.range()) {
    case "ipv4Mapped":
    case "rfc6145":
    case "rfc6052":
      return ipaddr.fromByteArray(last);
    case "6to4":
      return ipaddr.fromByteArray(bytes.slice(2, 6));
    case "teredo":
      return ipaddr.fromByteArray(last.map((byte) => byte ^ 0xff));
    case "unicast": {
      // IPv4-compatible (RFC 4291 2.5.5.1), and ISATAP's interface id (RFC 5214 6.1).
      const compatible = bytes.slice(0, 12).every((byte) => byte === 0);
      const isatap = ((bytes[8] as number) & 0xfc) === 0 && bytes[9] === 0 && bytes[10] === 0x5e && bytes[11] === 0xfe;
      return compatible || isatap ? ipaddr.fromByteArray(last) : undefined;
    }
    default:
      return undefined;
  }
}
