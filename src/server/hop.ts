import type { Traced } from "../audit/tracing.js";
import type { Caller } from "../identity/contract.js";
import type { A2AError } from "../protocol/errors.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { Owner } from "../store/contract.js";
import type { Exchange } from "./exchange.js";
import type { Hold } from "./room.js";

/** What the pipeline has learned about one request so far. */
export interface Hop {
  readonly exchange: Exchange;
  readonly audit: AuditRecord;
  /** By `performance.now()`. */
  readonly startedAt: number;
  readonly trace: Traced | undefined;
  caller?: Caller;
  owner?: Owner;
  /** The request's `tenant`, when it names no agent. */
  unknownTenant?: string;
  error?: A2AError;
  /** In the rooms for requests and for reads, if it is large. */
  held?: Hold;
  read?: Hold;
  /** The audit record went into the store together with a change of a task. */
  committed: boolean;
}
