import { describeUrl } from "../../net/http.js";
import { readCard } from "../../protocol/card/index.js";
import { A2AError } from "../../protocol/errors.js";
import { type Fetched, type FetchOptions, fetchJson } from "./fetch-json.js";
import { agentUrlOf, listsPath, operatorUrl } from "./origins.js";

export interface LocateOptions extends FetchOptions {
  /** Where the card is, if not at the well-known path. An agent URL that ends in `.json` is taken as this. */
  cardUrl?: string | URL | undefined;
  dangerouslyAllowHttp?: boolean | undefined;
}

export interface LocatedCard {
  /** As published. */
  json: unknown;
  url: URL;
}

const WELL_KNOWN = [".well-known/agent-card.json", ".well-known/agent.json"];

/** Statuses that older servers give for a path that they do not know, guard, or serve only by POST. */
const TRY_NEXT = [400, 401, 403, 404, 405];

/** Looks beneath the agent's URL, and then at its origin's root. */
export async function locateCard(home: URL, options: LocateOptions): Promise<LocatedCard> {
  const { cardUrl = home.pathname.endsWith(".json") ? home : undefined } = options;
  const base = agentUrlOf(home);
  const own = cardUrl
    ? [operatorUrl(cardUrl, "The card's URL", options.dangerouslyAllowHttp)]
    : WELL_KNOWN.map((path) => new URL(`${base}/${path}`));
  const atRoot = cardUrl || base === home.origin ? [] : WELL_KNOWN.map((path) => new URL(`/${path}`, home));
  let failure: A2AError | undefined;
  for (const url of [...own, ...atRoot]) {
    const fetched = await fetchJson(url, options);
    if ("json" in fetched) {
      // The root's card may be that of another agent on the same host.
      if (own.includes(url) || listsPath(readCard(fetched.json, { servedFrom: url }).card, home))
        return { json: fetched.json, url };
      break;
    }
    if (!TRY_NEXT.includes(fetched.status)) throw failureOf(url, fetched);
    if (own.includes(url)) failure ??= failureOf(url, fetched);
  }
  throw failure;
}

function failureOf(url: URL, { status, headers }: Exclude<Fetched, { json: unknown }>): A2AError {
  const answer = `${describeUrl(url)} answered HTTP ${status}`;
  if (status === 401 || status === 403) {
    const challenges = [headers["www-authenticate"] ?? []].flat();
    const code = status === 401 ? "UNAUTHENTICATED" : "PERMISSION_DENIED";
    return new A2AError(code, `${answer}: this card needs a credential that the agent accepts`, { challenges });
  }
  if (status === 429 || status >= 500) return new A2AError("UNAVAILABLE", `The card is not available: ${answer}`);
  return new A2AError(
    "INVALID_CARD",
    `No agent card was found: ${answer}. If it is at another path, name that URL: a tenant's ends in /TENANT`,
  );
}
