import type { Logger } from "pino";
import type { AlertSink } from "../audit/alert.js";
import type { ChannelOptions } from "../content/channels.js";
import type { GrantVerifier } from "../delegation/grant-verifier.js";
import type { SigningKeys } from "../identity/signing-keys.js";
import type { AuthorizationRequest } from "../protocol/authorization.js";
import type { TaskState } from "../protocol/types.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { Store } from "../store/contract.js";
import type { Job } from "./authority/background.js";
import type { PeerAgent } from "./authority/peer-agent.js";
import type { Followers } from "./followers.js";
import type { Jobs } from "./jobs.js";
import type { Outcome } from "./outcome.js";
import type { Turn } from "./turn.js";

export interface EngineLimits {
  readonly streamBufferBytes: number;
  readonly turnMs: number;
  readonly concurrentTurns: number;
  readonly queuedTurns: number;
  readonly turnsPerCaller: number;
  readonly attempts: number;
  readonly stateBytes: number;
  readonly leaseMs: number;
  readonly authorizationMs: number;
}

/** A skill, as far as the engine cares. */
export interface Runnable {
  readonly id: string;
  readonly resumable: boolean;
  readonly mayReply: boolean;
  /** It copies another agent's artifacts, so after a crash it continues them. */
  readonly relays: boolean;
  readonly turnMs?: number;
  readonly calls: readonly PeerAgent[];
  run(turn: Turn): Promise<Outcome>;
}

export interface EngineObserver {
  readonly alert: AlertSink;
  outbound(record: AuditRecord): void;
  taskSettled(agent: string, state: TaskState): void;
}

/** The agent as others know it, and whose word it takes. */
export interface Authority {
  readonly name: string;
  readonly url: string;
  readonly keys: SigningKeys;
  readonly grants?: GrantVerifier;
  /** The page on which a person can answer a request, if there is one. */
  pageFor?(request: AuthorizationRequest): string | undefined;
}

export interface EngineOptions {
  /** The agent's name in the store. */
  readonly agent: string;
  readonly skills: ReadonlyMap<string, Runnable>;
  readonly store: Store;
  readonly limits: EngineLimits;
  readonly authority: Authority;
  readonly channels: ChannelOptions;
  readonly log: Logger;
  readonly observer: EngineObserver;
}

/** What the parts of one agent's engine share. */
export interface Runtime extends EngineOptions {
  readonly followers: Followers;
  readonly jobs: Jobs<Job>;
}
