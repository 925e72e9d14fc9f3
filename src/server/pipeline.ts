// The one way of every request, in every binding and dialect:
// limits -> authenticate -> decode -> validate -> authorize -> operation -> audit. The binding then encodes.

import { traceInbound } from "../audit/tracing.js";
import type { EventStream } from "../engine/event-stream.js";
import { timestamp } from "../engine/task-log.js";
import type { Caller } from "../identity/contract.js";
import type { AgentCard } from "../protocol/card-types.js";
import { versionNotSupported } from "../protocol/dialects/index.js";
import { v1 } from "../protocol/dialects/v1.js";
import { type A2AError, invalidParams } from "../protocol/errors.js";
import { INTEGRITY_EXTENSION, NONCE_HEADER } from "../protocol/integrity.js";
import { isStreaming, type OperationName, parseRequest, type RequestOf } from "../protocol/operations.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { Admitted } from "./admitted.js";
import { CallerLimits, FailureThrottle } from "./caller-limits.js";
import type { Call, Endpoint, Exchange, Reply } from "./exchange.js";
import { activateExtensions } from "./extension-choice.js";
import { GuardedStream } from "./guarded-stream.js";
import type { Hop } from "./hop.js";
import type { HostedAgent } from "./hosted-agent.js";
import { type Attested, attestResult, attestStream } from "./integrity.js";
import { HANDLERS, type Handler } from "./operations.js";
import { weigh } from "./room.js";
import { safeError } from "./safe-error.js";

export class Pipeline implements Endpoint {
  readonly url: URL;
  readonly cards: ReadonlyMap<string, AgentCard>;
  readonly #agents: ReadonlyMap<string, HostedAgent>;
  /** Stands for all of them until the body has named one. They share its authenticator. */
  readonly #first: HostedAgent;
  readonly #name: string;
  readonly #limits: CallerLimits;
  readonly #throttle: FailureThrottle;

  constructor(agents: readonly HostedAgent[]) {
    this.#first = agents[0] as HostedAgent;
    const { url, limits, log, store } = this.#first.hosting;
    this.url = new URL(url);
    this.#agents = new Map(agents.map((agent) => [agent.definition.tenant ?? "", agent]));
    this.cards = new Map([...this.#agents].map(([tenant, { ownCard }]) => [tenant, ownCard]));
    this.#name = agents.length === 1 ? this.#first.definition.name : url;
    this.#limits = new CallerLimits(limits);
    this.#throttle = new FailureThrottle(limits, log, store.keyring.key("log source"));
  }

  async handle(exchange: Exchange): Promise<Reply> {
    const hop = this.#begin(exchange);
    let { hosting } = this.#first;
    let reply: Reply;
    try {
      const authenticated = hosting.authenticator.authenticate(exchange);
      const caller = authenticated instanceof Promise ? await authenticated : authenticated;
      identify(hop, caller);
      const counted = this.#first.access.ownerOf(caller).id;
      this.#limits.countRequest(counted);

      const { operation, dialect, params, alias } = await this.#decode(hop, counted);
      hop.audit.method = operation;
      const request = parseRequest(operation, params);

      const agent = this.#agentFor(hop, request.tenant);
      hosting = agent.hosting;
      if (dialect.version !== "1.0" && agent.definition.olderVersions === false)
        throw versionNotSupported(dialect.version, [v1]);
      const owner = agent.access.ownerOf(caller);
      hop.owner = owner;
      agent.access.requireScopes(caller, operation);
      // For a message, the policy is asked once its skill is known.
      if (agent.definition.policy && !("message" in request))
        await agent.access.askPolicy({
          caller,
          operation,
          request: "requestId" in request ? { id: request.id } : request,
        });
      const reading = "message" in request && agent.definition.standIn?.ready();
      if (reading) await reading;
      const extensions = activateExtensions(agent.card, exchange);

      const admitted: Admitted = { hop, agent, caller, owner, operation, dialect, alias, extensions };
      reply = await (isStreaming(operation) ? this.#stream(admitted, request, counted) : unary(admitted, request));
    } catch (error) {
      reply = { error: this.#refuse(hop, safeError(error, hosting.log)) };
    }
    const audited = hosting.observer.inbound(hop);
    if (audited) await audited;
    if (hop.held) hosting.rooms.requests.release(hop.held);
    if (hop.read) hosting.rooms.reads.release(hop.read);
    return reply;
  }

  #begin(exchange: Exchange): Hop {
    const trace = traceInbound(exchange);
    const audit: AuditRecord = {
      ts: timestamp(Date.now()),
      direction: "in",
      caller: "anonymous",
      callee: this.#name,
      method: "unknown",
      outcome: "ok",
      trace_id: trace?.traceId,
    };
    return { exchange, audit, trace, startedAt: performance.now(), committed: false };
  }

  /** A body takes room by its declared length while it arrives, and then by its weight. */
  #decode(hop: Hop, caller: string): Call | Promise<Call> {
    const { limits, rooms } = this.#first.hosting;
    const declared = Number(hop.exchange.header("content-length"));
    if (declared <= limits.requestBytes) hop.held = rooms.requests.take(caller, declared);
    return hop.exchange.decode((bytes, values) => {
      hop.held = rooms.requests.take(caller, weigh(bytes, values, limits), hop.held);
    });
  }

  /** A lone agent without a tenant takes every request, whatever tenant a client adds. */
  #agentFor(hop: Hop, tenant = ""): HostedAgent {
    const agent = this.#agents.get(tenant) ?? (this.#agents.size === 1 ? this.#agents.get("") : undefined);
    if (!agent) {
      hop.unknownTenant = tenant;
      throw invalidParams({ field: "tenant", description: "must be the tenant in the interface of an agent's card" });
    }
    hop.audit.callee = agent.definition.name;
    return agent;
  }

  async #stream(admitted: Admitted, request: RequestOf<OperationName>, counted: string): Promise<Reply> {
    const release = this.#limits.openStream(counted);
    try {
      const events = (await run(admitted, request)) as EventStream;
      const attested = attestation(admitted, request);
      const stream = attested ? attestStream(admitted.agent.hosting.signer, attested, events) : events;
      return { stream: new GuardedStream(stream, admitted, release), extensions: admitted.extensions };
    } catch (error) {
      release();
      throw error;
    }
  }

  #refuse(hop: Hop, refusal: A2AError): A2AError {
    const failed = refusal.code === "UNAUTHENTICATED";
    const error = failed ? this.#throttle.failed(refusal, hop.exchange.remoteAddress) : refusal;
    hop.error = error;
    hop.audit.outcome = error.code;
    return error;
  }
}

function identify(hop: Hop, caller: Caller): void {
  const { audit } = hop;
  hop.caller = caller;
  // A client that acts for someone is the caller. Its own token names it as both.
  const delegated = caller.claims.act !== undefined && caller.client !== undefined;
  audit.caller = delegated ? (caller.client as string) : caller.name;
  audit.on_behalf_of = delegated ? caller.name : undefined;
  audit.auth_scheme = caller.schemes.join("+");
  audit.issuer = caller.issuer;
  audit.tenant = caller.tenant;
}

function run(admitted: Admitted, request: RequestOf<OperationName>): Promise<unknown> {
  return (HANDLERS[admitted.operation] as Handler<OperationName>)(admitted, request);
}

async function unary(admitted: Admitted, request: RequestOf<OperationName>): Promise<Reply> {
  const plain = await run(admitted, request);
  const attested = attestation(admitted, request);
  const result = attested ? await attestResult(admitted.agent.hosting.signer, attested, plain) : plain;
  return { result, extensions: admitted.extensions };
}

function attestation(
  { agent, caller, operation, dialect, extensions, hop }: Admitted,
  request: unknown,
): Attested | undefined {
  if (dialect.version !== "1.0" || !extensions.includes(INTEGRITY_EXTENSION)) return undefined;
  const relayed = agent.definition.standIn !== undefined;
  return { agent: agent.card.name, caller, operation, request, nonce: hop.exchange.header(NONCE_HEADER), relayed };
}
