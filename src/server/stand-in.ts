import type { Runtime } from "../engine/runtime.js";
import type { AgentCard } from "../protocol/card-types.js";
import type { SendMessageRequest } from "../protocol/types.js";

/**
 * Makes an agent stand in for another, as a gateway's does. Its one skill takes every message, its receipts say that
 * they are relayed, and a turn that runs again after a crash goes on from the artifacts as they stand.
 */
export interface StandIn {
  /** Called before any task runs. It must not wait for the other agent. */
  start(runtime: Runtime): Promise<void>;
  /** While the other agent's card is not known: one attempt to read it. It never rejects. */
  ready(): Promise<void> | undefined;
  /** The card to publish in place of the agent's `own`. It is the same object until it changes. */
  card(own: AgentCard): AgentCard;
  /** The last check of a message before it is stored. */
  admit(request: SendMessageRequest): Promise<void> | undefined;
  close(): Promise<void>;
}
