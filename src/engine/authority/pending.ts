// What a paused task waits for, as its records hold it.

import type { GrantNeed } from "../../delegation/grant.js";
import type { AuthorizationAnswer, AuthorizationRequest } from "../../protocol/authorization.js";
import type { Keyring } from "../../store/keyring.js";
import type { Said } from "../turn-input.js";

export const PENDING_RECORD = "pending";

export interface Pending {
  /** Absent when a child asked a plain question. */
  request?: AuthorizationRequest;
  /** The record of the child that asks, when the task only passes its request up. */
  child?: string;
  need?: GrantNeed;
  /** The record that the answer goes into. */
  record?: string;
  /** Sealed: the private key for a credential's JWE. */
  key?: string;
}

/** What the turn passes down to a child when it runs again. */
export interface ChildAnswer {
  said?: Said;
  authorization?: AuthorizationAnswer & { requestId: string };
}

export function answerRecord(child: string): string {
  return `answer ${child}`;
}

/** The record that holds an answer until the turn has passed it down. */
export function answerFor(keyring: Keyring, child: string, answer: ChildAnswer): [string, string] {
  return [answerRecord(child), keyring.seal(JSON.stringify(answer), child)];
}

export function pendingOf(records: ReadonlyMap<string, string>): Pending | undefined {
  const json = records.get(PENDING_RECORD);
  return json === undefined ? undefined : JSON.parse(json);
}
