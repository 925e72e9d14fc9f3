import type { Command } from "commander";
import { mintLocalToken } from "../../identity/schemes/local-issuer.js";
import { duration } from "../flags.js";
import { dataDirOption, scopeOption } from "../identity-flags.js";
import { print } from "../output.js";

export function register(program: Command): void {
  program
    .command("token")
    .description("Print a token for an agent that uses localIssuer()")
    .option("--subject <name>", "who the caller is (default: local-user)")
    .option("--tenant <name>", "the caller's tenant")
    .option("--client <id>", "the application that acts for the subject")
    .addOption(scopeOption())
    .option("--expires-in <time>", "how long it is good for, such as 30m or 7d (default: 12h)", duration)
    .option("--audience <audience>", "as given to localIssuer()")
    .addOption(dataDirOption())
    .action(async ({ scope, expiresIn, ...options }) => {
      print(await mintLocalToken({ ...options, scopes: scope, lifetimeMs: expiresIn }));
    });
}
