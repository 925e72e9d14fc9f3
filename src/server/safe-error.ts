import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import { A2AError, isWireCode } from "../protocol/errors.js";

/** What a caller may be told. Any other error's text goes to the log, and the caller gets its id. */
export function safeError(error: unknown, log: Logger): A2AError {
  if (error instanceof A2AError && isWireCode(error.code)) return error;
  const errorId = randomUUID();
  log.error({ err: error, errorId }, "A request failed");
  const message = `Internal error. The agent's log has the details under the error id ${errorId}.`;
  return new A2AError("INTERNAL", message, { metadata: { errorId } });
}
