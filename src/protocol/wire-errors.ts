// An A2AError to and from the error bodies of each binding (specification 9.5, 10.6 and 11.6).

import type { Version } from "./dialects/dialect.js";
import {
  A2AError,
  type ErrorFields,
  type ErrorMapping,
  isWireCode,
  WIRE_ERRORS,
  type WireErrorCode,
} from "./errors.js";
import { isObject } from "./proto-json.js";

const ERROR_INFO = "type.googleapis.com/google.rpc.ErrorInfo";
const BAD_REQUEST = "type.googleapis.com/google.rpc.BadRequest";
const RETRY_INFO = "type.googleapis.com/google.rpc.RetryInfo";

/** How much of a peer's error is kept. */
const MAX_TEXT = 2000;
const MAX_ITEMS = 20;

export function mappingOf(error: A2AError): ErrorMapping {
  return WIRE_ERRORS[isWireCode(error.code) ? error.code : "INTERNAL"];
}

/** The `google.rpc` details, each as the ProtoJSON of an `Any`. */
export function errorDetails({ code, metadata, violations, retryAfterSeconds }: A2AError): object[] {
  const details: object[] = [
    { "@type": ERROR_INFO, reason: code, domain: "a2a-protocol.org", ...(metadata && { metadata }) },
  ];
  if (violations) details.push({ "@type": BAD_REQUEST, fieldViolations: violations });
  if (retryAfterSeconds) details.push({ "@type": RETRY_INFO, retryDelay: `${Math.ceil(retryAfterSeconds)}s` });
  return details;
}

/** The `error` member of a response. Clients of the older dialects read `data` as an object. */
export function toJsonRpcError(error: A2AError, version: Version): object {
  const details = errorDetails(error);
  return { code: mappingOf(error).jsonRpc, message: error.message, data: version === "1.0" ? details : { details } };
}

/** A whole body. The REST binding of 0.3 answers with a bare JSON-RPC error object. */
export function toRestError(error: A2AError, version: Version, http = mappingOf(error).http): object {
  if (version !== "1.0") return toJsonRpcError(error, version);
  const { status } = mappingOf(error);
  return { error: { code: http, status, message: error.message, details: errorDetails(error) } };
}

const BY_HTTP_STATUS: Readonly<Record<number, WireErrorCode>> = {
  400: "INVALID_REQUEST",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "METHOD_NOT_FOUND",
  405: "METHOD_NOT_FOUND",
  408: "TIMEOUT",
  413: "TOO_LARGE",
  415: "CONTENT_TYPE_NOT_SUPPORTED",
  429: "RATE_LIMITED",
  501: "UNSUPPORTED_OPERATION",
  502: "UNAVAILABLE",
  503: "UNAVAILABLE",
  504: "UNAVAILABLE",
};

/** For a `google.rpc.Status` that names no reason. */
const BY_RPC_STATUS: ReadonlyMap<unknown, WireErrorCode> = new Map([
  ["INVALID_ARGUMENT", "INVALID_PARAMS"],
  ["DEADLINE_EXCEEDED", "TIMEOUT"],
  ["NOT_FOUND", "TASK_NOT_FOUND"],
  ["PERMISSION_DENIED", "PERMISSION_DENIED"],
  ["RESOURCE_EXHAUSTED", "RATE_LIMITED"],
  ["FAILED_PRECONDITION", "UNSUPPORTED_OPERATION"],
  ["UNIMPLEMENTED", "UNSUPPORTED_OPERATION"],
  ["UNAVAILABLE", "UNAVAILABLE"],
  ["UNAUTHENTICATED", "UNAUTHENTICATED"],
]);

/** Where codes are shared, the first row of the table wins. -32000 says nothing by itself. */
const BY_JSON_RPC_CODE: ReadonlyMap<unknown, WireErrorCode> = new Map(
  Object.entries(WIRE_ERRORS)
    .filter(([, mapping]) => !("transport" in mapping))
    .map(([code, { jsonRpc }]) => [jsonRpc, code as WireErrorCode]),
);

/**
 * Reads a peer's error in any binding and dialect: a whole JSON-RPC response, a REST body, a bare error object, or
 * undefined when the body was not JSON. `fields` holds what the headers said. The message is the peer's own text.
 */
export function fromWireError(body: unknown, httpStatus = 200, fields: ErrorFields = {}): A2AError {
  const outer = isObject(body) ? body : {};
  const error = isObject(outer.error) ? outer.error : outer;
  const listed = error.details ?? (isObject(error.data) ? error.data.details : error.data);
  const details = Array.isArray(listed) ? listed.filter(isObject) : [];
  const detail = (type: string): Record<string, unknown> => details.find((item) => item["@type"] === type) ?? {};

  const { reason, metadata } = detail(ERROR_INFO);
  const byHttp = BY_HTTP_STATUS[httpStatus];
  const code =
    (typeof reason === "string" && isWireCode(reason) ? reason : undefined) ??
    (byHttp && "transport" in WIRE_ERRORS[byHttp] ? byHttp : undefined) ??
    BY_JSON_RPC_CODE.get(error.code) ??
    BY_RPC_STATUS.get(error.status) ??
    byHttp ??
    "INTERNAL";

  const found: ErrorFields = {};
  if (isObject(metadata)) {
    const entries = Object.entries(metadata).slice(0, MAX_ITEMS);
    found.metadata = Object.fromEntries(entries.map(([key, value]) => [key, clip(value)]));
  }
  const { fieldViolations } = detail(BAD_REQUEST);
  if (Array.isArray(fieldViolations)) {
    const violations = fieldViolations.slice(0, MAX_ITEMS).filter(isObject);
    found.violations = violations.map((item) => ({ field: clip(item.field), description: clip(item.description) }));
  }
  const retryAfterSeconds = Number.parseFloat(clip(detail(RETRY_INFO).retryDelay));
  if (retryAfterSeconds > 0) found.retryAfterSeconds = retryAfterSeconds;

  const text = clip(error.message) || clip(outer.error_description) || clip(outer.error) || clip(outer.detail);
  const fallback = httpStatus === 200 ? "The agent answered with an error" : `The agent answered HTTP ${httpStatus}`;
  return new A2AError(code, text || fallback, { ...found, ...fields });
}

function clip(value: unknown): string {
  return typeof value === "string" ? value.slice(0, MAX_TEXT) : "";
}
