import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../client/connect.js";
import { withCardCredential } from "../client/discovery/card-credential.js";
import { type Inspection, inspect } from "../client/discovery/inspect.js";
import { type Pin, readPin } from "../client/discovery/lock-file.js";
import { agentUrlOf, operatorUrl } from "../client/discovery/origins.js";
import { DEFAULT_CLIENT_LIMITS } from "../client/limits.js";
import type { ConnectOptions } from "../client/options.js";
import type { Peer } from "../client/peer.js";
import { Exchange } from "../delegation/token-exchange.js";
import type { Runtime } from "../engine/runtime.js";
import type { AgentCard, Binding } from "../protocol/card-types.js";
import { digestOf } from "../protocol/digest.js";
import { A2AError, hasCode } from "../protocol/errors.js";
import { MAX_MS, resolveLimits } from "../protocol/limits.js";
import { driftAlerts } from "./card-drift.js";
import type { UpstreamOptions } from "./options.js";
import { rebase } from "./rebase.js";

const CARD_SPACE = "gateway cards";
const DEFAULT_WATCH_MS = 30_000;
const RETRY_MS = 1000;

/** The card that was last accepted. Receipts name the agent, so it keeps the name under which it was first seen. */
interface Seen extends Pin {
  name: string;
}

/** Keeps a checked connection to one upstream, and watches its card. */
export class Upstream {
  readonly home: URL;
  /** As last accepted, by this process or an earlier one. It is the same object until it changes. */
  card: AgentCard | undefined;
  /** Why no new message should be taken, as far as is known. */
  problem: unknown = new A2AError("CONNECTION_FAILED", "The upstream has not been reached yet");
  readonly #options: ConnectOptions;
  readonly #watchMs: number;
  readonly #reconnectMs: number;
  readonly #closing = new AbortController();
  #runtime!: Runtime;
  #seen: Seen | undefined;
  #peer: Peer | undefined;
  #fingerprint: string | undefined;
  #reading: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #logged: string | undefined;

  constructor({
    url,
    auth,
    actor: _actor,
    startMs: _startMs,
    makesContextIds: _makes,
    watchMs,
    ...options
  }: UpstreamOptions) {
    this.home = operatorUrl(url, "The upstream's URL", true);
    this.#options = {
      ...options,
      auth: auth instanceof Exchange ? undefined : auth,
      dangerouslyAllowHttp: this.home.protocol === "http:",
      // This class does the watching, as it must also notice a change while nobody calls.
      limits: { ...options.limits, cardMs: MAX_MS },
      refresh: true,
      signal: this.#closing.signal,
    };
    this.#watchMs = watchMs ?? DEFAULT_WATCH_MS;
    this.#reconnectMs = resolveLimits(DEFAULT_CLIENT_LIMITS, options.limits).reconnectMs;
    // A lock file that cannot be read is the operator's mistake, and stops the start.
    this.#isPinned();
  }

  async start(runtime: Runtime): Promise<void> {
    this.#runtime = runtime;
    const stored = await runtime.store.entries.get(CARD_SPACE, this.#key);
    if (stored) this.#show(JSON.parse(stored));
    void this.read();
  }

  /** Reads the card now. Callers that ask together share one attempt, which never rejects. */
  read(): Promise<void> {
    this.#reading ??= this.#read()
      .then(
        () => this.#recovered(),
        (error) => this.#failed(error),
      )
      .then(() => {
        this.#reading = undefined;
        clearTimeout(this.#timer);
        const waitMs = this.problem ? Math.min(RETRY_MS, this.#watchMs) : this.#watchMs;
        if (!this.#closing.signal.aborted) this.#timer = setTimeout(() => this.read(), waitMs).unref();
      });
    return this.#reading;
  }

  /** A task that is taken over after a restart may be back before its upstream is, so this waits for a while. */
  async peer(): Promise<Peer> {
    const deadline = Date.now() + this.#reconnectMs;
    while (!this.#peer) {
      await this.read();
      if (this.#peer) break;
      if (Date.now() > deadline || hasCode(this.problem, "UNTRUSTED_PEER")) throw this.problem;
      await sleep(RETRY_MS, undefined, { signal: this.#closing.signal });
    }
    return this.#peer;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    clearTimeout(this.#timer);
    await this.#reading;
    await this.#peer?.close();
  }

  get #key(): string {
    return digestOf([this.#runtime.agent, this.home.href]);
  }

  async #read(): Promise<void> {
    const { home } = this;
    // A pin holds the keys that `legate card pin` found, and that looks for them only where the card says.
    const isPinned = this.#isPinned();
    const options: ConnectOptions = {
      alert: this.#runtime.observer.alert,
      rebase: (url, binding) => (isPinned && !binding ? url : rebase(home, url, binding)),
      ...this.#options,
    };
    const inspection = await inspect(home, withCardCredential(home, options));
    const fingerprint = digestOf([inspection.current, inspection.signature.state, inspection.pinned]);
    if (this.#peer && fingerprint === this.#fingerprint) return;
    const peer = await connect(home, {
      ...options,
      binding: options.binding ?? httpBindingOf(inspection.reading.card),
    });
    await this.#accept(inspection, peer);
    this.#replace(peer);
    this.#fingerprint = fingerprint;
  }

  async #accept({ current, pinned, reading }: Inspection, { card }: Peer): Promise<void> {
    const { agent, store, observer, log } = this.#runtime;
    const before = this.#seen;
    const seen: Seen = {
      keys: current.keys,
      card: { ...card, signatures: undefined },
      name: before?.name ?? card.name,
    };
    if (before && digestOf(before) === digestOf(seen)) return;
    // With a pin, discovery has raised the alerts.
    if (before && !pinned) for (const alert of driftAlerts(agent, before, seen)) observer.alert(alert);
    if (reading.faults.length > 0) log.warn({ faults: reading.faults }, "The upstream's card has faults");
    await store.entries.put(CARD_SPACE, this.#key, JSON.stringify(seen));
    this.#show(seen);
  }

  #show(seen: Seen): void {
    this.#seen = seen;
    this.card = { ...seen.card, name: seen.name };
  }

  /** Turns that are under way keep the old connection until their deadline. */
  #replace(peer: Peer | undefined): void {
    if (this.#peer) setTimeout(this.#peer.close, this.#runtime.limits.turnMs).unref();
    this.#peer = peer;
  }

  #recovered(): void {
    if (this.problem) this.#runtime.log.info({ url: this.home.href }, "The upstream is reached");
    this.problem = this.#logged = undefined;
  }

  /** A card that is broken or slow for now causes no outage. One that is not trusted does. */
  #failed(error: unknown): void {
    if (this.#closing.signal.aborted) return;
    if (hasCode(error, "UNTRUSTED_PEER")) this.#replace(undefined);
    this.problem = !this.#peer || hasCode(error, "CONNECTION_FAILED") ? error : undefined;
    if (String(error) !== this.#logged) this.#runtime.log.warn(`The upstream's card cannot be used. ${error}`);
    this.#logged = String(error);
  }

  #isPinned(): boolean {
    return readPin(this.#options.lockFile, agentUrlOf(this.home)) !== undefined;
  }
}

/** The operator named an HTTP port. A card's gRPC port, which it may list first, is often not reachable. */
function httpBindingOf({ supportedInterfaces }: AgentCard): Binding | undefined {
  const listed = supportedInterfaces.map(({ protocolBinding }) => protocolBinding);
  return listed.find((binding) => binding === "JSONRPC" || binding === "HTTP+JSON");
}
