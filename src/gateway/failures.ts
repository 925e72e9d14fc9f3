// What a caller is told when the upstream fails. The cause goes to the log, and the caller gets its id.

import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import { Outcome } from "../engine/outcome.js";
import type { StatusContent } from "../engine/task-log.js";
import { A2AError, type ErrorCode } from "../protocol/errors.js";
import { textOf } from "../protocol/parts.js";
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

/** An exception that the official SDK put in a status, or a stack trace of Python, JavaScript, Java, .NET or Go. */
const EXCEPTION = /^Agent execution error|Traceback \(most recent|\n[ \t]+at [^\n]{1,300}:(line )?\d|goroutine \d+ \[/;

function codeOf(error: unknown): ErrorCode {
  return error instanceof A2AError ? error.code : "INTERNAL";
}

function explain(what: string, cause: unknown, log: Logger): string {
  const errorId = randomUUID();
  log.warn({ err: cause, errorId }, `The upstream ${what}`);
  return `The upstream agent ${what}. The gateway's log has the details under the error id ${errorId}.`;
}

/** Refuses a message before a task exists, so that sending it again is safe. */
export function unavailable(problem: unknown): A2AError {
  const message = `The upstream agent ${FAILURES[codeOf(problem)] ?? "cannot be used"}. Try again later.`;
  return new A2AError("UNAVAILABLE", message, { retryAfterSeconds: 1 });
}

export function failedCall(error: unknown, log: Logger): Outcome {
  const refusal = REFUSALS[codeOf(error)];
  const text = explain(refusal ?? FAILURES[codeOf(error)] ?? "failed", error, log);
  return new Outcome(refusal ? "TASK_STATE_REJECTED" : "TASK_STATE_FAILED", { parts: [{ text }] });
}

/** The last word of an upstream task that failed or was rejected, without what shows the upstream's insides. */
export function withoutInsides({ parts = [], ...rest }: StatusContent, mask: Mask, log: Logger): StatusContent {
  const said = textOf(parts, "\n");
  const shown = EXCEPTION.test(said)
    ? [{ text: explain("failed", new Error(said), log) }]
    : parts.flatMap((part): Part | [] => {
        if ("url" in part) return mask.whole(part.url) ? part : [];
        return "raw" in part ? part : mask.json(part);
      });
  return { ...mask.json(rest), parts: shown };
}
