import { type A2AError, badConfiguration } from "../protocol/errors.js";
import { type AddressRange, classifyAddress, isMetadataName, literalAddress, parseRange } from "./address.js";

/** The entry that allows every HTTPS host with a public address. */
export const ANY_PUBLIC_HOST = "*";

/** What `localhost` means, whatever a resolver says (RFC 6761 6.3). */
export const LOCALHOST_ADDRESSES = ["127.0.0.1", "::1"];

/**
 * Where requests may go. An entry is an origin (`https://hooks.example.com`), a wildcard domain (`*.example.com`),
 * or a range (`10.0.0.0/8`), which allows no URL by itself but lets the others have addresses in it.
 */
export class AllowList {
  /** Each origin, with the addresses that it spells out: the operator who wrote those has allowed them. */
  private readonly origins = new Map<string, AddressRange[]>();
  private readonly domains: { suffix: string; port: string }[] = [];
  private readonly ranges: AddressRange[] = [];
  private readonly anyHost: boolean;

  constructor(entries: readonly string[]) {
    this.anyHost = entries.includes(ANY_PUBLIC_HOST);
    for (const entry of entries) if (entry !== ANY_PUBLIC_HOST) this.add(entry);
  }

  /** Why a URL is refused, as far as its text tells. */
  refuseUrl(url: URL): string | undefined {
    if (url.protocol !== "https:" && url.protocol !== "http:") return "it must use HTTPS";
    if (url.username || url.password) return "it must not hold a user name or password";
    if (isMetadataName(url.hostname)) return "it names a cloud metadata service";
    if (this.origins.has(url.origin)) return undefined;
    if (url.protocol !== "https:") return "it must use HTTPS, unless the operator lists this very origin";
    const listed =
      this.anyHost || this.domains.some(({ suffix, port }) => url.port === port && url.hostname.endsWith(suffix));
    return listed ? undefined : "its origin is not on the allow-list, which the operator can extend";
  }

  /** Why a URL may not be reached at an address. The address is left out: it would map the network for a caller. */
  refuseAddress(url: URL, address: string): string | undefined {
    const verdict = classifyAddress(address, [...this.ranges, ...(this.origins.get(url.origin) ?? [])]);
    return verdict.allowed ? undefined : `it leads to ${verdict.reason}`;
  }

  private add(entry: string): void {
    const range = entry.includes("/") ? parseRange(entry) : undefined;
    if (range) {
      this.ranges.push(range);
      return;
    }
    const text = entry.startsWith("*.") ? `https://${entry}` : entry;
    const url = /^https?:\/\//i.test(text) ? URL.parse(text) : undefined;
    if (!url || url.href !== `${url.origin}/`) {
      const forms = "an origin with no path (https://hooks.example.com), *.example.com, or a range (10.0.0.0/8)";
      throw badEntry(entry, `write ${forms}`);
    }
    if (url.hostname.includes("*")) this.addDomain(entry, url);
    else this.addOrigin(entry, url);
  }

  private addDomain(entry: string, url: URL): void {
    if (url.protocol !== "https:") throw badEntry(entry, "plain HTTP is for a literal origin only");
    if (!/^\*(\.[^.*]+){2,}$/.test(url.hostname)) {
      throw badEntry(entry, "a wildcard stands for the labels before a domain, as in *.example.com");
    }
    this.domains.push({ suffix: url.hostname.slice(1), port: url.port });
  }

  private addOrigin(entry: string, url: URL): void {
    const literal = literalAddress(url.hostname);
    const addresses = literal ? [literal] : url.hostname === "localhost" ? LOCALHOST_ADDRESSES : [];
    const own = addresses.map((address) => parseRange(address) as AddressRange);
    if (isMetadataName(url.hostname) || addresses.some((address) => !classifyAddress(address, own).allowed)) {
      throw badEntry(entry, "a cloud metadata service can never be allowed");
    }
    this.origins.set(url.origin, own);
  }
}

function badEntry(entry: string, remedy: string): A2AError {
  const shown = JSON.stringify(entry.replace(/\/\/[^/]*@/, "//").replace(/\?.*/s, "?..."));
  return badConfiguration(`The allow-list entry ${shown} is not valid: ${remedy}`);
}
