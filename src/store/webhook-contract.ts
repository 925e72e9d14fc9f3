// The event log is the outbox. A webhook is a position in its task's log, and the commit that appends an event
// also makes the task's idle webhooks due. A hidden task's webhooks wait until it is shown.

import type { Owner } from "./contract.js";

export interface NewWebhook {
  /** Unique within the task. Using an id again replaces the config, keeps key and position, and forgets failures. */
  id: string;
  /** A short key. Deliveries are shared out fairly between lanes. */
  lane: string;
  /** Sealed with the keyring: it holds the receiver's credentials. */
  config: string;
}

export interface Webhook extends NewWebhook {
  /** The store's own key, never used again. */
  key: number;
  owner: Owner;
  taskKey: number;
  taskId: string;
  /** The number of the last event that the receiver took. */
  delivered: number;
  /** Failures in a row. */
  failures: number;
  lastError?: string;
  givenUpAt?: number;
}

export interface ClaimedWebhook extends Webhook {
  /** Goes up with each claim. It fences `settle`. */
  claim: number;
}

export interface Settlement {
  delivered: number;
  failures: number;
  lastError?: string;
  /** `hold` keeps the claim. `release` makes the webhook due at once if events remain, and idle if none do. */
  next: { holdMs: number } | { retryInMs: number } | "release" | "give-up";
}

export interface WebhookStore {
  /** Starts after the task's latest event. False if that would give the task more than `max` webhooks. */
  put(owner: Owner, taskKey: number, webhook: NewWebhook, max: number): Promise<boolean>;
  /** Oldest first. */
  list(owner: Owner, taskKey: number): Promise<Webhook[]>;
  delete(owner: Owner, taskKey: number, id: string): Promise<void>;
  /** How many of an owner's webhooks have events waiting, counted up to `max`. */
  backlog(owner: Owner, max: number): Promise<number>;

  /**
   * Takes due webhooks, so that no replica gets them for `holdMs`: at most `perLane` for one lane, and none
   * for `skipLanes`. A long backlog for one lane does not make this slow.
   */
  claim(
    agent: string,
    query: { limit: number; perLane: number; skipLanes: readonly string[]; holdMs: number },
  ): Promise<ClaimedWebhook[]>;
  /** False if the webhook was deleted, replaced or claimed again meanwhile. */
  settle(webhook: ClaimedWebhook, settlement: Settlement): Promise<boolean>;
  /** Called after a commit of this store that made a webhook due. */
  onDue(listener: () => void): () => void;

  /** For operators: the webhooks that were given up, in the order of their keys. */
  givenUp(query: { after?: number; limit: number }): Promise<Webhook[]>;
  /** For operators: makes one given-up webhook, or all of them, due again. Gives the count. */
  retry(key?: number): Promise<number>;
}
