import { auditedTypes, auditedUrl } from "../audit/request-fields.js";
import { endTrace, type Traced } from "../audit/tracing.js";
import { digestOf } from "../protocol/digest.js";
import { A2AError } from "../protocol/errors.js";
import { bodyOf } from "../protocol/integrity.js";
import type { OperationName } from "../protocol/operations.js";
import type { SendMessageRequest, StreamResponse } from "../protocol/types.js";
import type { AuditRecord } from "../store/audit-contract.js";

interface Hop {
  callee: string;
  operation: OperationName;
  request: Partial<SendMessageRequest> & { id?: string; taskId?: string; url?: string };
  /** The card's names for the credentials that are shown. */
  schemes: string | undefined;
  trace: Traced | undefined;
}

/** Who the caller is, only the host of the client knows: it fills that in. */
export function outboundRecord(
  { callee, operation, request, schemes, trace }: Hop,
  first?: StreamResponse,
  error?: unknown,
): AuditRecord {
  const { message, configuration, url = configuration?.taskPushNotificationConfig?.url } = request;
  const target = url && auditedUrl({ url });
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
    auth_scheme: schemes,
    message_sha256: message && digestOf(message),
    content_type_tags: message && auditedTypes(message.parts),
    outbound_urls: target ? [callee, target] : [callee],
    trace_id: trace?.traceId,
  };
  endTrace(trace, record);
  return record;
}
