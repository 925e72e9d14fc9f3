import type { JWK } from "jose";
import { defaultDispatcher, newDispatcher } from "../net/http.js";
import { A2AError } from "../protocol/errors.js";
import { declares } from "../protocol/extensions.js";
import { INTEGRITY_EXTENSION } from "../protocol/integrity.js";
import { resolveLimits } from "../protocol/limits.js";
import { isObject } from "../protocol/proto-json.js";
import { CardWatch, type SkillVeto } from "./card-watch.js";
import { choosePresenter } from "./credentials/choose.js";
import { logAlert } from "./discovery/card-alerts.js";
import { withCardCredential } from "./discovery/card-credential.js";
import { type DiscoverOptions, type Discovery, discover } from "./discovery/discover.js";
import { fetchJson } from "./discovery/fetch-json.js";
import { DEFAULT_CLIENT_LIMITS } from "./limits.js";
import { Link } from "./link.js";
import type { ConnectOptions } from "./options.js";
import { Peer } from "./peer.js";
import { PeerKeys } from "./peer-keys.js";
import { openRoutes } from "./route.js";

/** Finds and checks an agent's card, and picks the way to call it. */
export function connect(url: string | URL, options: ConnectOptions = {}): Promise<Peer> {
  return openPeer(url, options);
}

export async function openPeer(url: string | URL, given: ConnectOptions, veto?: SkillVeto): Promise<Peer> {
  const options = { ...given, alert: given.alert ?? logAlert };
  const limits = resolveLimits(DEFAULT_CLIENT_LIMITS, options.limits);
  const finding = withCardCredential(url, options);
  const { tls } = finding;
  const found = await discover(url, finding);
  const { agentUrl, card, endpoints } = found;
  const presenter = choosePresenter(options.auth, agentUrl, card);

  const signs = declares(card, INTEGRITY_EXTENSION) && !options.dangerouslyIgnoreReceipts;
  // Receipts exist only in 1.0, so an older interface is the last choice.
  const preferred = signs ? endpoints.toSorted((a, b) => b.version.localeCompare(a.version)) : endpoints;
  const again = { ...finding, refresh: true, signal: undefined };
  const reload = async (): Promise<JWK[]> => receiptKeys(await discover(url, again), again);
  const keys = signs ? new PeerKeys(await receiptKeys(found, finding), reload) : undefined;

  const own = tls && !options.dispatcher ? await newDispatcher(tls) : undefined;
  const dispatcher = options.dispatcher ?? own ?? (await defaultDispatcher());
  const routes = await openRoutes(preferred, { limits, tls, dispatcher });
  const watch = new CardWatch(found, () => discover(url, again), limits.cardMs, veto);
  const link = new Link({ url: agentUrl, card, routes, presenter, keys, limits, watch, options });
  return new Peer(link, async () => {
    routes.close();
    await own?.destroy();
  });
}

/** The keys that verified the card. An unsigned card is trusted for its origin alone, and so are the keys there. */
async function receiptKeys({ agentUrl, keys }: Discovery, options: DiscoverOptions): Promise<JWK[]> {
  if (keys.length > 0) return keys;
  const url = new URL(`${agentUrl}/.well-known/jwks.json`);
  const fetched = await fetchJson(url, options);
  const listed = "json" in fetched && isObject(fetched.json) ? fetched.json.keys : undefined;
  if (Array.isArray(listed) && listed.length > 0 && listed.every(isObject)) return listed;
  const message = `The card of ${agentUrl} promises signed receipts, but ${url.href} has no keys to check them with`;
  throw new A2AError("UNTRUSTED_PEER", `${message}. Publish the keys there, or pin them with the keys option`);
}
