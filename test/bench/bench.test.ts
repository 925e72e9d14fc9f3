import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, it, onTestFinished, vi } from "vitest";
import { Bench } from "../../bench/bench.js";
import { sendEcho } from "../../bench/calls.js";
import { Connection } from "../../bench/connection.js";
import { markdownTable } from "../../bench/report.js";
import { FULL } from "../../bench/settings.js";
import { ROOT, startSource } from "../support/cli.js";

async function connectTo(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const connection = await Connection.open((server.address() as AddressInfo).port);
  onTestFinished(() => {
    connection.close();
    server.close();
  });
  return connection;
}

it("reads answers with a length or in chunks, and refuses any status but 200", async () => {
  const long = "変更".repeat(100_000);
  const answers: RequestListener[] = [
    (_, response) => response.end(long),
    (_, response) => response.write("one\r\n", () => response.end(long)),
    (_, response) => response.writeHead(429).end("slow down"),
  ];
  const connection = await connectTo((request, response) => answers.shift()!(request, response));
  expect(await connection.post("t", "{}")).toBe(long);
  expect(await connection.post("t", "{}")).toBe(`one\r\n${long}`);
  await expect(connection.post("t", "{}")).rejects.toThrow(/429/);
});

it.each([
  ["TASK_STATE_FAILED", ""],
  ["TASK_STATE_COMPLETED", "!"],
])("does not count a wrong answer (%#)", async (state, extra) => {
  const connection = await connectTo(async (request, response) => {
    const { id, params } = JSON.parse(Buffer.concat(await request.toArray()).toString());
    const artifacts = [{ parts: [{ text: params.message.parts[0].text + extra }] }];
    response.end(JSON.stringify({ id, result: { task: { status: { state }, artifacts } } }));
  });
  await expect(sendEcho(connection, "t", 1)).rejects.toThrow("Wrong answer");
});

it("interleaves its runs, and takes medians", async () => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  const values = [5, 10, 1, 200, 3, 30];
  const next = async () => ({ x: { value: values.shift()! } });
  const medians = await new Bench(FULL, {} as any, [], {} as any, "").interleave({ a: next, b: next });
  expect(medians).toEqual({ a: { x: { value: 3 } }, b: { x: { value: 30 } } });
});

it("judges each kind of ratio in its own direction", () => {
  const row = { name: "n", unit: "", legate: { value: 2 }, baseline: { value: 8 }, goal: 3 };
  const table = markdownTable((["rate", "speedup", "cost"] as const).map((ratio) => ({ ...row, ratio })));
  expect(table).toMatch(/0.25x \| ≥ 3x \| \*\*no\*\* .*\n.* 4x \| ≥ 3x \| yes .*\n.* 0.25x \| ≤ 3x \| yes /);
});

it("runs Legate and the official SDK side by side", async () => {
  const { code, stdout, stderr } = await startSource(`${ROOT}bench/main.ts`, ["--quick", "stream"], { cwd: ROOT }).done;
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^\| One stream of 200 chunks, secured \| [\d,.]+ ms \| [\d,.]+ ms \| [\d,.]+x /m);
}, 180_000);
