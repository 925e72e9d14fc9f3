import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { safeLine, safeText, shellWord } from "../../src/protocol/terminal-text.js";
import { startAgent } from "../support/agent.js";
import { CLI, runCli, startProcess, TSX } from "../support/cli.js";
import { hasProgram } from "../support/programs.js";

const risky = fc.constantFrom(
  "\u001b",
  "\r",
  "\n",
  "\u009b",
  "\u007f",
  "\u202e",
  "\u2066",
  "\0",
  "'",
  '"',
  "\\",
  "$",
  " ",
);
const anyText = fc.string({ unit: fc.oneof(risky, fc.string({ unit: "binary", minLength: 1, maxLength: 1 })) });

it("leaves nothing that a terminal obeys, and loses nothing of JSON", async () => {
  await fc.assert(
    fc.property(anyText, (text) => {
      const obeyed = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/u;
      expect(safeText(text).replace(/\r?\n|\t/g, "")).not.toMatch(obeyed);
      expect(safeLine(text)).not.toMatch(obeyed);
      expect(JSON.parse(safeText(JSON.stringify(text)))).toBe(text);
    }),
  );
});

it("quotes words as a shell reads them", async () => {
  const words = (await fc.sample(anyText, 100)).map(safeLine);
  const { stdout } = await startProcess("sh", ["-c", `printf '%s\\n' ${words.map(shellWord).join(" ")}`]).done;
  expect(stdout).toBe(`${words.join("\n")}\n`);
});

it("lists every command in its help, and takes an unknown one as a usage error", async () => {
  const [help, unknown] = await Promise.all([runCli(["--help"]), runCli(["sned"])]);
  expect(help.code).toBe(0);
  for (const name of ["init", "serve", "token", "card", "send", "task"]) expect(help.stdout).toContain(`\n  ${name} `);
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining("Did you mean send?") });
});

describe.runIf(process.platform === "linux" && hasProgram("script", "the terminal tests"))(
  "on a terminal",
  async () => {
    const agent = await startAgent();
    function onTerminal(...args: string[]) {
      const command = `exec ${[process.execPath, ...TSX, CLI, ...args].map(shellWord).join(" ")}`;
      const env = { LEGATE_AGENT: agent.url, LEGATE_AUTH: agent.token, TERM: "xterm", SHELL: "/bin/sh" };
      return startProcess("script", ["--quiet", "--return", "--command", command, "/dev/null"], { env, stdin: null });
    }

    it("asks the agent's question, and sends the answer", async () => {
      const terminal = onTerminal("send", "ask");
      await terminal.waitFor(/agent: What should[\s\S]*> /);
      terminal.child.stdin.write("teal\r");
      const { code, stdout } = await terminal.done;
      const [, id] = /Task (\S+) in context \S+ completed/.exec(stdout)!;
      expect(code).toBe(0);
      expect((await agent.alice.get(id!)).artifacts[0].parts).toEqual([{ text: "teal" }]);
    });

    it("shows progress, and after Ctrl-C names the task, which goes on", async () => {
      const terminal = onTerminal("send", "wait 600000");
      await terminal.waitFor(/\ds working/);
      terminal.child.stdin.write("\u0003");
      const { code, stdout } = await terminal.done;
      expect(code).toBe(130);
      expect(await agent.alice.state(/legate task cancel -a \S+ ([\w-]+)/.exec(stdout)![1]!)).toBe(
        "TASK_STATE_WORKING",
      );
    });
  },
);
