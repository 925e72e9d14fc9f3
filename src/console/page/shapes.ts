// What the console's server sends to its page.

import type { AlertRecord } from "../../audit/alert.js";
import type { Counts, TrafficPoint } from "../../audit/traffic-point.js";
import type { Verdict } from "../../audit/verdict.js";
import type { AuditRecord } from "../../store/audit-contract.js";

export interface Page<Item> {
  items: Item[];
  /** Continues the listing, when there is more. */
  next?: string;
}

export interface TaskLine {
  id: string;
  contextId: string;
  agent: string;
  skill: string;
  state: string;
  owner: string;
  tenant?: string;
  turn: number;
  updatedAt: number;
}

export interface TimelineItem {
  kind: "message" | "status" | "artifact" | "gap";
  /** The number of its first event. */
  seq: number;
  /** A state, or an artifact's name. */
  title: string;
  text: string;
  time?: string;
  chunks?: number;
}

export interface AuditLine {
  key: number;
  writer: string;
  seq: number;
  record: Partial<AuditRecord>;
}

/** One party in a delegation chain, with those that it called. */
export interface ChainNode {
  role: "principal" | "caller" | "agent" | "peer";
  name: string;
  note?: string;
  /** Set when the task is in this store. */
  taskId?: string;
  outcome?: string;
  children: ChainNode[];
}

export interface Drift {
  /** Of the alert. */
  id: string;
  ts: string;
  agentUrl: string;
  refused: boolean;
  changes: { kind: string; path: string; before?: unknown; after?: unknown }[];
  lockFile: string;
  /** Why it cannot be approved from here. */
  obstacle?: string;
}

export interface FailedWebhook {
  key: number;
  taskId: string;
  url?: string;
  caller?: string;
  failures: number;
  lastError?: string;
  givenUpAt: string;
}

export interface Verification {
  running: boolean;
  /** Records so far. */
  checked: number;
  verdict?: Verdict;
  error?: string;
  endedAt?: number;
}

/** By the path under `api/`. */
export interface Readings {
  summary: { store: string; alerts: number; cards: number; webhooks: number };
  overview: { stepMs: number; points: TrafficPoint[]; whole: TrafficPoint; open: Counts };
  tasks: Page<TaskLine>;
  task: { task: TaskLine; timeline: TimelineItem[]; chain: ChainNode[]; audit: AuditLine[] };
  audit: Page<AuditLine>;
  verification: Verification;
  alerts: Page<AlertRecord>;
  cards: Drift[];
  webhooks: Page<FailedWebhook>;
}

export type Action = "verify" | "acknowledge" | "approve" | "dismiss" | "retry";
