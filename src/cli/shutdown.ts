import { constants } from "node:os";
import { describeFailure, exitCodeFor } from "./exit-codes.js";
import { note } from "./output.js";

/** On SIGINT or SIGTERM, waits for `close` and exits. A later signal exits at once. */
export function closeOnSignal(close: () => Promise<unknown>): void {
  let closingSince: number | undefined;
  async function onSignal(signal: NodeJS.Signals): Promise<void> {
    if (closingSince !== undefined) {
      // Under npm one Ctrl-C arrives twice: from the terminal, and passed on by npm.
      if (performance.now() - closingSince > 1000) process.exit(exitCodeOf(signal));
      return;
    }
    closingSince = performance.now();
    try {
      await close();
      process.exit(0);
    } catch (error) {
      note(`legate: ${describeFailure(error)}`);
      process.exit(exitCodeFor(error));
    }
  }
  process.on("SIGINT", onSignal).on("SIGTERM", onSignal);
}

/** On SIGINT, SIGTERM or SIGHUP, aborts `work` and exits once it has cleaned up. */
export async function interruptible<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const controller = new AbortController();
  const onSignal = (signal: NodeJS.Signals): void => controller.abort(signal);
  process.on("SIGINT", onSignal).on("SIGTERM", onSignal).on("SIGHUP", onSignal);
  try {
    return await work(controller.signal);
  } catch (error) {
    if (controller.signal.aborted) process.exit(exitCodeOf(controller.signal.reason));
    throw error;
  } finally {
    process.off("SIGINT", onSignal).off("SIGTERM", onSignal).off("SIGHUP", onSignal);
  }
}

function exitCodeOf(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}
