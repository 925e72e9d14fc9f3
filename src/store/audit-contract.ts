/** One hop, inbound or outbound. It holds no credential and no message content. */
export interface AuditRecord {
  /** ISO 8601. */
  ts: string;
  direction: "in" | "out";
  /** A readable name, or "anonymous". */
  caller: string;
  callee: string;
  method: string;
  /** "ok", or an error code. */
  outcome: string;
  task_id?: string;
  /** On a call that a task makes: the peer's task. `task_id` is then the parent. */
  child_task_id?: string;
  /** The contextId. */
  session_id?: string;
  auth_scheme?: string;
  issuer?: string;
  tenant?: string;
  on_behalf_of?: string;
  /** Whose grant or approval came with the request. */
  approver?: string;
  /** Of the whole message, as RFC 8785 JSON. */
  message_sha256?: string;
  content_type_tags?: string[];
  /** Without their queries. */
  outbound_urls?: string[];
  trace_id?: string;
  /** How many alike refusals this record stands for, when it is more than one. */
  count?: number;
}

/** Copies of a record's fields that queries filter on, in their stored form. */
export interface AuditColumns {
  at: number;
  caller: string;
  taskId: string | null;
  outcome: string;
}

/** A record as stored. Each writer's records form a chain: see `audit-chain.ts`. */
export interface AuditRow extends AuditColumns {
  /** The store's own key. It grows, and pages follow it. */
  key: number;
  writer: string;
  /** From 1 within the writer, without gaps. */
  seq: number;
  /** The record as the JSON that was chained. */
  json: string;
  mac: string;
}

export type ChainHead = Pick<AuditRow, "writer" | "seq" | "mac">;

/** The last row that was pruned from a chain. The chain goes on from here. */
export interface AuditAnchor extends ChainHead {
  proof: string;
}

/** `caller` and `taskId` are scanned for. `since`, and with `taskId` also `until`, bound the scan. */
export interface AuditQuery {
  caller?: string;
  taskId?: string;
  outcome?: "ok" | "refused";
  since?: number;
  until?: number;
  /** Continues from a key, in the direction of the listing. */
  after?: number;
  descending?: boolean;
  limit: number;
}

export interface AuditStore {
  /** For a record that belongs to no change of a task. */
  append(record: AuditRecord): Promise<void>;
  query(query: AuditQuery): Promise<AuditRow[]>;
  /** The last row of each writer, pruned or not. */
  heads(): Promise<ChainHead[]>;
  anchors(): Promise<AuditAnchor[]>;
  /** Every key that may have made a chain or an anchor, those of retired secrets too. */
  keys(): Promise<Buffer[]>;
}
