import { CommanderError } from "commander";
import { A2AError, type ErrorCode } from "../protocol/errors.js";

export const EXIT = {
  /** A protocol error, or a check that failed. */
  error: 1,
  usage: 2,
  io: 3,
  badCard: 4,
  timeout: 5,
  taskFailed: 6,
  taskRejected: 7,
  taskCanceled: 8,
} as const;

const BY_CODE: Partial<Record<ErrorCode, number>> = {
  INVALID_CONFIGURATION: EXIT.usage,
  CONNECTION_FAILED: EXIT.io,
  INVALID_CARD: EXIT.badCard,
  UNTRUSTED_PEER: EXIT.badCard,
  TIMEOUT: EXIT.timeout,
  TASK_FAILED: EXIT.taskFailed,
  TASK_REJECTED: EXIT.taskRejected,
  TASK_CANCELED: EXIT.taskCanceled,
};

export function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.usage;
  if (error instanceof A2AError) return BY_CODE[error.code] ?? EXIT.error;
  return isSystemError(error) ? EXIT.io : EXIT.error;
}

/** What to tell the user, or nothing if commander has. Only an error that nobody foresaw shows its stack. */
export function describeFailure(error: unknown): string | undefined {
  if (error instanceof CommanderError) return undefined;
  if (error instanceof A2AError) return `${error.message} [${error.code}]`;
  if (isSystemError(error)) return error.message;
  return error instanceof Error ? error.stack : String(error);
}

function isSystemError(error: unknown): error is NodeJS.ErrnoException {
  return error instanceof Error && "syscall" in error;
}
