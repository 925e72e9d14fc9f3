import { type Command, InvalidArgumentError, Option } from "commander";
import type { Run } from "../../client/run.js";
import { notCompleted } from "../../client/run-result.js";
import { GRANT_HEADER } from "../../protocol/authorization.js";
import { isObject } from "../../protocol/proto-json.js";
import { isTerminal } from "../../protocol/states.js";
import { safeLine } from "../../protocol/terminal-text.js";
import type { Metadata } from "../../protocol/types.js";
import { type AgentFlags, addAgentFlags, withPeer } from "../agent-flags.js";
import { jsonValue, repeated } from "../flags.js";
import { messageParts, type PartFlags } from "../message-parts.js";
import { note, outputOption, print } from "../output.js";
import { saveOption } from "../result-view.js";
import { describeTask, showResult, showRun, taskCommand, type ViewFlags } from "../run-view.js";

interface SendFlags extends AgentFlags, PartFlags, ViewFlags {
  async?: boolean;
  taskId?: string;
  contextId?: string;
  messageId?: string;
  skill?: string;
  grant?: string[];
  metadata?: Metadata;
}

export function register(program: Command): void {
  addAgentFlags(program.command("send").description("Send a message to an agent, and print the result"))
    .argument("[text...]", 'the message; with none, or with "-", it is read from standard input')
    .option("--stream", "print the result as it comes")
    .addOption(new Option("--async", "print the task's id, and do not wait").conflicts("stream"))
    .option("--task-id <id>", "answer this task")
    .option("--context-id <id>", "continue this conversation")
    .option("--message-id <id>", "in place of a random one, so that sending again runs nothing twice")
    .option("--skill <id>", "one of the skills in the agent's card")
    .option("--grant <grant>", "present a signed approval, such as one from `legate grant` (repeatable)", addGrant)
    .option("--file-part <path|url>", "add a file (repeatable)", repeated)
    .option("--media-type <type>", "of the files, in place of the one that their names imply")
    .option("--data-part <json|path>", "add data (repeatable)", repeated)
    .option("--metadata <json>", "the message's metadata", jsonObject)
    .addOption(saveOption())
    .addOption(outputOption())
    .action(async (words: string[], flags: SendFlags) => {
      const parts = await messageParts(words, flags);
      const { taskId, contextId, messageId, skill, metadata, grant } = flags;
      const headers = grant && { [GRANT_HEADER]: grant.join(", ") };
      await withPeer(flags, (peer) => {
        const run = peer.send(parts, { taskId, contextId, messageId, skill, metadata, headers });
        return flags.async ? showStart(run, flags) : showRun(run, flags);
      });
    });
}

async function showStart(run: Run, flags: SendFlags): Promise<void> {
  const result = await run.started();
  const { task } = result;
  if (task && flags.output === "text") print(safeLine(task.id));
  else await showResult(result, flags);
  if (!task) return;
  if (isTerminal(result.state) && result.state !== "TASK_STATE_COMPLETED") throw notCompleted(task);
  note(`${describeTask(task)} To follow it:\n  ${taskCommand("subscribe", task.id, flags)}`);
}

function addGrant(value: string, earlier?: string[]): string[] {
  if (/^[\w-]+\.[\w-]+\.[\w-]+$/.test(value.trim())) return repeated(value.trim(), earlier);
  throw new InvalidArgumentError("It must be the grant itself: three parts with dots between them.");
}

function jsonObject(value: string): Metadata {
  const json = jsonValue(value);
  if (isObject(json)) return json;
  throw new InvalidArgumentError("It must be a JSON object.");
}
