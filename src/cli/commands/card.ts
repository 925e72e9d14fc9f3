import type { Command } from "commander";
import { addAgentFlags } from "../agent-flags.js";
import { outputOption } from "../output.js";

export function register(program: Command): void {
  const card = program
    .command("card")
    .usage("[show|pin|diff] -a <url|file> [options]")
    .description("print and check an agent's card; pin it, or compare it with its pin");
  const subcommand = (name: string, description: string): Command =>
    addAgentFlags(card.command(name, { isDefault: name === "show" }).description(description)).addOption(
      outputOption(["text", "json"]),
    );

  subcommand("show", "print the card in the shape of A2A 1.0, then its faults (the default; -a may be a file)")
    .option("--served-from <url>", "for a file: check it as if it were published there")
    .action(async (flags) => (await import("../card-show.js")).showCard(flags));

  subcommand("pin", "write the card to the lock file, approving any change")
    .option("--digest <digest>", "pin it only if it is still the card that `legate card diff` showed")
    .action(async (flags) => (await import("../card-pins.js")).pinCard(flags));

  subcommand("diff", "compare the card with its pin; exits 1 on a change, and 4 on one that refuses the agent").action(
    async (flags) => (await import("../card-pins.js")).diffCard(flags),
  );
}
