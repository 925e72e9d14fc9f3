import { formatReport } from "a2a-legate/probe";
import { describe, expect, test } from "vitest";
import { runCli, startCli } from "../support/cli.js";
import { startFaulty, tokens } from "./faulty-agent.js";

describe("the report on an agent whose errors hold markup, escapes and the caller's token", async () => {
  const agent = await startFaulty("echoes the token", (card) => {
    card.supportedInterfaces[0].tenant = '"/>\n\u009b2J\ud800';
  });
  const report = await agent.probe();

  test.each(["text", "json", "sarif", "junit"] as const)("in %s has no control character and no token", (format) => {
    const output = formatReport(report, format);
    expect(output).toContain("redacted");
    expect(output).not.toMatch(/(?!\n)\p{Cc}/u);
    expect(output).not.toContain(tokens.auth.slice(0, 16));
  });

  test("in JSON reads back whole", () => {
    expect(JSON.parse(formatReport(report, "json"))).toEqual(report);
  });

  test("in SARIF has findings as results and the rest as notifications, with no link or placeholder", () => {
    const { version, runs } = JSON.parse(formatReport(report, "sarif"));
    const [{ results, invocations, tool }] = runs;
    expect(version).toBe("2.1.0");
    expect(results.map(({ ruleIndex, level }: any) => [tool.driver.rules[ruleIndex].id, level])).toEqual([
      ["card-signature", "warning"],
      ["card-injection", "error"],
    ]);
    const [{ executionSuccessful, toolExecutionNotifications: notifications }] = invocations;
    expect([executionSuccessful, notifications.length]).toEqual([false, report.summary.not_run]);
    expect(notifications.map(({ message }: any) => message.text).join()).toContain("{{0}}\\[a\\](b)");
  });

  test("in JUnit has only its own elements, and counts that match them", () => {
    const xml = formatReport(report, "junit");
    const elements = [...xml.matchAll(/<([\w-]+)(?: \w+="[^"<]*")*>/g)].map(([, name]) => name);
    expect(xml.match(/<(?![/?])/g)).toHaveLength(elements.length);
    expect([...new Set(elements)].sort().join(" ")).toBe(
      "error failure skipped system-out testcase testsuite testsuites",
    );
    const count = (name: string) => elements.filter((element) => element === name).length;
    expect(xml).toContain(
      `tests="${report.results.length}" failures="1" errors="${count("error")}" skipped="${count("skipped")}"`,
    );
    expect(count("error") + count("skipped")).toBe(report.summary.not_run);
    expect(xml).not.toMatch(/[\p{Surrogate}\uffff]|&(?!#\d+;)/u);
  });
});

describe("legate probe", () => {
  const flags = (url: string) => [
    ...["probe", "-a", url, "--auth", `Bearer ${tokens.auth}`, "--other-auth", `Bearer ${tokens.otherAuth}`],
    ...["--wait", "30s"],
  ];

  test("exits 0 on a sound agent, and takes tokens from the environment", async () => {
    const env = { LEGATE_EXPIRED_AUTH: tokens.expiredAuth, LEGATE_WRONG_AUDIENCE_AUTH: tokens.wrongAudienceAuth };
    const { code, stdout } = await runCli([...flags((await startFaulty()).url), "--message", "Hi"], { env });
    expect(stdout).toMatch(/PASSED +auth-expired \[1\]\nPASSED +auth-audience \[1\]/);
    expect(stdout).toMatch(/NOT RUN +webhook-delivery/);
    expect(code).toBe(0);
  });

  test("exits 1 on a failure", async () => {
    const { code, stdout } = await runCli([...flags((await startFaulty("shares GetTask")).url), "-o", "sarif"]);
    expect(JSON.parse(stdout).runs[0].results).toContainEqual(expect.objectContaining({ ruleId: "task-isolation" }));
    expect(code).toBe(1);
  });

  test("on SIGINT, cancels its tasks, prints its report and exits 1", async () => {
    const agent = await startFaulty("works until canceled");
    const cli = startCli([...flags(agent.url), "--wait", "3s", "-o", "json"]);
    await expect.poll(() => agent.calls, { timeout: 55_000 }).toContain("SendStreamingMessage");
    const { code, stdout } = await cli.stop("SIGINT");
    expect([code, JSON.parse(stdout).outcome, agent.running()]).toEqual([1, "incomplete", 0]);
  });
});
