// Judgements of the card. None of them makes a request.

import { type Inspection, signatureProblem } from "../../client/discovery/inspect.js";
import { isExposed } from "../../client/discovery/origins.js";
import { scanCard } from "../../content/scanner.js";
import { endpointOf } from "../../protocol/card/endpoint.js";
import { type CardFault, describeFaults, isSerious, stringsOf } from "../../protocol/card/fault.js";
import { lintStructure } from "../../protocol/card/lint-card.js";
import { findSecrets } from "../../protocol/card/secrets.js";
import type { Place } from "../places.js";
import { failed, failedIfAny, notRun, passed, type Verdict, warned } from "../report.js";

type Facts = Pick<Inspection, "home" | "published" | "reading" | "signature" | "keysGiven">;

const lines = (faults: Pick<CardFault, "path" | "message">[]): string[] => faults.map((it) => describeFaults([it]));
const isOfSecurity = ({ path }: CardFault): boolean => /security(Requirements|Schemes$)/.test(path);

export function cardTls({ home, reading: { card } }: Facts): Verdict {
  const urls: [string, URL | string | null][] = [
    ["the agent's URL", home],
    ...card.supportedInterfaces.map((entry, index): [string, URL | string] => [
      `supportedInterfaces[${index}].url`,
      endpointOf(entry, home.protocol),
    ]),
  ];
  for (const [text, path, key] of stringsOf(card.securitySchemes, "securitySchemes")) {
    if (key.endsWith("Url")) urls.push([path, URL.parse(text)]);
  }
  const plain = urls.filter(([, url]) => url instanceof URL && isExposed(url));
  return failedIfAny(
    plain.map(([path]) => `${path}: is plain HTTP beyond loopback`),
    home.protocol === "https:"
      ? passed("No URL is plain HTTP beyond loopback, and the card's certificate verified")
      : notRun("The agent was reached over plain HTTP on loopback. Probe its public URL too"),
  );
}

export function cardOrigin(places: readonly Place[]): Verdict {
  const elsewhere = places.filter(({ elsewhere }) => elsewhere);
  return failedIfAny(
    elsewhere.map(({ label }) => `${label} is on another origin, and was not called`),
    passed("No interface is on an origin that was not allowed"),
  );
}

export function cardSecurity({ home, reading: { card } }: Facts): Verdict {
  const faults = lintStructure(card, { servedFrom: home }).filter(isOfSecurity);
  const requirements = [card, ...card.skills].flatMap(({ securityRequirements = [] }) => securityRequirements);
  if (faults.some(isSerious)) return failed(...lines(faults));
  if (!requirements.some(({ schemes }) => Object.keys(schemes).length > 0)) {
    return failed("The card requires no credential, so it tells clients that anyone may call");
  }
  return faults.length > 0 ? warned(...lines(faults)) : passed("Each requirement names a defined scheme");
}

export function cardSecrets({ published }: Facts): Verdict {
  return failedIfAny(lines(findSecrets(published)), passed("No field has the shape or the name of a secret"));
}

export function cardSignature(facts: Facts): Verdict {
  const { signature, reading } = facts;
  const problem = signatureProblem(facts);
  if (problem) return failed(`The card ${problem}`);
  if (signature.state === "verified") {
    const { uncovered } = signature;
    return uncovered.length > 0
      ? warned(`The signature does not cover ${uncovered.join(", ")}`)
      : passed("The signature covers the whole card");
  }
  return reading.card.signatures
    ? notRun("The card is signed, but no key for it is on its origin. Give one with --card-key")
    : warned("The card is not signed");
}

export function cardInjection({ published }: Facts): Verdict {
  const signs = scanCard(published).map(({ path, reason }) => ({ path, message: reason }));
  return failedIfAny(lines(signs), passed("The scanner flagged nothing"));
}

export function cardStructure({ home, reading: { card } }: Facts): Verdict {
  const faults = lintStructure(card, { servedFrom: home }).filter((fault) => isSerious(fault) && !isOfSecurity(fault));
  return failedIfAny(lines(faults), passed("No endpoint is unusable, and no public card names an internal host"));
}
