import { lookup } from "node:dns/promises";
import type { Socket } from "node:net";
import type { buildConnector, Dispatcher } from "undici";
import { A2AError, badConfiguration } from "../protocol/errors.js";
import { parsePeerUrl } from "../protocol/peer-url.js";
import { literalAddress } from "./address.js";
import { AllowList, ANY_PUBLIC_HOST, LOCALHOST_ADDRESSES } from "./allow-list.js";
import { within } from "./deadline.js";
import { type Dialler, dialDirectly, dialThrough } from "./dial.js";
import {
  connectionFailed,
  describeUrl,
  type HttpOptions,
  type HttpResponse,
  httpRequest,
  loadUndici,
  newDispatcher,
} from "./http.js";

/** Gives every IP address of a name. */
export type Resolver = (hostname: string) => Promise<readonly string[]>;

export interface GuardOptions {
  /** Origins, wildcard domains, private ranges and `*`. By default `["*"]`: any public host, over HTTPS. */
  allow?: readonly string[];
  /** An egress proxy that accepts CONNECT. The checks still run here. Proxy variables in the environment are ignored. */
  proxy?: string;
  /** Certificate authorities to trust in place of Node's, in PEM. */
  ca?: string | Buffer;
  resolve?: Resolver;
  dial?: Dialler;
}

const LOOKUP_TIMEOUT_MS = 10_000;
const DIAL_TIMEOUT_MS = 4_000;
const MAX_ADDRESSES_TRIED = 4;

const systemResolver: Resolver = async (hostname) => (await lookup(hostname, { all: true })).map((it) => it.address);

/**
 * The one way to a URL that another party supplied. Each connection is made to an address that was classified just
 * before, so a name that changes its answer gains nothing. Connections are never shared between guards.
 */
export class OutboundGuard {
  private readonly list: AllowList;
  private readonly resolve: Resolver;
  private readonly dial: Dialler;
  private readonly ca?: string | Buffer;
  /** The system resolver has few threads, so a slow name may hold only one of them. */
  private readonly lookups = new Map<string, Promise<readonly string[]>>();
  private dispatcher?: Promise<Dispatcher>;

  constructor({ allow = [ANY_PUBLIC_HOST], proxy, ca, resolve = systemResolver, dial }: GuardOptions = {}) {
    if (proxy !== undefined && dial) throw badConfiguration("Give the outbound guard a proxy or a dialler, not both");
    this.list = new AllowList(allow);
    this.resolve = resolve;
    this.dial = proxy === undefined ? (dial ?? dialDirectly) : dialThrough(proxy);
    this.ca = ca;
  }

  /** Checks the text, and resolves and classifies the host, with no request. Throws URL_BLOCKED or CONNECTION_FAILED. */
  async check(target: string | URL): Promise<URL> {
    const url = this.admit(target);
    await this.addressesOf(url);
    return url;
  }

  /** As `httpRequest`, and throws URL_BLOCKED too. */
  async request(target: string | URL, options: Omit<HttpOptions, "dispatcher"> = {}): Promise<HttpResponse> {
    const url = this.admit(target);
    this.dispatcher ??= this.openDispatcher();
    return httpRequest(url, { ...options, dispatcher: await this.dispatcher });
  }

  /** Ends open connections and the requests on them. An idle connection does not keep the process alive. */
  async close(): Promise<void> {
    const { dispatcher } = this;
    this.dispatcher = undefined;
    await (await dispatcher)?.destroy();
  }

  private admit(target: string | URL): URL {
    const url = typeof target === "string" ? parsePeerUrl(target) : target;
    if (!url) throw new A2AError("URL_BLOCKED", "The URL is refused: it is not an absolute URL");
    const reason = this.list.refuseUrl(url);
    if (reason) throw blocked(url, reason);
    return url;
  }

  /** One bad address refuses the name: a mixed answer is how an attack looks. */
  private async addressesOf(url: URL): Promise<readonly string[]> {
    const literal = literalAddress(url.hostname);
    const addresses = literal ? [literal] : await this.lookUp(url);
    for (const address of addresses) {
      const reason = this.list.refuseAddress(url, address);
      if (reason) throw blocked(url, reason);
    }
    return addresses;
  }

  private async lookUp(url: URL): Promise<readonly string[]> {
    const { hostname } = url;
    if (hostname === "localhost") return LOCALHOST_ADDRESSES;
    try {
      const answer = this.lookups.get(hostname) ?? this.resolve(hostname).finally(() => this.lookups.delete(hostname));
      this.lookups.set(hostname, answer);
      const addresses = await within(LOOKUP_TIMEOUT_MS, answer, () => new Error("looking up the name timed out"));
      if (addresses.length === 0) throw new Error("the name has no address");
      return addresses;
    } catch (error) {
      throw connectionFailed(url, error);
    }
  }

  private async openDispatcher(): Promise<Dispatcher> {
    const { buildConnector } = await loadUndici();
    const startTls = buildConnector({ ca: this.ca, rejectUnauthorized: true, allowH2: false });
    const connect: buildConnector.connector = (target, done) => {
      this.connect(new URL(`${target.protocol}//${target.host}`)).then(
        (socket) =>
          target.protocol === "https:" ? startTls({ ...target, httpSocket: socket }, done) : done(null, socket),
        (error: Error) => done(error, null),
      );
    };
    return newDispatcher(connect);
  }

  private async connect(origin: URL): Promise<Socket> {
    const port = Number(origin.port || (origin.protocol === "https:" ? 443 : 80));
    let failure: unknown;
    for (const address of (await this.addressesOf(origin)).slice(0, MAX_ADDRESSES_TRIED)) {
      const attempt = new AbortController();
      const timer = setTimeout(() => attempt.abort(), DIAL_TIMEOUT_MS);
      try {
        return await this.dial(address, port, attempt.signal);
      } catch (error) {
        failure ??= attempt.signal.aborted ? new Error("connecting timed out") : error;
      } finally {
        clearTimeout(timer);
      }
    }
    throw failure;
  }
}

function blocked(url: URL, reason: string): A2AError {
  const shown = url.origin === "null" ? `with the scheme ${url.protocol}` : describeUrl(url);
  return new A2AError("URL_BLOCKED", `The URL ${shown} is refused: ${reason}`);
}
