// A server with a heap of 512 MB refuses what is past a limit, takes what is just below it, and stays up.

import { beforeAll, expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../../src/server/limits.js";
import { artifactText, startScripted, userMessage } from "../support/agent.js";

const { requestBytes, values, nesting } = DEFAULT_LIMITS;
let agent: Awaited<ReturnType<typeof startScripted>>;

beforeAll(async () => {
  agent = await startScripted({ env: { NODE_OPTIONS: "--max-old-space-size=512" } });
});

/** Sends a data part that is given as JSON text. */
async function sendData(json: string) {
  const params = { message: userMessage([{ data: "DATA" }]), configuration: { historyLength: 0 } };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendMessage", params }).replace('"DATA"', json);
  const headers = { authorization: `Bearer ${agent.token}`, "content-type": "application/json" };
  const response = await fetch(agent.url, { method: "POST", headers, body });
  return { status: response.status, ...((await response.json()) as any) };
}

const objects = (count: number) => `[${"{},".repeat(count - 1)}{}]`;
const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
const text = (length: number) => `"${"x".repeat(length)}"`;

test.each([
  ["bytes", text(requestBytes - 1000), text(requestBytes), `${requestBytes}`],
  ["values", objects(values / 2 - 100), objects(5_000_000), `${values} values`],
  ["nesting", nested(nesting - 10), nested(400_000), `${nesting}`],
])("the limit on %s", async (_, below, past, named) => {
  expect((await sendData(past)).error.message).toContain(named);
  expect((await sendData(below)).result.task.status.state).toBe("TASK_STATE_COMPLETED");
});

test("many large requests at once are served or shed", async () => {
  const large = [text(requestBytes - 1000), objects(values / 2 - 100)];
  const answers = await Promise.all(Array.from({ length: 24 }, (_, n) => sendData(large[n % 2]!)));
  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200, 429]));
  expect(artifactText(await agent.alice.send("still here"))).toBe("still here");
});
