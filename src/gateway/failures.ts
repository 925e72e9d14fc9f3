// What a caller is told when the upstream fails. The cause goes to the log, and the caller gets its id.

import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import { stackFrameIn } from "../content/stack-frames.js";
import { Outcome } from "../engine/outcome.js";
import type { StatusContent } from "../engine/task-log.js";
import { A2AError, type ErrorCode } from "../protocol/errors.js";
import type { Part } from "../protocol/types.js";
import type { Mask } from "./mask.js";

const MALFORMED = "gave an answer that is not valid A2A";
const NO_ACCESS = "did not accept the gateway's credential";

const FAILURES: Partial<Record<ErrorCode, string>> = {
  CONNECTION_FAILED: "cannot be reached",
  UNAVAILABLE: "is unavailable",
  RATE_LIMITED: "is overloaded",
  TIMEOUT: "did not answer in time",
  STREAM_CUT: "was lost before the task ended",
  TASK_NOT_FOUND: "no longer has this task",
  INVALID_AGENT_RESPONSE: MALFORMED,
  STREAM_VIOLATION: MALFORMED,
  TOO_LARGE: "took or gave more data than is allowed",
  CONTRACT_VIOLATION: "finished without the result that its card promises",
  INVALID_CARD: "has no usable agent card",
  UNTRUSTED_PEER: "has a card that the gateway does not trust",
  UNAUTHENTICATED: NO_ACCESS,
  PERMISSION_DENIED: NO_ACCESS,
};

/** The upstream's verdicts on the message, which the caller can act on. */
const REFUSALS: Partial<Record<ErrorCode, string>> = {
  INVALID_PARAMS: "refused the message as invalid",
  CONTENT_TYPE_NOT_SUPPORTED: "does not take the message's content type",
  UNSUPPORTED_OPERATION: "does not support this request",
  EXTENSION_SUPPORT_REQUIRED: "requires an extension that was not activated",
};

const FILE_FAULTS: Partial<Record<ErrorCode, string>> = {
  TOO_LARGE: "is too large",
  CONTENT_TYPE_NOT_SUPPORTED: "is served as another media type than its part declares",
};

/** How the official JavaScript SDK begins a status that quotes an exception, as it reads in JSON. */
const EXCEPTION = '"text":"Agent execution error';

function codeOf(error: unknown): ErrorCode {
  return error instanceof A2AError ? error.code : "INTERNAL";
}

function explain(what: string, cause: unknown, log: Logger): string {
  const errorId = randomUUID();
  log.warn({ err: cause, errorId }, what);
  return `${what}. The gateway's log has the details under the error id ${errorId}.`;
}

/** Refuses a message before a task exists, so that sending it again is safe. */
export function unavailable(problem: unknown): A2AError {
  const message = `The upstream agent ${FAILURES[codeOf(problem)] ?? "cannot be used"}. Try again later.`;
  return new A2AError("UNAVAILABLE", message, { retryAfterSeconds: 1 });
}

export function failedCall(error: unknown, log: Logger): Outcome {
  const refusal = REFUSALS[codeOf(error)];
  const text = explain(`The upstream agent ${refusal ?? FAILURES[codeOf(error)] ?? "failed"}`, error, log);
  return new Outcome(refusal ? "TASK_STATE_REJECTED" : "TASK_STATE_FAILED", { parts: [{ text }] });
}

export function unreadFile(error: unknown, log: Logger): Outcome {
  const text = explain(
    `A file that the message names by URL ${FILE_FAULTS[codeOf(error)] ?? "could not be read"}`,
    error,
    log,
  );
  return new Outcome("TASK_STATE_REJECTED", { parts: [{ text }] });
}

/** The last word of an upstream task that failed or was rejected, without what shows the upstream's insides. */
export function withoutInsides(content: StatusContent, mask: Mask, log: Logger): StatusContent {
  const said = JSON.stringify(content);
  if (said.includes(EXCEPTION) || stackFrameIn(said)) {
    return { parts: [{ text: explain("The upstream agent failed", new Error(said), log) }] };
  }
  const { parts = [], ...rest } = content;
  const shown = parts.flatMap((part): Part | [] => {
    if ("url" in part) return mask.whole(part.url) ? part : [];
    return "raw" in part ? part : mask.json(part);
  });
  return { ...mask.json(rest), parts: shown };
}
