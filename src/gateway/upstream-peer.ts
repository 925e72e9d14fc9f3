import { addHeaders } from "../client/attempt.js";
import type { Peer } from "../client/peer.js";
import { type Calling, PeerAgent } from "../engine/authority/peer-agent.js";
import type { Caller } from "../identity/contract.js";
import type { UpstreamOptions } from "./options.js";
import type { Upstream } from "./upstream.js";

/** The upstream as a task's child. Every request to it names the verified caller, and has none of the caller's headers. */
export class UpstreamPeer extends PeerAgent {
  /** Not its URL, so that running tasks are found again after the upstream has moved. */
  override readonly key = "upstream";
  readonly #upstream: Upstream;
  readonly #headers: Record<string, string>;

  constructor(upstream: Upstream, { url, auth, actor, headers }: UpstreamOptions) {
    super(url, { auth, actor });
    this.#upstream = upstream;
    this.#headers = addHeaders({}, headers);
  }

  override async open(calling: Calling): Promise<Peer> {
    return (await super.open(calling)).with({ headers: { ...this.#headers, ...callerHeaders(calling.caller) } });
  }

  protected override connect(): Promise<Peer> {
    return this.#upstream.peer();
  }
}

function callerHeaders({ issuer, subject, tenant, client, scopes }: Caller): Record<string, string> {
  return {
    "legate-caller-issuer": encoded(issuer),
    "legate-caller-subject": encoded(subject),
    "legate-caller-scopes": scopes.map(encoded).join(" "),
    ...(tenant && { "legate-caller-tenant": encoded(tenant) }),
    ...(client && { "legate-caller-client": encoded(client) }),
  };
}

/** Percent-encodes all but visible ASCII, and the percent sign, so that no two values give one header. */
function encoded(value: string): string {
  return value.replace(/[^!-$&-~]/gu, encodeURIComponent);
}
