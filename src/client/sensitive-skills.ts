import type { JWK } from "jose";
import type { Logger } from "pino";
import { defaultLog } from "../audit/log.js";
import { attestedUntil, cardDigest } from "../delegation/capability.js";
import type { AgentCard, AgentSkill } from "../protocol/card-types.js";
import { A2AError } from "../protocol/errors.js";

const SENSITIVE = ["admin", "deploy", "pay", "approv"];

export interface CapabilityOptions {
  /** This orchestrator's name in the tokens. */
  caller?: string;
  /** The public keys of whoever approves. */
  keys?: readonly JWK[];
  tokens?: readonly string[];
  /** A skill needs a token if a word of its id, name or tags starts with one of these. */
  sensitive?: readonly string[];
  /** Gets each decision. By default they go to standard error. */
  log?: Logger;
}

/** Decides whether a planner may route to one sensitive skill. Anything short of a valid token is a no. */
export class Clearance {
  private constructor(
    readonly agentUrl: string,
    readonly skill: string,
    private readonly until: number,
    private readonly log: Logger,
  ) {}

  /** Undefined for a skill that needs none. A card's name and tags can make its skill sensitive, never the reverse. */
  static async of(
    agentUrl: string,
    card: AgentCard,
    skill: AgentSkill,
    options: CapabilityOptions = {},
  ): Promise<Clearance | undefined> {
    const { caller, keys = [], tokens = [], sensitive = SENSITIVE } = options;
    const words = [skill.id, skill.name, ...skill.tags].join(" ").split(/[^\p{L}\p{N}]+|(?<=\p{Ll})(?=\p{Lu})/u);
    const spaced = ` ${words.join(" ").toLowerCase()}`;
    if (!sensitive.some((start) => spaced.includes(` ${start.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ")}`)))
      return undefined;
    const until = caller
      ? await attestedUntil(tokens, keys, { agentUrl, cardDigest: cardDigest(card), skill: skill.id, caller })
      : 0;
    return new Clearance(agentUrl, skill.id, until, options.log ?? defaultLog());
  }

  get holds(): boolean {
    return Date.now() < this.until;
  }

  /** Logs the decision, and gives the error if it is a refusal. */
  decide(holds = this.holds): A2AError | undefined {
    const { agentUrl, skill } = this;
    this.log[holds ? "info" : "warn"](
      { agentUrl, skill },
      holds ? "Routing to a sensitive skill" : "A sensitive skill is not routed to",
    );
    if (holds) return undefined;
    const message = `The skill ${JSON.stringify(skill)} of ${agentUrl} is sensitive, and no capability token is valid for its present card`;
    return new A2AError("UNTRUSTED_PEER", `${message}. An operator makes one with \`legate capability\``);
  }
}
