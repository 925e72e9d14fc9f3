import { readFileSync } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { ConnectOptions } from "../client/options.js";
import type { Peer } from "../client/peer.js";
import { dialectVersionOf } from "../protocol/card/endpoint.js";
import type { Binding } from "../protocol/card-types.js";
import { A2AError, hasCode } from "../protocol/errors.js";
import { addDiscoveryFlags, type DiscoveryFlags, discoverOptionsFrom } from "./card-flags.js";
import { addCredentialFlags, type CredentialFlags, credentialsFrom } from "./credential-flags.js";
import { duration } from "./flags.js";

const TRANSPORTS = { jsonrpc: "JSONRPC", rest: "HTTP+JSON", grpc: "GRPC" } as const satisfies Record<string, Binding>;

export interface AgentFlags extends CredentialFlags, DiscoveryFlags {
  ca?: string;
  transport?: keyof typeof TRANSPORTS;
  a2aVersion?: string;
  header?: Record<string, string>;
  timeout?: number;
}

/** The flags that say which agent to call, how, and as whom. */
export function addAgentFlags(command: Command): Command {
  const agent = new Option("-a, --agent <url>", "the agent's URL, or its card's").env("LEGATE_AGENT");
  command.addOption(agent.makeOptionMandatory());
  addCredentialFlags(command.optionsGroup("Credentials:"));
  addDiscoveryFlags(command.optionsGroup("Trust:")).option(
    "--ca <file>",
    "PEM certificates to trust, in place of Node's",
  );
  return command
    .optionsGroup("Connection:")
    .addOption(new Option("--transport <name>", "in place of the card's first choice").choices(Object.keys(TRANSPORTS)))
    .addOption(new Option("--a2a-version <version>", "in place of the card's").choices(["1.0", "0.3", "0.2", "0.1"]))
    .option("--tenant <name>", "one of several agents behind the URL")
    .option("-H, --header <header>", 'for every call, as "Name: value" (repeatable)', addHeader)
    .option("--timeout <time>", "the longest wait for an answer or a task, such as 30s or 5m", duration)
    .optionsGroup("Options:");
}

function addHeader(header: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([\w-]+):([\t\x20-\x7e]*)$/.exec(header) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError('It must be "Name: value", in ASCII.');
  return { ...earlier, [name.toLowerCase()]: value.trim() };
}

export function connectOptionsFrom(flags: AgentFlags): ConnectOptions {
  const { timeout, a2aVersion } = flags;
  const credentials = credentialsFrom(flags);
  return {
    ...discoverOptionsFrom(flags),
    auth: credentials.length > 0 ? credentials : undefined,
    tls: flags.ca ? { ca: readFileSync(flags.ca) } : undefined,
    binding: flags.transport && TRANSPORTS[flags.transport],
    version: a2aVersion === undefined ? undefined : dialectVersionOf(a2aVersion),
    headers: flags.header,
    cardTimeoutMs: timeout,
    limits: { requestMs: timeout, runMs: timeout },
  };
}

export async function withPeer<Result>(flags: AgentFlags, use: (peer: Peer) => Promise<Result>): Promise<Result> {
  const options = connectOptionsFrom(flags);
  const { connect } = await import("../client/connect.js");
  const peer = await connect(flags.agent, options);
  try {
    return await use(peer);
  } catch (error) {
    if (options.auth || !hasCode(error, "UNAUTHENTICATED")) throw error;
    const wayOut = "No credential was given: use --auth or LEGATE_AUTH, or run `legate login`.";
    throw new A2AError(error.code, `${error.message}\n${wayOut}`, { cause: error });
  } finally {
    await peer.close();
  }
}
