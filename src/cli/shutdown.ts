import { constants } from "node:os";
import { describeFailure, exitCodeFor } from "./exit-codes.js";
import { note } from "./output.js";

/** On SIGINT or SIGTERM, waits for `close` and exits. A later signal exits at once. */
export function closeOnSignal(close: () => Promise<unknown>): void {
  let closingSince: number | undefined;
  async function onSignal(signal: NodeJS.Signals): Promise<void> {
    if (closingSince !== undefined) {
      // Under npm one Ctrl-C arrives twice: from the terminal, and passed on by npm.
      if (performance.now() - closingSince > 1000) process.exit(128 + constants.signals[signal]);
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
