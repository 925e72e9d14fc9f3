import { createReadStream, existsSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { checkWithKeys, pinnedKeys } from "../client/discovery/card-keys.js";
import type { DiscoverOptions } from "../client/discovery/discover.js";
import { refusesAgent } from "../client/discovery/drift.js";
import { usableEndpoints } from "../client/discovery/endpoints.js";
import { MAX_CARD_BYTES, parseDocument } from "../client/discovery/fetch-json.js";
import { coverageProblem, type Inspection, inspect, signatureProblem } from "../client/discovery/inspect.js";
import { operatorUrl } from "../client/discovery/origins.js";
import { scanCard } from "../content/scanner.js";
import { type CardFault, isSerious, serious, warning } from "../protocol/card/fault.js";
import { type PublishedCard, readCard } from "../protocol/card/index.js";
import { A2AError, badConfiguration } from "../protocol/errors.js";
import { safeLine } from "../protocol/terminal-text.js";
import { type CardFlags, cardOptionsFrom } from "./card-pins.js";
import { EXIT } from "./exit-codes.js";
import { note, printJson } from "./output.js";

type Facts = Pick<Inspection, "published" | "reading" | "signature" | "keysGiven" | "pinned" | "changes">;

const MAX_FAULTS_SHOWN = 200;

export async function showCard(flags: CardFlags & { servedFrom?: string }): Promise<void> {
  const options = cardOptionsFrom(flags);
  const live = /^https?:\/\//i.test(flags.agent) ? await inspect(flags.agent, options) : undefined;
  const facts = live ?? (await inspectFile(flags.agent, flags.servedFrom, options));
  const faults = [
    ...facts.reading.faults,
    ...(live ? originFaults(live, options) : []),
    ...signatureFaults(facts),
    ...facts.changes.map((change) => (refusesAgent(change) ? serious : warning)(change.path, "differs from its pin")),
    ...scanCard(facts.published).map(({ path, reason }) => warning(path, `may be an injection: it ${reason}`)),
  ].sort((a, b) => a.severity.localeCompare(b.severity));

  printJson(facts.reading.card);
  if (flags.output === "json") for (const fault of faults) note(JSON.stringify(fault));
  else {
    for (const { severity, path, message } of faults.slice(0, MAX_FAULTS_SHOWN))
      note(safeLine(`${severity}: ${path}: ${message}`));
    if (faults.length > MAX_FAULTS_SHOWN)
      note(`${faults.length - MAX_FAULTS_SHOWN} more faults: -o json lists them all`);
    if (facts.signature.state === "verified") note("The signature is verified.");
  }
  if (faults.some(isSerious)) process.exitCode = EXIT.badCard;
}

/** Makes no request, whatever URLs the card names. */
async function inspectFile(path: string, servedFrom: string | undefined, { keys }: DiscoverOptions): Promise<Facts> {
  if (!existsSync(path) && /^[\w.-]+:\d+(\/|$)/.test(path))
    throw badConfiguration("A URL starts with https:// or http://");
  const bytes = await buffer(createReadStream(path, { end: MAX_CARD_BYTES }));
  if (bytes.length > MAX_CARD_BYTES) {
    throw new A2AError("INVALID_CARD", `${path} is larger than a card's limit of ${MAX_CARD_BYTES} bytes`);
  }
  const published = parseDocument(bytes, path) as PublishedCard;
  const reading = readCard(published, { servedFrom: servedFrom && operatorUrl(servedFrom, "--served-from", true) });
  const { signature } = await checkWithKeys(published, keys ? pinnedKeys(keys) : []);
  return { published, reading, signature, keysGiven: !!keys, pinned: undefined, changes: [] };
}

function originFaults({ reading, home }: Inspection, options: DiscoverOptions): CardFault[] {
  try {
    usableEndpoints(reading, home, options);
    return [];
  } catch (error) {
    if (!(error instanceof A2AError) || error.code === "INVALID_CONFIGURATION") throw error;
    return [(error.code === "UNTRUSTED_PEER" ? warning : serious)("supportedInterfaces", error.message)];
  }
}

function signatureFaults(facts: Facts): CardFault[] {
  const { signature, reading } = facts;
  const problem = signatureProblem(facts) ?? coverageProblem(facts);
  if (problem) return [serious("signatures", `the card ${problem}`)];
  if (signature.state === "verified") {
    return signature.uncovered.map((field) => warning(field, "is not covered by the signature"));
  }
  const advice = "no key is at hand to check them, so the card counts as unsigned. Give one with --card-key";
  return reading.card.signatures ? [warning("signatures", advice)] : [];
}
