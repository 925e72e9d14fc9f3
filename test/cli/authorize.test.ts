import { setTimeout as sleep } from "node:timers/promises";
import { localExchange, localIssuer, mintLocalToken, peer } from "a2a-legate";
import { authorizationRequestOf } from "a2a-legate/delegation";
import { expect, it } from "vitest";
import { describeAuthorization } from "../../src/cli/request-view.js";
import { rawCaller, startAgent } from "../support/agent.js";
import { runCli } from "../support/cli.js";
import { writeGrant } from "../support/grants.js";
import { tempDir } from "../support/temp.js";

const agent = await startAgent();
const legate = (args: string[], { url, token }: { url: string; token: string } = agent, stdin = "") =>
  runCli(args, { env: { LEGATE_AGENT: url, LEGATE_AUTH: token }, stdin });

it("shows a request where a send pauses, with a command that approves it", async () => {
  const paused = await legate(["send", "deploy 4472"]);
  expect(paused).toMatchObject({ code: 0, stderr: expect.stringMatching(/Action: +deploy\n +Object: +4472\n/) });
  const command = /legate (authorize .*--grant GRANT.*)/.exec(paused.stderr)![1]!;
  const approved = await legate(command.replace("GRANT", await writeGrant(agent.issuer, "4472")).split(" "));
  expect(approved).toMatchObject({ code: 0, stdout: "deployed 4472\n" });
});

it("sends a grant with the message", async () => {
  const sent = await legate(["send", "--grant", await writeGrant(agent.issuer, "1"), "deploy 1"]);
  expect(sent).toMatchObject({ code: 0, stdout: "deployed 1\n" });
});

it("prints a request, answers no other than the one named, and declines", async () => {
  const task = await agent.alice.send("deploy 2");
  const printed = await legate(["authorize", task.id, "-o", "json"]);
  expect(JSON.parse(printed.stdout)).toEqual(authorizationRequestOf(task));
  const stale = await legate(["authorize", task.id, "--decline", "--request", "earlier"]);
  expect(stale).toMatchObject({ code: 1, stderr: expect.stringContaining("another request") });
  expect((await legate(["authorize", task.id, "--decline"])).code).toBe(0);
  expect(await agent.alice.state(task.id)).toBe("TASK_STATE_REJECTED");
});

it("renews a token, and supplies a credential as Windows saves it to the agent that is named", async () => {
  const dataDir = tempDir();
  const need = { name: "tracker", origin: "https://tracker.invalid" };
  const start = (skill: object) =>
    startAgent({ auth: localIssuer({ dataDir }), skills: { work: { description: "Works", ...skill } as any } });
  const leaf = await start({ run: (task: any) => JSON.stringify(task.credential(need)) ?? task.needCredential(need) });
  const next = peer(leaf.url, { auth: localExchange({ actor: "top", audience: "legate:local", dataDir }) });
  const { url } = await start({
    calls: [next],
    async run(task: any) {
      if (task.caller.expiresAt < Date.now() + 60_000) await sleep(task.caller.expiresAt - Date.now() + 5);
      return (await task.call("ask", next, "go")).text;
    },
  });
  const { id } = await rawCaller(url, await mintLocalToken({ dataDir, lifetimeMs: 0 })).send("go");
  const top = { url, token: await mintLocalToken({ dataDir }) };
  expect((await legate(["authorize", id, "--renew"], top)).stderr).toContain("--credential-file FILE");
  const supply = ["authorize", id, "--credential-file", "-", "--asked-by", leaf.url];
  expect(await legate(supply, top, "\uFEFFa secret\r\n")).toMatchObject({ code: 0, stdout: '"a secret"\n' });
});

it("keeps each of a request's values in its column, with nothing hidden", () => {
  const common = { id: "1", agent: "a", taskId: "t", expiresAt: "soon", presenter: "ci", type: "approval" } as const;
  const request = { ...common, action: "read\nAction: x", object: "\u001b[2K\u202e", arguments: ["a\u200b"] };
  expect(describeAuthorization(request).split("\n").slice(1, 6)).toEqual([
    "  Action:      read‹U+000A›Action: x",
    "  Object:      ‹U+001B›[2K‹U+202E›",
    "  Arguments:   [",
    '                 "a‹U+200B›"',
    "               ]",
  ]);
});
