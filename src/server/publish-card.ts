import { signCard } from "../identity/card-signature.js";
import { JWKS_PATH, type KeysInUse } from "../identity/signing-keys.js";
import { cardFor } from "../protocol/card/index.js";
import type { AgentCard } from "../protocol/card-types.js";
import type { Version } from "../protocol/dialects/dialect.js";
import type { Hosting } from "./hosted-agent.js";

/** Anyone may ask for a public card, so it is signed once per key. */
const published = new WeakMap<AgentCard, Map<Version, { keys: KeysInUse; signed: Promise<object> }>>();

/** The card as a dialect's clients read it, signed. */
export async function publishCard(card: AgentCard, version: Version, hosting: Hosting): Promise<object> {
  const keys = await hosting.keys.get();
  const versions = published.get(card) ?? new Map();
  if (versions.get(version)?.keys !== keys) {
    const signed = signCard(cardFor(card, version), keys.es256, hosting.url + JWKS_PATH);
    published.set(card, versions.set(version, { keys, signed }));
  }
  return versions.get(version).signed;
}
