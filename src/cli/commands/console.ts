import type { Command } from "commander";
import { storeAt } from "../../store/providers.js";
import { portNumber } from "../flags.js";
import { note, print } from "../output.js";
import { closeOnSignal } from "../shutdown.js";
import { storeOption } from "../store-flag.js";

export function register(program: Command): void {
  program
    .command("console")
    .description("open a local page on a store: traffic, tasks, the audit log and alerts")
    .addOption(storeOption().makeOptionMandatory())
    .option("--port <number>", "the loopback port; a free one by default", portNumber, 0)
    .option("--lock <path>", "the lock file to approve cards in; by default the one that the alert names")
    .option("--checkpoint <file>", "a log, or any file with checkpoints, to verify the audit log against")
    .action(async ({ store, port, lock, checkpoint }) => {
      const { openConsole } = await import("../../console/console.js");
      const page = await openConsole({ store: storeAt(store), port, lockFile: lock, checkpointFile: checkpoint });
      closeOnSignal(page.close);
      print(page.url);
      note("Open this link in a browser. It is the key to the store, and works until you press Ctrl-C.");
    });
}
