import { endTrace, type Traced } from "../audit/tracing.js";
import { digestOf } from "../protocol/digest.js";
import { A2AError } from "../protocol/errors.js";
import { bodyOf } from "../protocol/integrity.js";
import type { OperationName } from "../protocol/operations.js";
import { mediaTypeOf } from "../protocol/parts.js";
import type { Message, StreamResponse } from "../protocol/types.js";
import type { AuditRecord } from "../store/audit-contract.js";

interface Hop {
  callee: string;
  operation: OperationName;
  request: { message?: Message; id?: string; taskId?: string };
  trace: Traced | undefined;
}

/** Who the caller is, only the host of the client knows: it fills that in. */
export function outboundRecord(
  { callee, operation, request, trace }: Hop,
  first?: StreamResponse,
  error?: unknown,
): AuditRecord {
  const { message } = request;
  const seen = first && (bodyOf(first) as { id?: string; taskId?: string; contextId?: string });
  const record: AuditRecord = {
    ts: new Date().toISOString(),
    direction: "out",
    caller: "client",
    callee,
    method: operation,
    outcome: error === undefined ? "ok" : error instanceof A2AError ? error.code : "ABORTED",
    task_id: message?.taskId ?? request.taskId ?? request.id ?? seen?.id ?? seen?.taskId,
    session_id: seen?.contextId || message?.contextId,
    message_sha256: message && digestOf(message),
    content_type_tags: message && [...new Set(message.parts.map(mediaTypeOf))],
    outbound_urls: [callee],
    trace_id: trace?.traceId,
  };
  endTrace(trace, record);
  return record;
}
