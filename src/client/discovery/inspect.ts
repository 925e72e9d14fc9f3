// Gathers the facts about an agent's card. What follows from them is for `discover`, `approveCard` and the command line.

import type { JWK } from "jose";
import { type CardReading, type PublishedCard, readCard } from "../../protocol/card/index.js";
import { A2AError } from "../../protocol/errors.js";
import { type CheckedSignature, checkWithKeys, checkWithOwnKeys, pinnedKeys } from "./card-keys.js";
import { type CardChange, diffPins } from "./drift.js";
import { type LocateOptions, locateCard } from "./locate-card.js";
import { type Pin, readPin } from "./lock-file.js";
import { agentUrlOf, operatorUrl } from "./origins.js";
import { assertTenant } from "./tenants.js";

export interface InspectOptions extends LocateOptions {
  /** The card's parsed JSON, in place of fetching it. It gets the same checks. */
  card?: unknown;
  /** Public keys, as JWKs or in PEM. The card must be signed with one of them. */
  keys?: readonly (JWK | string)[] | undefined;
  /** By default `LEGATE_LOCK`, or else `legate.lock.json` in the working directory if it is there. */
  lockFile?: string | undefined;
  /** One of the agents behind the endpoint. */
  tenant?: string | undefined;
}

export interface Inspection extends CheckedSignature {
  home: URL;
  agentUrl: string;
  published: PublishedCard;
  reading: CardReading;
  /** The operator gave `keys`, so the card must be signed. */
  keysGiven: boolean;
  /** What the lock file holds, and what it would hold if the card were approved now. */
  pinned: Pin | undefined;
  current: Pin;
  changes: CardChange[];
}

export async function inspect(url: string | URL, options: InspectOptions, pinOf = readPin): Promise<Inspection> {
  const home = operatorUrl(url, "The agent's URL", options.dangerouslyAllowHttp);
  const agentUrl = agentUrlOf(home);
  const given = options.keys && pinnedKeys(options.keys);
  const pinned = pinOf(options.lockFile, agentUrl);
  const located = options.card === undefined ? await locateCard(home, options) : { json: options.card, url: home };
  const reading = readCard(located.json, { servedFrom: located.url });
  if (options.tenant) assertTenant(reading.card, options.tenant, agentUrl);
  const published = located.json as PublishedCard;

  let checked = await checkWithKeys(published, given ?? pinned?.keys ?? []);
  if (!given && checked.signature.state !== "verified") {
    // For a pinned agent, this only finds the new key that the operator will be asked to approve.
    const own = await checkWithOwnKeys(published, reading.card, located.url, options);
    if (own.signature.state !== "unsigned") checked = own;
  }

  const { signature, keys } = checked;
  const { signatures: _signatures, ...card } = reading.card;
  const keysWerePinned = keys === given || keys === pinned?.keys;
  const current = { keys: signature.state === "verified" && !keysWerePinned ? [signature.key] : keys, card };
  const changes = pinned ? diffPins(pinned, current) : [];
  return { home, agentUrl, published, reading, signature, keys, keysGiven: !!given, pinned, current, changes };
}

/** What no approval can mend. */
export function signatureProblem({
  signature,
  keysGiven,
}: Pick<Inspection, "signature" | "keysGiven">): string | undefined {
  if (signature.state === "invalid")
    return "has a bad signature: it was changed after signing, or the key is the wrong one";
  return keysGiven && signature.state === "unsigned" ? "is not signed with any of the pinned keys" : undefined;
}

export function assertSignature(inspection: Inspection): void {
  const problem = signatureProblem(inspection);
  if (problem) throw new A2AError("UNTRUSTED_PEER", `The card of ${inspection.agentUrl} ${problem}`);
}

/** A pinned key promises the whole card, so what the signature leaves out needs a pin in the lock file. */
export function coverageProblem({
  signature,
  keysGiven,
  pinned,
}: Pick<Inspection, "signature" | "keysGiven" | "pinned">): string | undefined {
  if (!keysGiven || pinned || signature.state !== "verified" || signature.uncovered.length === 0) return undefined;
  return `has a signature that does not cover ${signature.uncovered.join(", ")}. Review it, then run \`legate card pin\``;
}
