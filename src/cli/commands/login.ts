import { type Command, InvalidArgumentError, Option } from "commander";
import { browserFlow, deviceFlow, type LoginRequest } from "../../client/credentials/login-flows.js";
import { forgetLogin, saveLogin } from "../../client/credentials/saved-login.js";
import { OAuthClient } from "../../identity/oauth-client.js";
import { resourceOf } from "../../identity/resource.js";
import { TASK_SCOPES } from "../../identity/verifier.js";
import { badConfiguration } from "../../protocol/errors.js";
import { duration, portNumber } from "../flags.js";
import { scopeOption } from "../identity-flags.js";
import { note } from "../output.js";

interface LoginFlags {
  agent: string;
  issuer?: string;
  clientId?: string;
  scope?: string[];
  resource?: string | false;
  audience?: string;
  device?: boolean;
  port?: number;
  timeout?: number;
  forget?: boolean;
}

function absoluteUrl(value: string): string {
  if (/^https?:/.test(value) && URL.canParse(value)) return value;
  throw new InvalidArgumentError("It must be a URL, such as https://agent.example.com.");
}

export function register(program: Command): void {
  const agent = new Option("-a, --agent <url>", "the agent's URL").env("LEGATE_AGENT").argParser(absoluteUrl);
  program
    .command("login")
    .description("Sign in at an issuer, and keep the token for later commands to this agent")
    .addOption(agent.makeOptionMandatory())
    .option("--issuer <url>", "where to sign in; it is never taken from the card")
    .option("--client-id <id>", "a public client that is registered there")
    .addOption(scopeOption())
    .option("--resource <uri>", "the resource indicator (default: the agent's URL)")
    .option("--no-resource", "send no resource indicator")
    .option("--audience <audience>", "for an issuer that takes this parameter")
    .option("--device", "show a code to enter on another device, in place of a link back to this machine")
    .option("--port <number>", "for the link back, http://127.0.0.1:PORT/callback (default: any)", portNumber)
    .option("--timeout <time>", "how long to wait (default: 10m)", duration)
    .option("--forget", "delete the saved login")
    .action((flags: LoginFlags) => (flags.forget ? forgetLogin(flags.agent) : login(flags)));
}

async function login(flags: LoginFlags): Promise<void> {
  const { agent, issuer, clientId, resource = resourceOf(agent), audience } = flags;
  if (!issuer || !clientId) throw badConfiguration("Give --issuer and --client-id. The agent's operator knows both.");
  const client = new OAuthClient({ issuer, clientId }, "legate login");
  const renewable = await client.use(async ({ server }) => server.scopes_supported?.includes("offline_access"));
  const request: LoginRequest = {
    scope: (flags.scope ?? [...TASK_SCOPES, ...(renewable ? ["offline_access"] : [])]).join(" "),
    parameters: { ...(resource && { resource }), ...(audience && { audience }) },
    timeoutMs: Math.min(flags.timeout ?? 10 * 60_000, 24 * 3_600_000),
    prompt: (url, code) => note(`Open this page to sign in:\n${url}${code ? `\nThe code is ${code}` : ""}`),
  };
  const answer = await (flags.device ? deviceFlow(client, request) : browserFlow(client, request, flags.port ?? 0));
  saveLogin(agent, { issuer, clientId, parameters: request.parameters }, answer);
  note(`Signed in. Commands for ${agent} now use this login.`);
}
