import type { Logger } from "pino";
import { discoverIssuer, endpointOf, getText } from "./issuer-metadata.js";
import { type KeySet, parseKeySet } from "./jwt-check.js";
import { type Freshness, Refreshed } from "./refreshed.js";

const REMOTE: Freshness = { maxAgeMs: 30_000, outageMs: 5 * 60_000, cooldownMs: 2_000 };

/** An issuer's keys, from `jwksUri` or else from its discovery document. Nothing is fetched until they are needed. */
export function issuerKeys(issuer: string, jwksUri: string | undefined, log: Logger): Refreshed<KeySet> {
  let discovered: URL | undefined;
  const read = async (): Promise<string> => {
    if (jwksUri) return getText(jwksUri);
    const url = discovered ?? endpointOf(await discoverIssuer(issuer), "jwks_uri");
    // Forgotten if it fails, since the keys may have moved.
    discovered = undefined;
    const text = await getText(url);
    discovered = url;
    return text;
  };
  return new Refreshed({ what: `the keys of ${issuer}`, read, parse: parseKeySet }, REMOTE, log);
}
