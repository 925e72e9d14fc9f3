// The JSON-RPC calls that workloads make. Each checks its answer, and throws if it is wrong.

import { randomUUID } from "node:crypto";
import type { Task } from "a2a-legate";
import type { Connection } from "./connection.js";

const WORDS = 'review the "pending" change to payment_service.ts for naïve retries\n and report 変更 by 09:30'.split(
  " ",
);

/** From 3 to 60 words, with characters that need escapes or several bytes. */
const TEXTS = Array.from({ length: 997 }, (_, n) =>
  Array.from({ length: 3 + (n % 58) }, (_, word) => WORDS[(n + word * word) % WORDS.length]).join(" "),
);

/** A text that the scripted agent echoes, different for each `n`. */
export function payload(n: number): string {
  return `${n}: ${TEXTS[n % TEXTS.length]}`;
}

export function sendParams(text: string): object {
  return { message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }] } };
}

let lastId = 0;

export async function call<Result>(
  connection: Connection,
  token: string,
  method: string,
  params: object,
): Promise<Result> {
  const id = ++lastId;
  const body = await connection.post(token, JSON.stringify({ jsonrpc: "2.0", id, method, params }));
  const answer = JSON.parse(body);
  if (answer.id !== id || !answer.result) throw wrongAnswer(answer);
  return answer.result;
}

export function wrongAnswer(answer: unknown): Error {
  return new Error(`Wrong answer: ${JSON.stringify(answer)?.slice(0, 1000)}`);
}

export function checkEcho(task: Task | undefined, text: string): asserts task is Task {
  const part = task?.artifacts?.[0]?.parts[0];
  const echoed = part && "text" in part && part.text === text;
  if (!echoed || task?.status.state !== "TASK_STATE_COMPLETED") throw wrongAnswer(task);
}

/** A blocking send of payload number `n`. Gives the task's id. */
export async function sendEcho(connection: Connection, token: string, n: number): Promise<string> {
  const text = payload(n);
  const { task } = await call<{ task?: Task }>(connection, token, "SendMessage", sendParams(text));
  checkEcho(task, text);
  return task.id;
}
