import { type Command, InvalidArgumentError } from "commander";
import type { Peer } from "../../client/peer.js";
import { RunResult } from "../../client/run-result.js";
import { textOf } from "../../protocol/parts.js";
import { stateName } from "../../protocol/states.js";
import { safeLine, shellWord } from "../../protocol/terminal-text.js";
import { TASK_STATES, type Task, type TaskState } from "../../protocol/types.js";
import { type AgentFlags, addAgentFlags, withPeer } from "../agent-flags.js";
import { wholeNumber } from "../flags.js";
import { note, outputOption, print, printJson, printTable } from "../output.js";
import { saveOption } from "../result-view.js";
import { showResult, showRun, type ViewFlags } from "../run-view.js";
import { moment } from "../time-flag.js";

type TaskFlags = AgentFlags & ViewFlags & { history?: number };

interface ListFlags extends TaskFlags {
  context?: string;
  status?: TaskState;
  since?: number;
  limit?: number;
  pageToken?: string;
  withArtifacts?: boolean;
}

const STATES = TASK_STATES.filter((state) => state !== "TASK_STATE_UNSPECIFIED");

export function register(program: Command): void {
  const task = program.command("task").description("Read, list, cancel or follow your tasks");
  const subcommand = (usage: string, description: string): Command =>
    addAgentFlags(task.command(usage).description(description)).addOption(outputOption());

  subcommand("get <id>", "Print a task as it stands")
    .option("--history <count>", "include this many of its latest messages", wholeNumber(0))
    .addOption(saveOption())
    .action((id: string, flags: TaskFlags) =>
      withPeer(flags, async (peer) => showTask(await peer.getTask(id, { historyLength: flags.history }), flags)),
    );

  subcommand("list", "List tasks, newest first")
    .option("--context <id>", "only those of this conversation")
    .option("--status <state>", `only those that are: ${STATES.map(stateName).join(", ")}`, taskState)
    .option("--since <time>", "only those that changed since a time, or within an age such as 2h", moment)
    .option("--limit <count>", "the size of a page", wholeNumber(1, 100))
    .option("--page-token <token>", "continue an earlier list")
    .option("--history <count>", "in JSON, include this many messages of each", wholeNumber(0), 0)
    .option("--with-artifacts", "in JSON, include their artifacts")
    .action((flags: ListFlags) => withPeer(flags, (peer) => listTasks(peer, flags)));

  subcommand("cancel <id>", "Cancel a task").action((id: string, flags: TaskFlags) =>
    withPeer(flags, async (peer) => showTask(await peer.cancelTask(id), flags)),
  );

  subcommand("subscribe <id>", "Print a task's result as it comes, until the task ends or pauses")
    .option("--until-end", "wait through pauses")
    .addOption(saveOption())
    .action((id: string, flags: TaskFlags & { untilEnd?: boolean }) =>
      withPeer(flags, (peer) =>
        showRun(peer.subscribe(id, { until: flags.untilEnd ? "terminal" : "settled" }), { ...flags, stream: true }),
      ),
    );
}

function taskState(value: string): TaskState {
  const state = STATES.find((candidate) => value === candidate || value === stateName(candidate));
  if (state) return state;
  throw new InvalidArgumentError(`It must be one of: ${STATES.map(stateName).join(", ")}.`);
}

async function showTask(task: Task, flags: TaskFlags): Promise<void> {
  const { state, timestamp, message } = task.status;
  if (flags.output === "text") {
    const history = flags.history ? (task.history ?? []) : [];
    printTable([
      ["Task:", task.id],
      ["Context:", task.contextId],
      ["Status:", stateName(state) + (timestamp ? ` (${timestamp})` : "")],
      ...(message ? [["Message:", textOf(message.parts, " ")]] : []),
      ...history.map(({ role, parts }) => [role === "ROLE_USER" ? "User:" : "Agent:", textOf(parts, " ")]),
    ]);
    if (!task.artifacts?.length && !message?.parts.some((part) => !("text" in part))) return;
    print("");
  }
  await showResult(new RunResult(task, undefined, undefined, {}), flags);
}

async function listTasks(peer: Peer, flags: ListFlags): Promise<void> {
  const page = await peer.listTasks({
    contextId: flags.context,
    status: flags.status,
    statusTimestampAfter: flags.since === undefined ? undefined : new Date(flags.since).toISOString(),
    pageSize: flags.limit,
    pageToken: flags.pageToken,
    historyLength: flags.history,
    includeArtifacts: flags.withArtifacts,
  });
  if (flags.output === "json") return printJson(page);
  if (flags.output === "jsonl") for (const task of page.tasks) printJson(task, "jsonl");
  else if (page.tasks.length === 0) note("No tasks.");
  else printTable([["ID", "STATUS", "UPDATED", "CONTEXT"], ...page.tasks.map(rowOf)]);
  if (page.nextPageToken) {
    note(
      safeLine(
        `${page.tasks.length} of ${page.totalSize}. For more, add --page-token=${shellWord(page.nextPageToken)}`,
      ),
    );
  }
}

function rowOf({ id, contextId, status }: Task): string[] {
  return [id, stateName(status.state), status.timestamp ?? "", contextId];
}
