import * as fc from "fast-check";
import { expect, it } from "vitest";
import { terminalLine } from "../../src/audit/terminal-log.js";
import { rawCaller, startScripted } from "../support/agent.js";
import { runCli } from "../support/cli.js";

it("writes text for people when asked to", async () => {
  const agent = await startScripted({ env: { LEGATE_LOG: "info", LEGATE_LOG_FORMAT: "text" } });
  await rawCaller(agent.url, "bad").post("GetTask", {});
  const { id } = await agent.alice.send("throw");
  await (await agent.as({ sub: "bob" })).rpc("GetTask", { id });
  const { stderr } = await agent.stop();
  expect(stderr).toMatch(/^\d\d:\d\d:\d\d WARN {2}Authentication failed scheme=\w+ reason=\w+/m);
  expect(stderr).toMatch(/ ERROR The handler failed .*taskId=\S+.*\n {4}Error: internal detail\n +at /);
  expect(stderr).toMatch(/ ALERT bob sent GetTask .* alert=cross_tenant_read\n {4}Task ids cannot be guessed/);
});

it.each([
  ["warn", 1],
  ["silent", 0],
])("with LEGATE_LOG=%s, logs %i checkpoint and nothing else", async (LEGATE_LOG, count) => {
  const agent = await startScripted({ env: { LEGATE_LOG } });
  await agent.alice.send("hello");
  const logged = (await agent.stop()).stderr.split("\n").filter((line) => line.startsWith("{"));
  expect(logged.map((line) => JSON.parse(line).msg)).toEqual(Array(count).fill("Audit checkpoint"));
});

it("lets no text start a line or reach the terminal as a control", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", " ", "\n", "\r", "\u001b", "\u009b", "\u202e", "\u2028", '"') });
  await fc.assert(
    fc.property(text, (hostile) => {
      const fields = { [`k${hostile}`]: hostile, nested: { hostile }, err: { stack: hostile } };
      const alert = { type: "card_drift", action: hostile } as const;
      const [, ...rest] = terminalLine({ level: 40, time: 0, msg: hostile, ...fields, alert }, false)
        .slice(0, -1)
        .split("\n");
      expect(rest.filter((line) => !line.startsWith("    "))).toEqual([]);
      expect(terminalLine({ level: 40, time: 0, msg: hostile, ...fields }, false)).not.toMatch(
        /(?!\n)[\p{Cc}\u202e\u2028]/u,
      );
    }),
  );
});

it("names the choices for a level that does not exist", async () => {
  const { code, stderr } = await runCli(["alerts", "--store", "any.db"], { env: { LEGATE_LOG: "loud" } });
  expect([code, stderr]).toEqual([2, expect.stringMatching(/LEGATE_LOG must be one of .*debug/)]);
});
