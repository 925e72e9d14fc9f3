import { type Command, Option } from "commander";
import type { Authorization } from "../../client/authorization.js";
import type { Peer } from "../../client/peer.js";
import { type AuthorizationRequest, authorizationRequestOf } from "../../protocol/authorization.js";
import { A2AError, badConfiguration } from "../../protocol/errors.js";
import { textOf } from "../../protocol/parts.js";
import { type AgentFlags, addAgentFlags, withPeer } from "../agent-flags.js";
import { readInput } from "../message-parts.js";
import { note, outputOption, print, printJson } from "../output.js";
import { answerCommands, describeAuthorization } from "../request-view.js";
import { saveOption } from "../result-view.js";
import { describeTask, showRun, type ViewFlags } from "../run-view.js";

interface AuthorizeFlags extends AgentFlags, ViewFlags {
  request?: string;
  grant?: string;
  credentialFile?: string;
  askedBy?: string;
  renew?: boolean;
  decline?: boolean;
  async?: boolean;
}

const ANSWERS = ["grant", "credentialFile", "renew", "decline"] as const;

export function register(program: Command): void {
  const answer = (flags: string, description: string): Option => {
    const option = new Option(flags, description);
    return option.conflicts(ANSWERS.filter((name) => name !== option.attributeName()));
  };
  addAgentFlags(program.command("authorize").description("Show or answer what a task needs in order to go on"))
    .argument("<task-id>", "a task in AUTH_REQUIRED; with no answer, its request is printed")
    .addOption(answer("--grant <grant>", "approve it with a grant"))
    .addOption(answer("--credential-file <path>", 'supply a credential from a file, or with "-" from standard input'))
    .option("--asked-by <url>", "the agent that you trust with it, when the request came up a chain")
    .addOption(answer("--renew", "give the task the token that this call is made with"))
    .addOption(answer("--decline", "reject the task"))
    .option("--request <id>", "fail if the task now waits for another request")
    .option("--async", "do not wait for the task's result")
    .addOption(saveOption())
    .addOption(outputOption())
    .action(async (taskId: string, flags: AuthorizeFlags) => {
      const authorization = await authorizationFrom(flags);
      await withPeer(flags, (peer) => answerTask(peer, taskId, authorization, flags));
    });
}

async function authorizationFrom(flags: AuthorizeFlags): Promise<Authorization | undefined> {
  const { grant, credentialFile, askedBy, decline } = flags;
  if (askedBy !== undefined && credentialFile === undefined)
    throw badConfiguration("--asked-by needs --credential-file.");
  if (ANSWERS.every((name) => flags[name] === undefined)) return undefined;
  const credential =
    credentialFile === undefined ? undefined : new TextDecoder().decode(await readInput(credentialFile)).trim();
  if (credential === "" || grant?.trim() === "") throw badConfiguration("The answer is empty, so nothing was sent.");
  return { grant: grant?.trim(), credential, askedBy, decline };
}

async function answerTask(
  peer: Peer,
  taskId: string,
  authorization: Authorization | undefined,
  flags: AuthorizeFlags,
): Promise<void> {
  const task = await peer.getTask(taskId, { historyLength: 0 });
  const request = authorizationRequestOf(task);
  if (!request) {
    const said = textOf(task.status.message?.parts ?? [], " ");
    const message = `${describeTask(task)} It has no request that this command can answer.`;
    throw new A2AError("UNSUPPORTED_OPERATION", said ? `${message} The agent says: ${JSON.stringify(said)}` : message);
  }
  if (request.id !== (flags.request ?? request.id)) {
    throw new A2AError(
      "UNSUPPORTED_OPERATION",
      "The task now waits for another request. Leave out the flags to see it.",
    );
  }
  if (!authorization) return showRequest(request, taskId, flags);

  const { authorize } = await import("../../client/authorization.js");
  const answered = await authorize(peer, task, authorization);
  if (!flags.async && !flags.decline) return showRun(peer.subscribe(taskId), flags);
  if (flags.output !== "text") printJson({ task: answered }, flags.output);
  note(describeTask(answered));
}

function showRequest(request: AuthorizationRequest, taskId: string, flags: AuthorizeFlags): void {
  if (flags.output === "text") print(describeAuthorization(request));
  else printJson(request, flags.output);
  note(answerCommands(request, { ...flags, taskId }));
}
