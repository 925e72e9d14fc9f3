import type { HttpResponse } from "../net/http.js";
import { quote } from "../protocol/card/fault.js";
import type { A2AError } from "../protocol/errors.js";

/** What the agent said to one request. gRPC has no `reply`. */
export type Answer<Value = unknown> = { reply?: HttpResponse | undefined } & (
  | { value: Value; error?: undefined }
  | { value?: undefined; error: A2AError }
);

/** A result is never quoted: it may be somebody's data. */
export function describeAnswer({ error, reply }: Answer): string {
  if (!error) return "a result";
  return `${reply ? `HTTP ${reply.status}, ` : ""}${error.code} ${quote(error.message)}`;
}

/** Everything that an error says. */
export function errorText({ error, reply }: Answer): string {
  return reply ? reply.body.toString() : JSON.stringify([error?.message, error?.metadata, error?.violations]);
}

const OF_THE_CONNECTION = ["connection", "keep-alive", "content-length", "transfer-encoding"];

/** An error about `taskId` as a list of words, without the ids that the request chose. */
export function wordsOf(answer: Answer, taskId: string): string[] {
  const { error, reply } = answer;
  const names = Object.keys(reply?.headers ?? {}).filter((name) => !OF_THE_CONNECTION.includes(name));
  const text = errorText(answer).replace(/"id": ?"?\d+"?/g, "");
  const id = RegExp(`(?<![\\w-])${RegExp.escape(taskId)}(?![\\w-])`, "g");
  return [`${reply?.status} ${error?.code}`, names.sort().join(), ...text.replace(id, "").split(/[\s",{}[\]]+/)];
}

/**
 * Whether `foreign` could have been an answer about a missing task. `before` and `after` are two such answers. A word
 * in which those differ, such as a time or a request id, says nothing.
 */
export function blendsIn(foreign: string[], before: string[], after = before): boolean {
  if (foreign.length !== before.length || after.length !== before.length) return false;
  return foreign.every((word, at) => word === before[at] || (at > 0 && before[at] !== after[at]));
}
