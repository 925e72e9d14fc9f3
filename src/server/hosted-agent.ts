import type { Logger } from "pino";
import { GrantVerifier } from "../delegation/grant-verifier.js";
import { Engine } from "../engine/engine.js";
import { runnable } from "../engine/run-skill.js";
import type { Authenticator, Caller } from "../identity/contract.js";
import type { AgentCard } from "../protocol/card-types.js";
import { A2AError } from "../protocol/errors.js";
import { enforceRetention } from "../store/maintenance/retention.js";
import { Access, hasScopes, scopesFor } from "./access.js";
import { buildCard, type CardFacts, checkedCard } from "./agent-card.js";
import type { Agent } from "./define-agent.js";
import { integrityExtension } from "./integrity.js";
import type { Limits } from "./limits.js";
import { linkTo } from "./pages/options.js";
import { openPush, type Push } from "./push.js";
import type { Rooms } from "./room.js";
import type { Storage } from "./storages.js";

export interface Hosting extends Storage {
  /** Public, with a slash at its end. */
  url: string;
  grpcUrl?: string;
  authenticator: Authenticator;
  limits: Limits;
  rooms: Rooms;
  dataDir: string;
  log: Logger;
}

export function agentIdOf(agent: Agent): string {
  return agent.id ?? agent.name;
}

/** An agent's definition, joined to its store, engine and authenticator. */
export class HostedAgent {
  readonly definition: Agent;
  readonly hosting: Hosting;
  readonly access: Access;
  readonly engine: Engine;
  readonly push: Push | undefined;
  /** As the definition gives it. */
  readonly ownCard: AgentCard;
  readonly #facts: CardFacts;
  #stopRetention: (() => Promise<void>) | undefined;

  constructor(definition: Agent, hosting: Hosting) {
    const { url, grpcUrl, store, keys, observer, authenticator, limits, dataDir } = hosting;
    const agent = agentIdOf(definition);
    const log = hosting.log.child({ agent });
    this.definition = definition;
    this.hosting = hosting;
    this.access = new Access(definition, agent, authenticator);
    this.push = openPush(definition.push, {
      agent,
      name: definition.name,
      url,
      store,
      keys,
      log,
      alert: observer.alert,
      audit: (record) => observer.outbound(record),
    });
    this.#facts = {
      url,
      grpcUrl,
      authenticator,
      scopes: [...new Set([...scopesFor(definition, "GetTask"), ...scopesFor(definition, "SendMessage")])],
      pushNotifications: this.push !== undefined,
      extensions: [integrityExtension, ...(this.push ? [this.push.extension] : [])],
    };
    checkedCard(
      buildCard(definition, this.#facts, () => true),
      url,
    );
    this.ownCard = checkedCard(
      buildCard(definition, this.#facts, (skill) => !skill.extended),
      url,
    );
    const relays = definition.standIn !== undefined;
    const skills = new Map(Object.entries(definition.skills).map(([id, skill]) => [id, runnable(id, skill, relays)]));
    const { pages, tenant } = definition;
    const grants = definition.grants ?? (pages?.approvers && {});
    // Tenants share a URL, and a grant for one of them must not count at another.
    const ownUrl = tenant ? `${url}${tenant}/` : url;
    this.engine = new Engine({
      agent,
      skills,
      store,
      limits,
      log,
      observer,
      authority: {
        name: definition.name,
        url: ownUrl,
        keys,
        grants: grants && new GrantVerifier(grants, { url: ownUrl, dataDir, log }),
        pageFor: pages && ((request) => linkTo(pages, request)),
      },
      channels: { from: "caller", guard: definition.fileGuard },
    });
  }

  get card(): AgentCard {
    return this.definition.standIn?.card(this.ownCard) ?? this.ownCard;
  }

  async start(): Promise<void> {
    await this.definition.standIn?.start(this.engine.runtime);
    await this.engine.start();
    this.push?.start();
    const { agent, store, log } = this.engine.runtime;
    const { retentionMs } = this.definition;
    if (retentionMs !== undefined) this.#stopRetention = enforceRetention(store, agent, retentionMs, log);
  }

  async extendedCard(caller: Caller): Promise<AgentCard> {
    const { definition } = this;
    if (!this.card.capabilities.extendedAgentCard) {
      throw new A2AError("UNSUPPORTED_OPERATION", "This agent declares no extended card");
    }
    const built = buildCard(definition, this.#facts, (skill) => !skill.extended || hasScopes(caller, skill.scopes));
    const card = definition.extendedCard ? await definition.extendedCard(structuredClone(built), caller) : built;
    if (!card) throw new A2AError("EXTENDED_AGENT_CARD_NOT_CONFIGURED", "This agent has no extended card configured");
    return checkedCard(card, this.hosting.url);
  }

  async close(): Promise<void> {
    await this.engine.close(this.hosting.limits.shutdownMs);
    await this.definition.standIn?.close();
    await this.push?.close();
    await this.#stopRetention?.();
  }
}
