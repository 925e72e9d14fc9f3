import { readFileSync } from "node:fs";
import { type Command, Option } from "commander";
import { connect } from "../client/connect.js";
import { bearer, type Credential } from "../client/credentials/credential.js";
import { badConfiguration } from "../protocol/errors.js";

export interface AgentFlags {
  agent: string;
  auth?: string;
  authFile?: string;
}

/** The flags that say which agent to call, and as whom. */
export function addAgentFlags(command: Command): Command {
  return command
    .addOption(
      new Option("-a, --agent <url>", "the agent's URL, or its card's").env("LEGATE_AGENT").makeOptionMandatory(),
    )
    .addOption(new Option("--auth <header>", 'the credential, as "Bearer TOKEN"').env("LEGATE_AUTH"))
    .option("--auth-file <path>", "a file that holds the credential");
}

/** `value` is `Bearer TOKEN`, or the token alone. */
export function parseCredential(value: string): Credential {
  const token = /^(?:Bearer\s+)?(\S+)$/i.exec(value.trim())?.[1];
  if (!token || /^bearer$/i.test(token)) throw badConfiguration('The credential must have the form "Bearer TOKEN".');
  return bearer(token);
}

export function connectOptionsFrom(flags: AgentFlags): { auth?: Credential } {
  const given = flags.authFile ? readFileSync(flags.authFile, "utf8") : flags.auth;
  return { auth: given === undefined ? undefined : parseCredential(given) };
}

export function connectFrom(flags: AgentFlags): ReturnType<typeof connect> {
  return connect(flags.agent, connectOptionsFrom(flags));
}
