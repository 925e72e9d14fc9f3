// Spans go through the OpenTelemetry API, which is loaded only once an SDK has registered itself. Without one, a
// caller's `traceparent` still reaches the audit record and the peers that its task calls.

import { createRequire } from "node:module";
import type * as otel from "@opentelemetry/api";
import type { AuditRecord } from "../store/audit-contract.js";

/** The headers of W3C Trace Context. Plain JSON, so it is stored with a turn's input. */
export interface TraceContext {
  traceparent: string;
  tracestate?: string;
}

/** One request, served or made. */
export interface Traced {
  /** The parent of whatever the request causes. */
  readonly context: TraceContext;
  readonly traceId: string;
  readonly span?: otel.Span;
}

const TRACEPARENT = /^00-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}$/;
/** Printable ASCII, up to the length that section 3.3.1.5 asks us to pass on. */
const TRACESTATE = /^[ -~]{1,512}$/;
/** Where every copy of the API's version 1 keeps what was registered. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1");

let loaded: typeof otel | undefined;

function activeApi(): typeof otel | undefined {
  if (!(globalThis as { [REGISTRY]?: { trace?: unknown } })[REGISTRY]?.trace) return undefined;
  loaded ??= createRequire(import.meta.url)("@opentelemetry/api");
  return loaded;
}

/** For a request that we serve. A malformed `traceparent` is ignored, as the standard demands. */
export function traceInbound(request: { header(name: string): string | undefined }): Traced | undefined {
  const traceparent = request.header("traceparent");
  let parent: TraceContext | undefined;
  if (traceparent !== undefined && TRACEPARENT.test(traceparent)) {
    const tracestate = request.header("tracestate");
    parent = tracestate !== undefined && TRACESTATE.test(tracestate) ? { traceparent, tracestate } : { traceparent };
  }
  const api = activeApi();
  if (!api) return parent && traced(parent);
  return start(api, "a2a", api.SpanKind.SERVER, parent ? within(api, parent) : api.context.active());
}

/** For a request that we make: send `context` as headers. `parent` counts when no span is active. */
export function traceOutbound(parent?: TraceContext): Traced | undefined {
  const api = activeApi();
  if (!api) return parent && traced(parent);
  const context = parent && !api.trace.getActiveSpan() ? within(api, parent) : api.context.active();
  return start(api, "a2a", api.SpanKind.CLIENT, context);
}

/** Names a request's span after its audit record, and ends it. */
export function endTrace(trace: Traced | undefined, record: AuditRecord): void {
  if (!trace?.span) return;
  trace.span.updateName(`a2a ${record.method}`).setAttributes({
    "rpc.system": "a2a",
    "rpc.method": record.method,
    "a2a.agent": record.callee,
    "a2a.outcome": record.outcome,
    "a2a.task_id": record.task_id,
    "a2a.context_id": record.session_id,
  });
  end(trace.span, record.outcome === "ok" ? undefined : record.outcome);
}

/** Runs a handler inside a span, so that what it does and calls is traced beneath the request that began its turn. */
export function traceTurn<Result extends { state: string }>(
  parent: TraceContext | undefined,
  task: { id: string; contextId: string; skill: string; turn: number; attempt: number },
  run: () => Promise<Result>,
): Promise<Result> {
  const api = activeApi();
  if (!api) return run();
  const attributes = {
    "a2a.task_id": task.id,
    "a2a.context_id": task.contextId,
    "a2a.skill": task.skill,
    "a2a.turn": task.turn,
    "a2a.attempt": task.attempt,
  };
  // Whatever is active here may belong to another request that shared a commit with this one.
  const context = parent ? within(api, parent) : api.ROOT_CONTEXT;
  return tracer(api).startActiveSpan(`turn ${task.skill}`, { attributes }, context, async (span) => {
    let state = "TASK_STATE_FAILED";
    try {
      const result = await run();
      state = result.state;
      return result;
    } finally {
      end(span.setAttribute("a2a.state", state), state === "TASK_STATE_FAILED" ? state : undefined);
    }
  });
}

function tracer(api: typeof otel): otel.Tracer {
  return api.trace.getTracer("a2a-legate");
}

function traced(context: TraceContext, span?: otel.Span): Traced {
  return { context, traceId: context.traceparent.slice(3, 35), span };
}

function within(api: typeof otel, { traceparent, tracestate }: TraceContext): otel.Context {
  const [, traceId = "", spanId = "", flags = ""] = traceparent.split("-");
  const traceFlags = Number.parseInt(flags, 16);
  const traceState = api.createTraceState(tracestate);
  return api.trace.setSpanContext(api.ROOT_CONTEXT, { traceId, spanId, traceFlags, traceState, isRemote: true });
}

function start(api: typeof otel, name: string, kind: otel.SpanKind, context: otel.Context): Traced | undefined {
  const span = tracer(api).startSpan(name, { kind }, context);
  const ids = span.spanContext();
  if (!api.isSpanContextValid(ids)) return undefined;
  const traceparent = `00-${ids.traceId}-${ids.spanId}-${ids.traceFlags.toString(16).padStart(2, "0")}`;
  const tracestate = ids.traceState?.serialize();
  return traced(tracestate ? { traceparent, tracestate } : { traceparent }, span);
}

/** Only a code describes a failure: an exception's text could hold a message's content. */
function end(span: otel.Span, errorCode: string | undefined): void {
  if (errorCode && loaded) span.setStatus({ code: loaded.SpanStatusCode.ERROR, message: errorCode });
  span.end();
}
