import { type Command, Option } from "commander";
import type { Credential } from "../../client/credentials/credential.js";
import type { CheckId } from "../../probe/catalogue.js";
import type { ReportFormat } from "../../probe/formats/index.js";
import { badConfiguration } from "../../protocol/errors.js";
import { type AgentFlags, addAgentFlags, connectOptionsFrom } from "../agent-flags.js";
import { credentialsFrom, parseCredential } from "../credential-flags.js";
import { EXIT } from "../exit-codes.js";
import { duration, repeated, wholeNumber } from "../flags.js";
import { messageParts, type PartFlags } from "../message-parts.js";
import { note, outputOption, print, showProgress } from "../output.js";
import { closeOnSignal } from "../shutdown.js";

interface ProbeFlags extends AgentFlags, PartFlags {
  otherAuth?: string;
  otherAuthFile?: string;
  otherCert?: string;
  otherCertKey?: string;
  expiredAuth?: string;
  wrongAudienceAuth?: string;
  message?: string;
  skill?: string;
  webhookPort?: number;
  skip?: CheckId[];
  maxRequests?: number;
  maxTime?: number;
  wait?: number;
  output: ReportFormat;
}

export function register(program: Command): void {
  const credential = (flag: string, description: string): Option =>
    new Option(`--${flag} <header>`, description).env(`LEGATE_${flag.toUpperCase().replaceAll("-", "_")}`);
  addAgentFlags(program.command("probe").description("Test the security of an agent that you operate"))
    .optionsGroup("Credentials:")
    .addOption(credential("other-auth", "a second identity, which must not see the first one's tasks"))
    .option("--other-auth-file <path>", "a file that holds it")
    .option("--other-cert <file>", "the second identity's PEM client certificate")
    .option("--other-cert-key <file>", "its PEM private key, if that is in a file of its own")
    .addOption(credential("expired-auth", "a token that has expired"))
    .addOption(credential("wrong-audience-auth", "a valid token for another service"))
    .optionsGroup("Bounds:")
    .option("--max-requests <count>", "calls to the agent in all (default: 1000)", wholeNumber(1))
    .option("--max-time <time>", "after which no further check makes a call (default: 5m)", duration)
    .option("--wait <time>", "for a task, a stream or a webhook to get somewhere (default: 5s)", duration)
    .optionsGroup("Options:")
    .option("--message <text>", "what to send; the agent runs it several times on each interface")
    .option("--data-part <json|path>", "add data to the message (repeatable)", repeated)
    .option("--skill <id>", "one of the skills in the agent's card")
    .option("--webhook-port <port>", "a port of 127.0.0.1 that the agent allows webhooks to", wholeNumber(1, 65_535))
    .option("--skip <check>", "report this check as not run (repeatable)", repeated)
    .addOption(outputOption(["text", "json", "sarif", "junit"]))
    .action(runProbe);
}

async function runProbe(flags: ProbeFlags): Promise<void> {
  const { agent, message, dataPart, skill, webhookPort, skip } = flags;
  if (flags.otherAuth && flags.otherAuth === flags.auth) {
    throw badConfiguration("--other-auth is the same as --auth. It must be the credential of another identity.");
  }
  const optional = (value: string | undefined): Credential | undefined => (value ? parseCredential(value) : undefined);
  const stopping = new AbortController();
  const options = {
    ...connectOptionsFrom(flags),
    otherAuth: otherIdentity(flags),
    expiredAuth: optional(flags.expiredAuth),
    wrongAudienceAuth: optional(flags.wrongAudienceAuth),
    message: message || dataPart ? await messageParts(message ? [message] : [], flags) : undefined,
    limits: { requests: flags.maxRequests, totalMs: flags.maxTime, requestMs: flags.timeout, waitMs: flags.wait },
    onCheck: (check: string, where = agent): void => showProgress(`${check} on ${where}`),
    signal: stopping.signal,
  };
  const [{ probe }, { formatReport }] = await Promise.all([
    import("../../probe/probe.js"),
    import("../../probe/formats/index.js"),
  ]);
  closeOnSignal(() => {
    note("Stopping, and canceling the probe's tasks.");
    stopping.abort();
    // The process ends by itself, with the report and its exit code.
    return new Promise(() => {});
  });
  const report = await probe(agent, { ...options, skill, webhookPort, skip });
  print(formatReport(report, flags.output));
  if (report.outcome === "incomplete") note("legate: the probe is incomplete: see the checks that were not run.");
  if (report.outcome !== "passed") process.exitCode = EXIT.error;
}

/** Never the saved login, which is the first identity's. */
function otherIdentity(flags: ProbeFlags): Credential[] | undefined {
  const { agent, otherAuth: auth, otherAuthFile: authFile, otherCert: cert, otherCertKey: certKey } = flags;
  if (!auth && !authFile && !cert && !certKey) return undefined;
  const credentials = credentialsFrom({ agent, auth, authFile, cert, certKey });
  return auth || authFile ? credentials : credentials.slice(-1);
}
