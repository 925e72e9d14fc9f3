// Each function prepares an input of a size, and gives the work to time. The work checks its answers.

import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Task } from "a2a-legate";
import { bearer } from "a2a-legate/client";
import { checkEcho, payload, wrongAnswer } from "../calls.js";
import { drive } from "../load.js";
import { programFile } from "../server-process.js";
import type { Target } from "./interfaces.js";

export type Work = () => Promise<unknown>;

export const CHUNKS = 20;

/** Compiled, the benchmark is one folder deeper than its source. */
const CLI = programFile(import.meta.url.endsWith(".ts") ? "../src/cli/main" : "../../dist/cli/main");

async function legate({ server }: Target, token: string, ...args: string[]): Promise<Task> {
  const command = [...process.execArgv, CLI, ...args, "-a", server.url, "-o", "json"];
  const env = { ...process.env, LEGATE_AUTH: token };
  const json = JSON.parse((await promisify(execFile)(process.execPath, command, { env, maxBuffer: 2 ** 28 })).stdout);
  return json.task ?? json;
}

function checkFile(task: Task | undefined, raw: string): void {
  const part = task?.artifacts?.[0]?.parts[0];
  if (!part || !("raw" in part) || part.raw !== raw) throw wrongAnswer(task);
}

export function echoFile({ peer }: Target, bytes: number): Work {
  const raw = randomBytes(bytes).toString("base64");
  return async () => checkFile((await peer.send({ raw, mediaType: "application/pdf" })).task, raw);
}

export function echoFileByCommand(target: Target, token: string, folder: string, bytes: number): Work {
  const [path, content] = [join(folder, "large.pdf"), randomBytes(bytes)];
  writeFileSync(path, content);
  return async () => checkFile(await legate(target, token, "send", "--file-part", path), content.toString("base64"));
}

/** Gives the id of a task that has had this many turns. */
export async function converse({ peer }: Target, turns: number): Promise<string> {
  let taskId: string | undefined;
  for (let turn = 0; turn < turns; turn++) {
    const result = await peer.send(`chat ${payload(turn)}`, { taskId, historyLength: 0 }).settled();
    if (result.state !== "TASK_STATE_INPUT_REQUIRED") throw wrongAnswer(result.task);
    taskId = result.taskId;
  }
  return taskId as string;
}

function checkHistory(task: Task, turns: number): void {
  if (task.history?.filter(({ role }) => role === "ROLE_USER").length !== turns) throw wrongAnswer(task);
}

export function readHistory({ peer }: Target, id: string, turns: number): Work {
  return async () => checkHistory(await peer.getTask(id, { historyLength: 2 * turns }), turns);
}

export function readHistoryByCommand(target: Target, token: string, id: string, turns: number): Work {
  return async () => checkHistory(await legate(target, token, "task", "get", id, "--history", `${2 * turns}`), turns);
}

/** From the first subscription until every subscriber has every chunk. */
export async function broadcast({ peer }: Target, subscribers: number): Promise<Work> {
  const { taskId } = await peer.send(`broadcast ${CHUNKS}`).started();
  const expected = Array.from({ length: CHUNKS }, (_, chunk) => `${chunk},`).join("");
  let waiting = subscribers;
  async function follow(): Promise<void> {
    const run = peer.subscribe(taskId as string);
    let events = 0;
    for await (const _ of run.events()) if (events++ === 0 && --waiting === 0) await peer.send("go");
    const { text } = await run.result();
    if (text !== expected) throw wrongAnswer(text);
  }
  return () => Promise.all(Array.from({ length: subscribers }, follow));
}

/** One send for each token. */
export function sendAs({ server, peer }: Target, tokens: readonly string[], connections: number): Work {
  const send = async (n: number): Promise<void> =>
    checkEcho((await peer.with({ auth: bearer(tokens[n] ?? "") }).send(payload(n))).task, payload(n));
  return () => drive(server, new Array(connections).fill(send), { seconds: 600, count: tokens.length });
}
