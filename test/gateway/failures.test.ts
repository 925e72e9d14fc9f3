import type { ServerResponse } from "node:http";
import { expect, test } from "vitest";
import { artifactText, userMessage } from "../support/agent.js";
import { completed, startGateway, startRecorder, statusText } from "./support.js";

const INSIDES = /127\.0\.0\.1|localhost|10\.0\.0\.7|secret detail|\.py/;

test("an upstream that starts later: 503 and a card that is not cached, then service with no restart", async () => {
  const recorder = await startRecorder();
  await recorder.close();
  const { alice, url, card } = await startGateway(recorder.url);
  const request = { message: userMessage("hello") };
  const { status, headers, error } = await alice.rpc("SendMessage", request);
  expect([status, headers.get("retry-after")]).toEqual([503, "1"]);
  expect(error.message).toBe("The upstream agent cannot be reached. Try again later.");
  expect((await fetch(`${url}.well-known/agent-card.json`)).headers.get("cache-control")).toBe("no-cache");

  await recorder.listen();
  expect((await card()).name).toBe("Recorder");
  expect(artifactText((await alice.call("SendMessage", request)).task)).toBe("hello");
  expect(recorder.received.map(({ path }) => path)).toEqual(["/rpc"]);
});

test("an upstream that goes down: tasks and the card are still served, after a restart too", async () => {
  const recorder = await startRecorder();
  const first = await startGateway({ url: recorder.url, limits: { attempts: 1 } });
  const { id } = await first.alice.send("hello");
  await recorder.close();
  const failed = await first.alice.send("hello");
  expect(statusText(failed)).toMatch(/^The upstream agent cannot be reached\. .* error id [\da-f-]{36}\.$/);
  expect((await first.alice.rpc("SendMessage", { message: userMessage("hello") })).status).toBe(503);

  await first.close();
  const second = await startGateway(recorder.url, {}, { dataDir: first.dataDir });
  expect([(await second.card()).name, await second.alice.state(id)]).toEqual(["Recorder", "TASK_STATE_COMPLETED"]);
});

function failedWith(part: string | object, metadata?: object) {
  const message = { messageId: "m", role: "ROLE_AGENT", parts: [typeof part === "string" ? { text: part } : part] };
  return { task: { id: "t", contextId: "c", status: { state: "TASK_STATE_FAILED", message }, metadata } };
}

const FRAME = '  File "/srv/a.py", line 3, in run';

const raw = (status: number, body: string) => (response: ServerResponse) => void response.writeHead(status).end(body);

test.each<[string, (response: ServerResponse) => unknown, string, string]>([
  ["is not JSON", raw(200, "<p>secret detail</p>"), "FAILED", "not valid A2A"],
  ["is no task", () => ({ task: { status: "secret detail" } }), "FAILED", "not valid A2A"],
  ["is cut", (response) => void response.destroy(), "FAILED", "cannot be reached"],
  ["is a 401", raw(401, "secret detail"), "FAILED", "gateway's credential"],
  ["is a proxy's 503", raw(503, "secret detail"), "FAILED", "is unavailable"],
  ["is an internal error", () => ({ error: { code: -32603, message: "secret detail" } }), "FAILED", "agent failed"],
  ["is a refusal", () => ({ error: { code: -32005, message: "secret detail" } }), "REJECTED", "content type"],
  ["holds an exception", () => failedWith("Agent execution error: secret detail"), "FAILED", "error id"],
  ["holds a trace", () => failedWith('Traceback (most recent call last):\n  File "a.py"'), "FAILED", "error id"],
  ["holds frames with no heading", () => failedWith(FRAME), "FAILED", "error id"],
  ["holds a frame of a bundle", () => failedWith("secret detail\n    at run (/srv/main:3:9)"), "FAILED", "error id"],
  ["holds a trace as data", () => failedWith({ data: { stack: FRAME } }), "FAILED", "error id"],
  ["holds a trace in metadata", () => failedWith("It broke", { stack: FRAME }), "FAILED", "error id"],
  ["holds an address", () => failedWith("No route to 10.0.0.7:5432"), "FAILED", "No route to [internal address]"],
])("an answer that %s gives a clear error, and shows nothing of the inside", async (_, answer, state, text) => {
  const recorder = await startRecorder();
  recorder.answer = (_, response) => answer(response);
  const task = await (await startGateway(recorder.url)).alice.send("hello");
  expect([task.status.state, statusText(task)]).toEqual([`TASK_STATE_${state}`, expect.stringContaining(text)]);
  expect(JSON.stringify(task)).not.toMatch(INSIDES);
  expect(recorder.received).toHaveLength(1);
});

test("an upstream that never answers fails its task", async () => {
  const recorder = await startRecorder();
  recorder.answer = () => undefined;
  const { alice } = await startGateway({ url: recorder.url, startMs: 50 });
  expect(statusText(await alice.send("hello"))).toContain("did not answer in time");
});

test("an answer that the upstream refuses leaves the question open, and says so", async () => {
  const recorder = await startRecorder();
  const { alice } = await startGateway(recorder.url);
  const { task } = completed(
    "t",
    { message: { parts: [{ text: "draft" }] } },
    { status: { state: "TASK_STATE_INPUT_REQUIRED" } },
  );
  recorder.answer = ({ method, params }) => {
    if (method === "GetTask") return task;
    return params.message.taskId ? { error: { code: -32602, message: "secret detail" } } : { task };
  };
  const again = await alice.send("answer", { taskId: (await alice.send("hello")).id });
  expect([again.status.state, artifactText(again)]).toEqual(["TASK_STATE_INPUT_REQUIRED", "draft"]);
  expect(statusText(again)).toBe("The answer was not taken. The reason: INVALID_PARAMS.");
});

test("a completion contract holds an upstream to its result", async () => {
  const { alice } = await startGateway((await startRecorder()).url, { produces: { mediaType: "application/json" } });
  expect((await alice.send([{ data: { a: 1 } }])).status.state).toBe("TASK_STATE_COMPLETED");
  expect((await alice.send("only text")).status.state).toBe("TASK_STATE_FAILED");
});
