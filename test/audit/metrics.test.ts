import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { dangerouslyAllowAnyone, serve, sqlite } from "a2a-legate";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { scriptedAgent } from "../../examples/scripted-agent/agent.js";
import { readTraffic, TrafficRecorder } from "../../src/audit/traffic.js";
import { rawCaller } from "../support/agent.js";
import { ROOT } from "../support/cli.js";
import { hasProgram } from "../support/programs.js";
import { tempDir } from "../support/temp.js";
import { inStore, startWatched, times } from "./support.js";

const RULES = `${ROOT}docs/prometheus-rules.yml`;
const scrape = async (url: string | undefined) => (await fetch(url!)).text();
const ours = (text: string) => text.split("\n").filter((line) => /^(# \w+ )?legate_/.test(line));

async function mixedTraffic() {
  const agent = await startWatched({}, { metrics: { port: 0 } });
  await times(2, () => agent.alice.send("hello"));
  await agent.alice.send("throw");
  await (await agent.as({ exp: 1 })).post("GetTask", {});
  await times(3, async () => (await agent.as({ scope: "tasks:read" })).post("CancelTask", { id: "x" }));
  return agent;
}

it("counts requests, tasks, and the two kinds of refusal apart, on a listener of its own", async () => {
  const agent = await mixedTraffic();
  expect(agent.server.metricsUrl).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/metrics$/);
  const lines = ours(await scrape(agent.server.metricsUrl)).map((line) => line.replace('agent="Scripted agent",', ""));
  expect(lines).toEqual(
    expect.arrayContaining([
      'legate_requests_total{method="SendMessage",outcome="ok"} 3',
      'legate_request_duration_seconds_count{method="SendMessage"} 3',
      'legate_tasks_total{state="completed"} 2',
      'legate_tasks_total{state="failed"} 1',
      expect.stringMatching(/^legate_authentication_failures_total\{scheme="\w+",reason="expired"\} 1$/),
      'legate_authorization_denials_total{method="CancelTask"} 3',
      'legate_alerts_total{type="task_probing"} 0',
    ]),
  );
  expect(await (await fetch(`${agent.url}metrics`)).text()).not.toContain("legate_");
  await agent.close();
  const { whole } = await inStore(agent.provider, ({ entries }) => readTraffic(entries, 900_000));
  expect(whole).toMatchObject({
    requests: { ok: 3, UNAUTHENTICATED: 1, PERMISSION_DENIED: 3 },
    states: { completed: 2, failed: 1 },
  });
  await expect(scrape(agent.server.metricsUrl)).rejects.toThrow();
});

it("takes no label from a caller", async () => {
  const agent = await startWatched({}, { metrics: { port: 0 } });
  await times(10, async () => {
    const mark = `mark${randomUUID()}`;
    const caller = await agent.as({ sub: mark, tenant: mark });
    await caller.post(mark, {});
    await caller.post("GetTask", { id: mark, tenant: mark });
    await rawCaller(agent.url, "", { authorization: `${mark} ${mark}` }).post("GetTask", {});
    await (await agent.as({ iss: mark, aud: mark })).post("GetTask", {});
  });
  const text = await scrape(agent.server.metricsUrl);
  expect(text).toContain('outcome="TASK_NOT_FOUND"} 10');
  expect(ours(text).join("\n")).not.toContain("mark");
});

it("gives the stores of one site one listener", async () => {
  const agents = ["a", "b"].map((name) =>
    scriptedAgent({ name, path: name, auth: dangerouslyAllowAnyone, store: sqlite(join(tempDir(), "tasks.db")) }),
  );
  const server = await serve(agents, { port: 0, dataDir: tempDir(), metrics: { port: 0 } });
  for (const name of ["a", "b"]) await rawCaller(`${server.url}${name}/`, "").send("hello");
  expect((await scrape(server.metricsUrl)).match(/^legate_requests_total/gm)).toHaveLength(2);
  await server.close();
});

it("adds up the replicas' traffic, with percentiles within 5%", async () => {
  const sample = fc.record({ ms: fc.double({ min: 0.1, max: 1e6, noNaN: true }), replica: fc.nat(2) });
  await fc.assert(
    fc.property(
      fc.array(sample, { minLength: 1, maxLength: 40 }),
      fc.constantFrom(15, 60, 1440, 10_080),
      (samples, minutes) =>
        inStore(sqlite(":memory:"), async ({ entries }) => {
          const replicas = [0, 1, 2].map(() => new TrafficRecorder(entries));
          const now = Date.now();
          for (const [n, { ms, replica }] of samples.entries()) {
            replicas[replica]!.request("ok", ms);
            await replicas[replica]!.flush(now - (samples.length - n) * 7000);
          }
          const { whole, points } = await readTraffic(entries, minutes * 60_000, now);
          expect(points.length).toBeLessThanOrEqual(90);
          expect(points.reduce((sum, { requests }) => sum + (requests.ok ?? 0), 0)).toBe(samples.length);
          const median = samples.map(({ ms }) => ms).sort((a, b) => a - b)[Math.ceil(samples.length / 2) - 1]!;
          expect(Math.abs(whole.p50! / median - 1)).toBeLessThan(0.05);
        }),
    ),
    { numRuns: 25 },
  );
});

describe.skipIf(!hasProgram("promtool", "the Prometheus rules"))("promtool", () => {
  function promtool(args: string[], input?: string) {
    const { status, stdout, stderr } = spawnSync("promtool", args, { input, encoding: "utf8" });
    expect(status, stdout + stderr).toBe(0);
  }

  it("accepts the metrics and the rules, which name only metrics that exist", async () => {
    const text = await scrape((await mixedTraffic()).server.metricsUrl);
    promtool(["check", "metrics"], `${ours(text).join("\n")}\n`);
    promtool(["check", "rules", RULES]);
    for (const [name] of readFileSync(RULES, "utf8").matchAll(/legate_\w+/g)) expect(text).toContain(`# TYPE ${name} `);
  });

  it("fires every rule in trouble, and none otherwise", () => {
    const scenario = (perMinute: number) => ({
      interval: "1m",
      input_series: Object.entries({
        'legate_requests_total{outcome="ok"}': 6000,
        'legate_tasks_total{state="completed"}': 6000,
        'legate_outbound_requests_total{outcome="ok"}': 6000,
        'legate_requests_total{outcome="INTERNAL"}': perMinute + 1,
        'legate_tasks_total{state="failed"}': perMinute + 1,
        'legate_outbound_requests_total{outcome="TIMEOUT"}': perMinute + 1,
        legate_authentication_failures_total: perMinute + 1,
        legate_authorization_denials_total: perMinute + 1,
        legate_alerts_total: perMinute,
        legate_audit_failures_total: perMinute,
      }).map(([series, step]) => ({ series, values: `0+${step}x40` })),
      promql_expr_test: [
        {
          expr: 'count(ALERTS{alertstate="firing"}) or vector(0)',
          eval_time: "35m",
          exp_samples: [{ labels: "{}", value: perMinute && 7 }],
        },
      ],
    });
    const file = join(tempDir(), "test.yml");
    writeFileSync(file, JSON.stringify({ rule_files: [RULES], tests: [scenario(0), scenario(3000)] }));
    promtool(["test", "rules", file]);
  });
});
