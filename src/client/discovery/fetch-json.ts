import { LRUCache } from "lru-cache";
import type { Dispatcher } from "undici";
import { describeUrl, type HttpResponse, httpRequest, newDispatcher, type ResponseHeaders } from "../../net/http.js";
import { parseJson } from "../../net/json.js";
import { canonicalJson, digestOf } from "../../protocol/digest.js";
import { A2AError } from "../../protocol/errors.js";
import type { Attempt, TlsOptions } from "../transports/transport.js";
import { isSameOrigin } from "./origins.js";

export interface FetchOptions {
  /** Gives the credential's headers. They are sent only after a 401 or 403, and only to the origin of the card's URL. */
  cardHeaders?: Attempt["headers"] | undefined;
  tls?: TlsOptions | undefined;
  /** For a proxy, or a test with no socket. It takes the place of `tls`, and has a cache of its own. */
  dispatcher?: Dispatcher | undefined;
  /** For an agent that does not know its own address: maps its card's endpoints and key URLs before they are judged. */
  rebase?: ((url: string, binding?: string) => string) | undefined;
  /** Asks the agent again, even if the cached copy is fresh. */
  refresh?: boolean | undefined;
  /** For each document. 10 seconds by default. */
  cardTimeoutMs?: number | undefined;
  /** 1 MiB by default. */
  cardBytes?: number | undefined;
  signal?: AbortSignal | undefined;
}

export type Fetched = { json: unknown } | { status: number; headers: ResponseHeaders };

interface Cached {
  body: Buffer;
  headers: ResponseHeaders;
  freshUntil: number;
}

export const MAX_CARD_BYTES = 1024 * 1024;
const MAX_NESTING = 64;
const MAX_REDIRECTS = 3;
const DEFAULT_TIMEOUT_MS = 10_000;
/** However long a peer asks for, a withdrawn key or skill is noticed within this time. */
const MAX_FRESH_SECONDS = 3600;

/** Holds bytes, so each caller parses and checks its own copy. Nothing that took a credential is kept. */
type Cache = LRUCache<string, Cached>;

/** Two dispatchers may lead to different servers under one URL. */
const caches = new WeakMap<object, Cache>();
const NO_DISPATCHER = {};

function cacheOf(dispatcher: object = NO_DISPATCHER): Cache {
  const cache: Cache =
    caches.get(dispatcher) ??
    new LRUCache({ max: 500, maxSize: 16 * MAX_CARD_BYTES, sizeCalculation: ({ body }) => body.length + 1 });
  caches.set(dispatcher, cache);
  return cache;
}

/** A card or a key set, by RFC 9111 as a private cache. Redirects are followed only within the origin. */
export async function fetchJson(url: URL, options: FetchOptions): Promise<Fetched> {
  const { tls, cardHeaders, cardBytes = MAX_CARD_BYTES } = options;
  const key = tls ? `${url.href} ${digestOf([String(tls.ca), String(tls.cert)])}` : url.href;
  const cache = cacheOf(options.dispatcher);
  const found = cache.get(key);
  const cached = found && found.body.length <= cardBytes ? found : undefined;
  if (cached && !options.refresh && Date.now() < cached.freshUntil) return { json: parseDocument(cached.body, url) };
  const own = tls && !options.dispatcher ? await newDispatcher(tls) : undefined;
  const dispatcher = options.dispatcher ?? own;
  try {
    let response = await follow(url, () => validatorsOf(cached), options, dispatcher);
    if (response.status === 304 && cached) {
      response = { status: 200, body: cached.body, headers: { ...cached.headers, age: "0", ...response.headers } };
    }
    remember(cache, key, response);
    if (cardHeaders && (response.status === 401 || response.status === 403)) {
      response = await follow(url, cardHeaders, options, dispatcher);
    }
    return response.status === 200 ? { json: parseDocument(response.body, url) } : response;
  } finally {
    await own?.destroy();
  }
}

export function parseDocument(bytes: Uint8Array, source: URL | string): unknown {
  try {
    const json = parseJson(bytes, MAX_NESTING);
    // A number such as 1e999 parses, but has no canonical form to sign or pin.
    canonicalJson(json);
    return json;
  } catch (cause) {
    const where = source instanceof URL ? describeUrl(source) : source;
    throw new A2AError("INVALID_CARD", `${where} cannot be read. ${(cause as Error).message}`, { cause });
  }
}

async function follow(
  start: URL,
  headersFor: Attempt["headers"],
  { cardTimeoutMs = DEFAULT_TIMEOUT_MS, cardBytes: maxBytes = MAX_CARD_BYTES, signal }: FetchOptions,
  dispatcher: Dispatcher | undefined,
): Promise<HttpResponse> {
  const deadline = Date.now() + cardTimeoutMs;
  let url = start;
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const headers = {
      ...(await headersFor("GET", describeUrl(url))),
      accept: "application/json",
      "a2a-version": "1.0",
    };
    const timeoutMs = hop === 0 ? cardTimeoutMs : Math.max(deadline - Date.now(), 1);
    const response = await httpRequest(url, { headers, timeoutMs, maxBytes, signal, dispatcher });
    const { location } = response.headers;
    if (![301, 302, 303, 307, 308].includes(response.status) || typeof location !== "string") return response;
    const next = URL.parse(location, url.href);
    if (!next || !isSameOrigin(next, start)) {
      const message = `${describeUrl(start)} redirects to another origin, ${next?.origin}, which is not followed`;
      throw new A2AError("UNTRUSTED_PEER", `${message}. If the agent has moved there, use that URL`);
    }
    next.host = start.host;
    url = next;
  }
  throw new A2AError("INVALID_CARD", `${describeUrl(start)} redirects more than ${MAX_REDIRECTS} times`);
}

function validatorsOf(cached: Cached | undefined): Record<string, string> {
  const { etag, "last-modified": modified } = cached?.headers ?? {};
  if (typeof etag === "string") return { "if-none-match": etag };
  return typeof modified === "string" ? { "if-modified-since": modified } : {};
}

function remember(cache: Cache, key: string, { status, headers, body }: HttpResponse): void {
  const control = String(headers["cache-control"] ?? "").toLowerCase();
  if (status !== 200 || control.includes("no-store")) {
    cache.delete(key);
    return;
  }
  const maxAge = /(?:^|[\s,])max-age="?(\d+)/.exec(control)?.[1];
  const expiresIn = (Date.parse(String(headers.expires)) - Date.parse(String(headers.date))) / 1000;
  const lifetime = control.includes("no-cache") ? 0 : Number(maxAge ?? expiresIn) || 0;
  const seconds = Math.min(lifetime - Math.max(Number(headers.age) || 0, 0), MAX_FRESH_SECONDS);
  cache.set(key, { body, headers, freshUntil: Date.now() + seconds * 1000 });
}
