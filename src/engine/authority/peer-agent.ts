import { connect } from "../../client/connect.js";
import { bearer, type Credential, type CredentialHeaders } from "../../client/credentials/credential.js";
import type { ConnectOptions } from "../../client/options.js";
import type { Peer } from "../../client/peer.js";
import { Exchange, type Subject } from "../../delegation/token-exchange.js";
import { credentialIn } from "../../identity/verifier.js";
import { badConfiguration } from "../../protocol/errors.js";
import type { AuditRecord } from "../../store/audit-contract.js";
import type { Runtime } from "../runtime.js";

/** How long a peer's card is used before it is read, and checked against its pin, again. */
const CARD_MS = 5 * 60_000;

export interface PeerOptions extends Omit<ConnectOptions, "auth" | "audit"> {
  /** An exchange calls on the caller's behalf. A credential calls in this agent's own name. */
  auth?: Exchange | Credential | readonly Credential[];
  /** This agent's name at the peer, for a grant that it passes on. With an exchange, the default is its actor. */
  actor?: string;
}

/** On whose behalf, and for which task, a peer is called. */
export interface Calling extends Subject {
  runtime: Runtime;
  taskId: string;
  contextId: string;
  /** Takes each hop's record in place of the audit log, and must pass it on. */
  audit?(record: AuditRecord): void;
}

/** Another agent that handlers may call. Nothing is fetched until one does. */
export class PeerAgent {
  readonly url: string;
  /** Tells a skill's peers apart in the store. */
  readonly key: string;
  readonly exchange: Exchange | undefined;
  readonly actor: string | undefined;
  readonly #options: ConnectOptions;
  #connected: { peer: Promise<Peer>; at: number } | undefined;

  constructor(url: string | URL, { auth, actor, ...options }: PeerOptions) {
    if (!URL.canParse(String(url)))
      throw badConfiguration("peer() takes the other agent's URL, such as https://agent.example.com.");
    this.url = String(url);
    this.key = `${this.url} ${options.tenant ?? ""}`;
    this.exchange = auth instanceof Exchange ? auth : undefined;
    this.actor = actor ?? this.exchange?.actor;
    this.#options = { ...options, auth: auth instanceof Exchange ? undefined : auth };
  }

  /** The peer as one task calls it: with that caller's exchanged token, and with each hop in the audit log. */
  async open(calling: Calling): Promise<Peer> {
    const { runtime, caller, taskId, contextId } = calling;
    const { exchange } = this;
    const keep = calling.audit ?? ((record: AuditRecord): void => runtime.observer.outbound(record));
    const audit = (record: AuditRecord): void =>
      keep({
        ...record,
        caller: runtime.authority.name,
        on_behalf_of: caller.name,
        tenant: caller.tenant,
        task_id: taskId,
        session_id: contextId,
        child_task_id: record.task_id,
      });
    const peer = await this.connect(runtime);
    return peer.with(exchange ? { audit, auth: exchanged(exchange, calling) } : { audit });
  }

  protected connect({ observer }: Runtime): Promise<Peer> {
    if (!this.#connected || Date.now() - this.#connected.at > CARD_MS) {
      const peer = connect(this.url, { alert: observer.alert, ...this.#options });
      this.#connected = { peer, at: Date.now() };
      peer.catch(() => {
        this.#connected = undefined;
      });
    }
    return this.#connected.peer;
  }
}

function exchanged(exchange: Exchange, subject: Subject): Credential {
  const { satisfies, presenter } = bearer(() => exchange.tokenFor(subject));
  const refused = ({ authorization }: CredentialHeaders): boolean => {
    exchange.forget(subject, credentialIn(authorization, "bearer") ?? "");
    return true;
  };
  return { satisfies, presenter: (target) => ({ ...presenter(target), refused }) };
}

/** Names a peer for a skill's `calls`, and for `task.call`. */
export function peer(url: string | URL, options: PeerOptions = {}): PeerAgent {
  return new PeerAgent(url, options);
}
