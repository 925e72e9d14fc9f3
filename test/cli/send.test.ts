import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { freePort } from "../../bench/server-process.js";
import { startAgent, startSkill } from "../support/agent.js";
import { type ProgramOptions, runCli, startCli } from "../support/cli.js";
import { tempDir } from "../support/temp.js";

const agent = await startAgent();

function send(args: string[], options?: ProgramOptions, { url, token } = agent) {
  return runCli(["send", "-a", url, "--auth", `Bearer ${token}`, ...args], options);
}

describe("input", () => {
  it("sends its words, and prints only the result on standard output", async () => {
    const { code, stdout, stderr } = await send(["hello", "wörld"]);
    expect({ code, stdout }).toEqual({ code: 0, stdout: "hello wörld\n" });
    expect(stderr).toMatch(/^Task \S+ in context \S+: completed\.\n$/);
  });

  it("reads standard input and a credential file, as Windows saves them", async () => {
    const cwd = tempDir();
    writeFileSync(join(cwd, "token"), `\uFEFFBearer ${agent.token}\r\n`);
    const result = await runCli(["send", "-a", agent.url, "--auth-file", "token"], {
      cwd,
      stdin: "\uFEFFone\r\ntwo\r\n",
    });
    expect(result).toMatchObject({ code: 0, stdout: "one\r\ntwo\r\n" });
  });

  it("sends files and data, prints the data, and saves files beside those that exist", async () => {
    const cwd = tempDir();
    const bytes = Buffer.from([0, 27, 255]);
    writeFileSync(join(cwd, "logo.png"), bytes);
    const parts = ["--file-part", "logo.png", "--data-part", '{"a":[1]}', "--file-part", "https://files.invalid/a.pdf"];
    const { stdout, stderr } = await send(["look", ...parts, "--save-fileparts", "."], { cwd });
    expect(stdout).toBe(`look\n${JSON.stringify({ a: [1] }, null, 2)}\n`);
    expect(stderr).toContain("(application/pdf) at https://files.invalid/a.pdf");
    expect(readdirSync(cwd).sort()).toEqual(["logo-2.png", "logo.png"]);
    expect(readFileSync(join(cwd, "logo-2.png"))).toEqual(bytes);
  });

  it.each([
    [[], "", 2, "Standard input is empty"],
    [[], Buffer.from([0xe9]), 2, "--file-part -"],
    [["--data-part", "{oops"], "", 2, "neither JSON nor a file"],
    [["--file-part", "missing.txt"], "", 3, "missing.txt"],
    [["--async", "--stream", "x"], "", 2, "cannot be used with"],
  ])("refuses %j before it calls anyone", async (args, stdin, code, message) => {
    expect(await send(args, { stdin })).toEqual({ code, stdout: "", stderr: expect.stringContaining(message) });
  });
});

describe("output", () => {
  it("prints one event a line with --stream -o jsonl", async () => {
    const { stdout } = await send(["--stream", "-o", "jsonl", "chunks 3"]);
    const events = stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(events[0]).toHaveProperty("task.id");
    expect(events.flatMap((event) => event.artifactUpdate?.artifact.parts[0].text ?? []).join("")).toBe("0,1,2,");
    expect(events.at(-1).statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
  });

  it("prints a direct reply", async () => {
    expect(await send(["reply"])).toEqual({ code: 0, stdout: "A plain reply\n", stderr: "" });
  });

  it("shows escape sequences harmlessly, and keeps them in JSON", async () => {
    const stdin = "\u001b]0;title\u0007\u009b2J\rover \u202egnp.exe";
    const [text, json] = await Promise.all([send([], { stdin }), send(["-o", "json"], { stdin })]);
    expect(text.stdout).toBe("\\u001b]0;title\\u0007\\u009b2J\\u000dover \\u202egnp.exe\n");
    expect(json.stdout).toMatch(/^[\n -~]+$/);
    expect(JSON.parse(json.stdout).task.artifacts[0].parts).toEqual([{ text: stdin }]);
  });

  it("prints chunks before the task ends, with characters that are split between them", async () => {
    let release = () => {};
    const held = await startSkill({
      async run(task) {
        const artifact = task.artifact("text");
        await artifact.write("first\r");
        await new Promise<void>((resolve) => {
          release = resolve;
        });
        for (const piece of ["\n\ud83d", "\ude00"]) await artifact.write(piece);
      },
    });
    const command = startCli(["send", "-a", held.url, "--stream", "go"], { env: { LEGATE_AUTH: held.token } });
    await command.waitFor(/first/);
    release();
    expect(await command.done).toMatchObject({ code: 0, stdout: "first\r\n😀\n" });
  });

  it("ends quietly when its reader has gone", async () => {
    const command = startCli(["send", "-a", agent.url, "--auth", agent.token, "--stream", "chunks 50"]);
    command.child.stdout.destroy();
    const { code, stderr } = await command.done;
    expect(code).toBe(0);
    expect(stderr).not.toContain("EPIPE");
  });
});

describe("exit codes", () => {
  it("is 0 for a question, with a command that answers it", async () => {
    const asked = await send(["ask"]);
    expect(asked).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("agent: What should") });
    const [flag] = /--task-id=\S+/.exec(asked.stderr)!;
    expect(await send([flag, "blue"])).toMatchObject({ code: 0, stdout: "blue\n" });
  });

  it("names the tenant, version and transport in the commands that it prints", async () => {
    const place = ["--tenant=shop", "--a2a-version=0.2", "--transport=rest"];
    const { url, token } = await startAgent({ tenant: "shop" });
    const send = (args: string[]) => runCli(["send", "-a", url, ...args], { env: { LEGATE_AUTH: token } });
    const printed = `-a ${url} ${place.join(" ")} `;
    expect((await send([...place, "ask"])).stderr).toContain(`legate send ${printed}--task-id=`);
    expect((await send([...place, "--async", "ask"])).stderr).toContain(`legate task subscribe ${printed}`);
  });

  it("is 1 without a credential, and says how to give one", async () => {
    const result = await runCli(["send", "-a", agent.url, "hello"]);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("LEGATE_AUTH") });
  });

  it("is 3 when nothing listens", async () => {
    expect((await runCli(["send", "-a", `http://127.0.0.1:${await freePort()}`, "hello"])).code).toBe(3);
  });

  it("is 4 where there is no card", async () => {
    expect((await runCli(["send", "-a", agent.issuer.url, "hello"])).code).toBe(4);
  });

  it("is 5 at the timeout", async () => {
    expect((await send(["--timeout", "500ms", "wait 600000"])).code).toBe(5);
  });

  it("is 6 for a failed task", async () => {
    const result = await send(["--stream", "throw"]);
    expect(result).toMatchObject({ code: 6, stdout: "", stderr: expect.stringContaining("ended as failed") });
  });

  it("is 7 for a rejected task, whose reason cannot drive the terminal", async () => {
    const refusing = await startSkill({ run: (task) => task.reject("no\u001b[2J") });
    expect(await send(["x"], {}, refusing)).toMatchObject({ code: 7, stderr: expect.stringContaining("no\\u001b[2J") });
  });
});
