import type { Task } from "./types.js";

/** The gRPC status names that we use, with their numbers. */
export const RPC_STATUS = {
  INVALID_ARGUMENT: 3,
  DEADLINE_EXCEEDED: 4,
  NOT_FOUND: 5,
  PERMISSION_DENIED: 7,
  RESOURCE_EXHAUSTED: 8,
  FAILED_PRECONDITION: 9,
  UNIMPLEMENTED: 12,
  INTERNAL: 13,
  UNAVAILABLE: 14,
  UNAUTHENTICATED: 16,
} as const;

export interface ErrorMapping {
  jsonRpc: number;
  http: number;
  status: keyof typeof RPC_STATUS;
  /** A refusal by the transport. It keeps its HTTP status under JSON-RPC, where other errors travel in a 200. */
  transport?: true;
}

/** How each error that can cross the wire appears in each binding (specification 5.4 and 9.5). */
export const WIRE_ERRORS = {
  TASK_NOT_FOUND: { jsonRpc: -32001, http: 404, status: "NOT_FOUND" },
  TASK_NOT_CANCELABLE: { jsonRpc: -32002, http: 400, status: "FAILED_PRECONDITION" },
  PUSH_NOTIFICATION_NOT_SUPPORTED: { jsonRpc: -32003, http: 400, status: "FAILED_PRECONDITION" },
  UNSUPPORTED_OPERATION: { jsonRpc: -32004, http: 400, status: "FAILED_PRECONDITION" },
  CONTENT_TYPE_NOT_SUPPORTED: { jsonRpc: -32005, http: 400, status: "INVALID_ARGUMENT" },
  INVALID_AGENT_RESPONSE: { jsonRpc: -32006, http: 500, status: "INTERNAL" },
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: { jsonRpc: -32007, http: 400, status: "FAILED_PRECONDITION" },
  EXTENSION_SUPPORT_REQUIRED: { jsonRpc: -32008, http: 400, status: "FAILED_PRECONDITION" },
  VERSION_NOT_SUPPORTED: { jsonRpc: -32009, http: 400, status: "FAILED_PRECONDITION" },
  PARSE_ERROR: { jsonRpc: -32700, http: 400, status: "INVALID_ARGUMENT" },
  INVALID_REQUEST: { jsonRpc: -32600, http: 400, status: "INVALID_ARGUMENT" },
  METHOD_NOT_FOUND: { jsonRpc: -32601, http: 404, status: "UNIMPLEMENTED" },
  INVALID_PARAMS: { jsonRpc: -32602, http: 400, status: "INVALID_ARGUMENT" },
  INTERNAL: { jsonRpc: -32603, http: 500, status: "INTERNAL" },
  UNAUTHENTICATED: { jsonRpc: -32000, http: 401, status: "UNAUTHENTICATED", transport: true },
  PERMISSION_DENIED: { jsonRpc: -32000, http: 403, status: "PERMISSION_DENIED", transport: true },
  TIMEOUT: { jsonRpc: -32000, http: 408, status: "DEADLINE_EXCEEDED", transport: true },
  TOO_LARGE: { jsonRpc: -32600, http: 413, status: "RESOURCE_EXHAUSTED", transport: true },
  RATE_LIMITED: { jsonRpc: -32000, http: 429, status: "RESOURCE_EXHAUSTED", transport: true },
  UNAVAILABLE: { jsonRpc: -32000, http: 503, status: "UNAVAILABLE", transport: true },
} as const satisfies Record<string, ErrorMapping>;

export type WireErrorCode = keyof typeof WIRE_ERRORS;

/** Errors that arise on this side and never cross the wire. */
export type LocalErrorCode =
  | "INVALID_CONFIGURATION"
  | "INVALID_CARD"
  | "CONNECTION_FAILED"
  | "URL_BLOCKED"
  | "UNTRUSTED_PEER"
  | "STREAM_CUT"
  | "STREAM_VIOLATION"
  | "CONTRACT_VIOLATION"
  | "TASK_FAILED"
  | "TASK_REJECTED"
  | "TASK_CANCELED"
  | "TASK_PAUSED";

export type ErrorCode = WireErrorCode | LocalErrorCode;

export interface FieldViolation {
  field: string;
  description: string;
}

export interface ErrorFields {
  /** Sent as the metadata of `google.rpc.ErrorInfo`. */
  metadata?: Record<string, string>;
  /** Sent as `google.rpc.BadRequest`. */
  violations?: FieldViolation[];
  /** Values for `WWW-Authenticate`. */
  challenges?: string[];
  retryAfterSeconds?: number;
  /** The task as last seen, when a call ended without a result. */
  task?: Task;
  cause?: unknown;
}

/** The one error class. Tell errors apart by `code`. */
export class A2AError extends Error {
  override readonly name = "A2AError";
  readonly code: ErrorCode;
  declare readonly metadata?: Record<string, string>;
  declare readonly violations?: FieldViolation[];
  declare readonly challenges?: string[];
  declare readonly retryAfterSeconds?: number;
  declare readonly task?: Task;

  constructor(code: ErrorCode, message: string, { cause, ...fields }: ErrorFields = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    Object.assign(this, fields);
  }
}

export function isWireCode(code: string): code is WireErrorCode {
  return Object.hasOwn(WIRE_ERRORS, code);
}

export function hasCode(error: unknown, code: ErrorCode): error is A2AError {
  return error instanceof A2AError && error.code === code;
}

/** The same for a missing task and for another owner's. */
export function taskNotFound(taskId: string): A2AError {
  return new A2AError("TASK_NOT_FOUND", "Task not found", { metadata: { taskId } });
}

export function invalidParams(...violations: FieldViolation[]): A2AError {
  return new A2AError("INVALID_PARAMS", `Invalid parameters: ${describeViolations(violations)}`, { violations });
}

export function describeViolations(violations: readonly FieldViolation[]): string {
  return violations.map(({ field, description }) => (field ? `${field}: ${description}` : description)).join("; ");
}

/** `message` names the setting at fault and the way out. */
export function badConfiguration(message: string, cause?: unknown): A2AError {
  return new A2AError("INVALID_CONFIGURATION", message, { cause });
}
