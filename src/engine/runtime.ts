import type { Logger } from "pino";
import type { AlertSink } from "../audit/alert.js";
import type { ChannelOptions } from "../content/channels.js";
import type { TaskState } from "../protocol/types.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { Store } from "../store/contract.js";
import type { Followers } from "./followers.js";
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
}

/** A skill, as far as the engine cares. */
export interface Runnable {
  readonly id: string;
  readonly resumable: boolean;
  readonly mayReply: boolean;
  readonly turnMs?: number;
  run(turn: Turn): Promise<Outcome>;
}

export interface EngineObserver {
  readonly alert: AlertSink;
  outbound(record: AuditRecord): void;
  taskSettled(agent: string, state: TaskState): void;
}

export interface EngineOptions {
  /** The agent's name in the store. */
  readonly agent: string;
  readonly skills: ReadonlyMap<string, Runnable>;
  readonly store: Store;
  readonly limits: EngineLimits;
  readonly channels: ChannelOptions;
  readonly log: Logger;
  readonly observer: EngineObserver;
}

/** What the parts of one agent's engine share. */
export interface Runtime extends EngineOptions {
  readonly followers: Followers;
}
