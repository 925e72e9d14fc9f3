import type { Runtime } from "../engine/runtime.js";
import type { AgentCard } from "../protocol/card-types.js";
import type { SendMessageRequest } from "../protocol/types.js";
import { type Agent, defineAgent } from "../server/define-agent.js";
import type { StandIn } from "../server/stand-in.js";
import { unavailable } from "./failures.js";
import { Files } from "./files.js";
import { Ids } from "./ids.js";
import { Mask } from "./mask.js";
import type { GatewayOptions } from "./options.js";
import { placeholderCard, publicCard } from "./public-card.js";
import { Relay, type RelayParts } from "./relay.js";
import { Upstream } from "./upstream.js";
import { UpstreamPeer } from "./upstream-peer.js";

/** An agent that relays to another. Pass it to `serve` or `openSite`, once. */
export function gatewayAgent(options: GatewayOptions): Agent {
  const { upstream: _, inlineFiles: _inline, extendedCard, data, produces, grant, turnMs, ...definition } = options;
  const gateway = new Gateway(options);
  return defineAgent({
    ...definition,
    name: options.name ?? options.id,
    description: options.description ?? "The agent behind this gateway has not been reached yet.",
    standIn: gateway,
    extendedCard: extendedCard ? (own) => gateway.extendedCard(own) : undefined,
    skills: {
      relay: {
        description: "Relays a message to the upstream",
        // Cards are careless about their modes, so unless the operator lists some, the upstream decides.
        inputModes: options.inputModes ?? ["*/*"],
        data,
        produces,
        grant,
        turnMs,
        calls: [gateway.peer],
        resumable: true,
        mayReply: true,
        run: (task) => new Relay(gateway.parts, task).run(),
      },
    },
  });
}

class Gateway implements StandIn {
  readonly peer: UpstreamPeer;
  parts!: RelayParts;
  readonly #options: GatewayOptions;
  readonly #upstream: Upstream;
  #published: { from: AgentCard | undefined; card: AgentCard } | undefined;

  constructor(options: GatewayOptions) {
    this.#options = options;
    this.#upstream = new Upstream(options.upstream);
    this.peer = new UpstreamPeer(this.#upstream, options.upstream);
  }

  start(runtime: Runtime): Promise<void> {
    const [options, upstream] = [this.#options, this.#upstream];
    const [ids, files, mask] = [new Ids(runtime, options), new Files(options), new Mask(upstream.home)];
    this.parts = { options, upstream, peer: this.peer, ids, files, mask, log: runtime.log };
    return upstream.start(runtime);
  }

  ready(): Promise<void> | undefined {
    return this.#upstream.card ? undefined : this.#upstream.read();
  }

  card(own: AgentCard): AgentCard {
    const from = this.#upstream.card;
    if (!this.#published || this.#published.from !== from) {
      const card = from ? publicCard(own, from, this.#options, this.parts.mask) : placeholderCard(own);
      this.#published = { from, card };
    }
    return this.#published.card;
  }

  async extendedCard(own: AgentCard): Promise<AgentCard | undefined> {
    await this.#requireUpstream();
    const peer = await this.#upstream.peer();
    if (!peer.card.capabilities.extendedAgentCard) return undefined;
    const theirs = await peer.extendedCard().catch((cause) => {
      // An A2AError of the upstream's would reach the caller as it is.
      throw new Error("The upstream gave no extended card", { cause });
    });
    return publicCard(
      own,
      { ...theirs, name: this.#upstream.card?.name ?? theirs.name },
      this.#options,
      this.parts.mask,
    );
  }

  admit({ message: { parts } }: SendMessageRequest): Promise<void> | undefined {
    if (!this.#upstream.problem && !parts.some((part) => "url" in part)) return undefined;
    return this.parts.files.vet(parts).then(() => this.#requireUpstream());
  }

  close(): Promise<void> {
    return this.#upstream.close();
  }

  async #requireUpstream(): Promise<void> {
    const upstream = this.#upstream;
    // With no card at all, `ready` has just tried.
    if (upstream.problem && upstream.card) await upstream.read();
    if (upstream.problem) throw unavailable(upstream.problem);
  }
}
