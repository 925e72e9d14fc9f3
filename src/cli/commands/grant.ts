import type { Command } from "commander";
import { badConfiguration } from "../../protocol/errors.js";
import { duration, jsonValue, repeated } from "../flags.js";
import { print } from "../output.js";
import { addSignerFlags, type SignerFlags, signerFrom } from "../signer-flags.js";

interface GrantFlags extends SignerFlags {
  approver?: string;
  presenter: string;
  audience?: string[];
  action?: string[];
  object?: string;
  arguments?: unknown;
  taskId?: string;
  tenant?: string;
  expiresIn?: number;
  narrow?: string;
}

export function register(program: Command): void {
  const command = program
    .command("grant")
    .description("Print a signed approval of one action")
    .option("--approver <subject>", "the person who approves")
    .requiredOption("--presenter <subject>", "the caller that may present it")
    .option("--audience <url>", "the agent that acts, and each one on the way to it (repeatable)", repeated)
    .option("--action <name>", "what may be done (repeatable)", repeated)
    .option("--object <id>", "what it may be done to")
    .option("--arguments <json>", "only with these arguments", jsonValue)
    .option("--task-id <id>", "only in this task")
    .option("--tenant <name>", "only for a caller of this tenant")
    .option("--expires-in <time>", "how long it is good for (default: 5m)", duration)
    .option("--narrow <grant>", "pass this grant on, keeping whatever is not given");
  addSignerFlags(command).action(async (flags: GrantFlags) => {
    const { issueGrant, narrowGrant } = await import("../../delegation/issue-grant.js");
    const { approver, audience, action, object, narrow } = flags;
    const terms = { ...flags, lifetimeMs: flags.expiresIn };
    if (narrow && approver) throw badConfiguration("A narrowed grant keeps its approver. Leave out --approver.");
    if (narrow) return print(await narrowGrant(await signerFrom(flags), narrow, terms));
    if (!approver || !audience || !action || !object) {
      throw badConfiguration("A grant needs --approver, --audience, --action and --object.");
    }
    print(await issueGrant(await signerFrom(flags), { ...terms, approver, audience, action, object }));
  });
}
