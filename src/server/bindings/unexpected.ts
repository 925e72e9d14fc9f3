import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import { A2AError, isWireCode } from "../../protocol/errors.js";

/** What a caller may see of a failure outside the pipeline. The text of an exception goes only to the log. */
export function unexpected(error: unknown, log: Logger): A2AError {
  if (error instanceof A2AError && isWireCode(error.code)) return error;
  const errorId = randomUUID();
  log.error({ err: error, errorId }, "A response could not be made");
  return new A2AError("INTERNAL", `Internal error ${errorId}`, { metadata: { errorId } });
}
