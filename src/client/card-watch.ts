// A peer may be kept for days, so the checks of its card are repeated while it is in use.

import { within } from "../net/deadline.js";
import type { AgentCard } from "../protocol/card-types.js";
import { A2AError, hasCode } from "../protocol/errors.js";
import { SKILL_EXTENSION } from "../protocol/extensions.js";
import type { OperationName } from "../protocol/operations.js";
import type { SendMessageRequest } from "../protocol/types.js";
import type { Discovery } from "./discovery/discover.js";

/** A refused peer is read again this soon, so that an approval takes effect. */
const REFUSED_MS = 5000;

/** These hand the peer nothing new, and a task that is under way must stay within reach. */
const UNWATCHED: ReadonlySet<OperationName> = new Set(["GetTask", "SubscribeToTask", "CancelTask"]);

/** Gives the reason why a message may not go to `skill`, now that the agent has this card. */
export type SkillVeto = (skill: string, card: AgentCard) => A2AError | undefined;

/** What the latest reading of a peer's card allows. It reads on demand, and keeps no timer. */
export class CardWatch {
  #latest: Discovery;
  #refusal: A2AError | undefined;
  #reading: Promise<void> | undefined;
  #dueAt: number;

  constructor(
    found: Discovery,
    private readonly discover: () => Promise<Discovery>,
    private readonly everyMs: number,
    private readonly veto?: SkillVeto,
  ) {
    this.#latest = found;
    this.#dueAt = Date.now() + everyMs;
  }

  /** Throws unless the request may be sent. If the card must be read first, it gives a promise and rejects. */
  admit(operation: OperationName, request: object, deadline: number, signal?: AbortSignal): Promise<void> | undefined {
    if (UNWATCHED.has(operation)) return undefined;
    if (Date.now() < this.#dueAt) return void this.#judge(request);
    this.#reading ??= this.#read();
    return waitFor(this.#reading, deadline, signal).then(() => this.#judge(request));
  }

  #judge({ message, metadata }: Partial<SendMessageRequest>): void {
    const refusal = this.#refusal;
    // A run writes its task on its error, so each gets one of its own.
    if (refusal) throw new A2AError(refusal.code, refusal.message, { cause: refusal });
    this.#judgeSkill(message?.metadata?.[SKILL_EXTENSION]);
    this.#judgeSkill(metadata?.[SKILL_EXTENSION]);
  }

  #judgeSkill(skill: unknown): void {
    if (typeof skill !== "string") return;
    const { agentUrl, card, unapprovedSkills } = this.#latest;
    if (unapprovedSkills.includes(skill)) {
      const message = `The skill ${JSON.stringify(skill)} is new since the card of ${agentUrl} was pinned`;
      throw new A2AError("UNTRUSTED_PEER", `${message}. Review it with \`legate card diff\`, then pin the card again`);
    }
    const vetoed = this.veto?.(skill, card);
    if (vetoed) throw vetoed;
  }

  async #read(): Promise<void> {
    try {
      this.#latest = await this.discover();
      this.#refusal = undefined;
    } catch (error) {
      // A card that is broken or slow for now changes nothing: it causes no outage, and lifts no refusal.
      if (hasCode(error, "UNTRUSTED_PEER") || hasCode(error, "INVALID_CONFIGURATION")) this.#refusal = error;
    }
    this.#dueAt = Date.now() + (this.#refusal ? Math.min(REFUSED_MS, this.everyMs) : this.everyMs);
    this.#reading = undefined;
  }
}

/** The reading is shared, so it goes on whoever stops waiting. */
async function waitFor(reading: Promise<void>, deadline: number, signal: AbortSignal | undefined): Promise<void> {
  signal?.throwIfAborted();
  const read = new Promise<void>((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    void reading.then(resolve).then(() => signal?.removeEventListener("abort", abort));
  });
  const late = (): A2AError => new A2AError("TIMEOUT", "The agent's card was not read in time, so nothing was sent");
  await within(Math.max(deadline - Date.now(), 1), read, late);
}
