import { expect, it } from "vitest";
import { startAgent } from "../support/agent.js";
import { runCli, startCli } from "../support/cli.js";

const agent = await startAgent();
const env = { LEGATE_AGENT: agent.url, LEGATE_AUTH: `Bearer ${agent.token}` };
const legate = (...args: string[]) => runCli(args, { env });

it("starts a task, follows it and cancels it", async () => {
  const id = (await legate("send", "--async", "wait 600000")).stdout.trim();
  const following = startCli(["task", "subscribe", id, "-o", "jsonl"], { env });
  await following.waitFor(/TASK_STATE_WORKING/);
  expect(await legate("task", "cancel", id)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Status: +canceled/),
  });
  expect(await following.done).toMatchObject({ code: 8, stdout: expect.stringContaining("TASK_STATE_CANCELED") });
});

it("prints a task that is over, by get and by subscribe", async () => {
  const { id } = await agent.alice.send("chunks 3");
  const [got, followed] = await Promise.all([
    legate("task", "get", id, "--history", "5"),
    legate("task", "subscribe", id),
  ]);
  expect(got.stdout).toMatch(/Status: +completed .*\nUser: +chunks 3\n\n0,1,2,\n$/);
  expect(followed).toMatchObject({ code: 0, stdout: "0,1,2,\n" });
});

it("lists a page at a time, with filters", async () => {
  const first = await agent.alice.send("ask");
  const { contextId } = first;
  await agent.alice.send("done", { contextId });
  const second = await agent.alice.send("ask", { contextId });
  const list = ["task", "list", "--context", contextId, "--status", "input-required", "--since", "1h", "--limit", "1"];
  const page = await legate(...list);
  expect(page.stdout).toMatch(new RegExp(`^ID .*\n${second.id}  input-required .*\n$`));
  const next = await legate(...list, /--page-token=\S+/.exec(page.stderr)![0], "-o", "json");
  expect(JSON.parse(next.stdout)).toMatchObject({ tasks: [{ id: first.id }], totalSize: 2, nextPageToken: "" });
});

it.each([
  ["--transport", "rest"],
  ["--a2a-version", "0.3"],
])("gets the same task with %s %s", async (...flags) => {
  const { id } = await agent.alice.send("hello");
  const { stdout } = await legate("task", "get", id, "-o", "json", ...flags);
  expect(JSON.parse(stdout).task).toMatchObject({ id, artifacts: [{ parts: [{ text: "hello" }] }] });
});
