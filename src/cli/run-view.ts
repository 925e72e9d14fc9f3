import { createInterface } from "node:readline";
import type { Run } from "../client/run.js";
import { notCompleted, type RunResult } from "../client/run-result.js";
import { authorizationRequestOf } from "../protocol/authorization.js";
import { textOf } from "../protocol/parts.js";
import { isPaused, stateName } from "../protocol/states.js";
import { safeLine, shellWord } from "../protocol/terminal-text.js";
import type { Part, SendMessageResponse, Task, TaskStatus } from "../protocol/types.js";
import type { AgentFlags } from "./agent-flags.js";
import { clearProgress, type Format, note, printJson, showProgress } from "./output.js";
import { answerCommands, describeAuthorization } from "./request-view.js";
import { saveFiles, showDataAndFiles, TextView } from "./result-view.js";

export interface ViewFlags extends Pick<AgentFlags, "agent" | "tenant" | "a2aVersion" | "transport"> {
  output: Format;
  stream?: boolean;
  saveFileparts?: string;
}

/** Shows a run to its end or pause, and throws unless it completed or paused. A terminal's user may answer it. */
export async function showRun(first: Run, flags: ViewFlags): Promise<void> {
  const text = new TextView();
  let run = first;
  process.once("SIGINT", () => {
    clearProgress();
    if (run.taskId) note(`The task goes on. To stop it: ${taskCommand("cancel", run.taskId, flags)}`);
    process.exit(130);
  });

  let result = await showTurn(run, text, flags);
  const mayAsk = flags.output === "text" && process.stdin.isTTY && process.stderr.isTTY;
  while (result.question) {
    note(describeRequest(result.question.parts));
    const answer = mayAsk && result.state === "TASK_STATE_INPUT_REQUIRED" && (await ask());
    if (!answer) break;
    run = run.answer(answer);
    result = await showTurn(run, text, flags);
  }

  const { task } = result;
  await finish(result, flags);
  if (!task) return;
  if (isPaused(result.state)) note(`${describeTask(task)} ${wayOn(task, flags)}`);
  else if (result.state === "TASK_STATE_COMPLETED") note(describeTask(task));
  else throw notCompleted(task);
}

/** Shows an answer that no events led up to. */
export async function showResult(result: RunResult, flags: ViewFlags): Promise<void> {
  if (flags.output === "text") {
    const text = new TextView();
    text.show(responseOf(result));
    text.end();
  }
  await finish(result, flags);
}

async function showTurn(run: Run, text: TextView, { output, stream }: ViewFlags): Promise<RunResult> {
  const live = output === "text" && (stream || process.stdout.isTTY);
  const start = performance.now();
  let standing = "sending";
  const progress = (): void => showProgress(`${Math.floor((performance.now() - start) / 1000)}s ${standing}`);
  const ticker = setInterval(progress, 250).unref();
  try {
    for await (const event of stream || live || process.stderr.isTTY ? run.events() : []) {
      if (live) text.show(event);
      else if (stream && output === "jsonl") printJson(event, output);
      if ("task" in event) standing = describeStatus(event.task.status);
      else if ("statusUpdate" in event) standing = describeStatus(event.statusUpdate.status);
      else continue;
      progress();
    }
    const result = await run.settled();
    if (output === "text" && !live) text.show(responseOf(result));
    return result;
  } catch (error) {
    if (run.taskId) note(safeLine(`Task ${run.taskId} has no verified result.`));
    throw error;
  } finally {
    clearInterval(ticker);
    clearProgress();
    text.end();
  }
}

async function finish(result: RunResult, { output, stream, saveFileparts }: ViewFlags): Promise<void> {
  if (output === "text") showDataAndFiles(result.parts, saveFileparts !== undefined);
  else if (output === "json" || !stream) printJson(responseOf(result), output);
  if (saveFileparts !== undefined) await saveFiles(result.parts, saveFileparts);
}

function responseOf({ task, message }: RunResult): SendMessageResponse {
  return task ? { task } : ({ message } as SendMessageResponse);
}

function describeStatus({ state, message }: TaskStatus): string {
  return stateName(state) + (message ? `: ${textOf(message.parts, " ")}` : "");
}

export function describeTask({ id, contextId, status }: Task): string {
  return safeLine(`Task ${id}${contextId && ` in context ${contextId}`}: ${stateName(status.state)}.`);
}

/** Each line is marked, so that the agent's words cannot pass for ours. */
function describeRequest(parts: readonly Part[]): string {
  return (textOf(parts, "\n") || "(The agent waits, and does not say what for.)").replace(/^/gm, "agent: ");
}

function wayOn({ id, status }: Task, flags: ViewFlags): string {
  if (status.state === "TASK_STATE_INPUT_REQUIRED") {
    return `To answer:\n  legate send ${placeOf(flags)} --task-id=${shellWord(id)} ANSWER`;
  }
  const wait = `To wait while it gets what it needs:\n  ${taskCommand("subscribe --until-end", id, flags)}`;
  const request = authorizationRequestOf({ status });
  return request
    ? [describeAuthorization(request), answerCommands(request, { ...flags, taskId: id }), wait].join("\n")
    : wait;
}

export function taskCommand(command: string, id: string, flags: ViewFlags): string {
  return `legate task ${command} ${placeOf(flags)} ${id.startsWith("-") ? "-- " : ""}${shellWord(id)}`;
}

/** The flags without which a printed command would reach another agent, or none. */
function placeOf({ agent, tenant, a2aVersion, transport }: ViewFlags): string {
  const given = Object.entries({ tenant, "a2a-version": a2aVersion, transport });
  const others = given.map(([flag, value]) => (value ? ` --${flag}=${shellWord(value)}` : ""));
  return `-a ${shellWord(agent)}${others.join("")}`;
}

/** One line from the terminal. An empty line, Ctrl-D or Ctrl-C leaves the task paused. */
function ask(): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return new Promise((resolve) => {
    terminal.once("close", () => resolve(""));
    terminal.question("> ", (answer) => {
      resolve(answer);
      terminal.close();
    });
  });
}
