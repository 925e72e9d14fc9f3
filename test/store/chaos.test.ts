import { describe, expect, test } from "vitest";
import { check } from "../../chaos/checker.js";
import type { History, Stored } from "../../chaos/history.js";
import { ROOT, startSource } from "../support/cli.js";
import { hasPostgres } from "../support/postgres.js";
import { hasProgram } from "../support/programs.js";

const RUN_MS = 300_000;

const chaos = (flags: string) => startSource(`${ROOT}chaos/main.ts`, `--callers 6 ${flags}`.split(" ")).done;
const passed = { code: 0, stdout: expect.stringMatching(/streamed events: [1-9].*Violations: 0/s) };

describe.concurrent("a short fault run", () => {
  test.runIf(hasPostgres("the fault run on PostgreSQL"))(
    "loses nothing on PostgreSQL",
    { timeout: RUN_MS },
    async ({ expect }) => {
      expect(await chaos("--store postgres --faults 5 --patience 90")).toMatchObject(passed);
    },
  );

  test.runIf(hasProgram("prlimit", "the fault run on SQLite"))(
    "loses nothing on SQLite",
    { timeout: RUN_MS },
    async ({ expect }) => {
      expect(await chaos("--store sqlite --faults 3 --patience 90")).toMatchObject(passed);
    },
  );

  test("catches a server that acknowledges what it has not stored", { timeout: RUN_MS }, async ({ expect }) => {
    const caught = { code: 1, stdout: expect.stringMatching(/lost (answer|event)|stuck/) };
    expect(await chaos("--store sqlite --faults 1 --patience 5 --plant early-ack")).toMatchObject(caught);
  });
});

function cleanRun() {
  const status = (state: string) => ({ state: `TASK_STATE_${state}`, timestamp: state });
  const chunk = (text: string, append: boolean) => ({
    artifactUpdate: { artifact: { artifactId: "a", parts: [{ text }] }, append },
  });
  const events: any[] = [
    { task: { id: "t", status: status("WORKING") } },
    chunk("0,", false),
    chunk("1,", true),
    { statusUpdate: { status: status("COMPLETED") } },
  ].map((event, index) => ({ seq: index + 1, event, messageId: index === 0 ? "m" : undefined }));
  const task = { resumable: false, state: "TASK_STATE_COMPLETED", events };
  const stored: Stored = { tasks: new Map([["t", task]]), audit: [{ seqs: [1, 2], head: 2 }], total: 1 };
  const history: History = {
    accepted: [{ messageId: "m", taskId: "t" }],
    tasks: [{ id: "t", status: status("COMPLETED"), artifacts: [{ parts: [{ text: "0,1," }] }] } as any],
    streams: [{ taskId: "t", events: structuredClone(events) }],
    starts: ["t 1"],
    surprises: [],
  };
  return { history, stored, task, events };
}

test.each<[string, (run: ReturnType<typeof cleanRun>) => unknown]>([
  ["lost message", ({ stored }) => stored.tasks.clear()],
  ["lost answer", ({ events }) => events.pop()],
  ["lost event", ({ events }) => Object.assign(events[2].event.artifactUpdate, { append: false })],
  ["gap or repeat in a stream", ({ history }) => history.streams[0]!.events.splice(1, 1)],
  ["gap or repeat in a stream", ({ history, events }) => history.streams[0]!.events.push(events[3])],
  ["gap or repeat in a stream", ({ history }) => Object.assign(history.streams[0]!, { after: 2 })],
  ["gap in a log", ({ events }) => events.splice(1, 1)],
  ["written after its end", ({ events }) => events.push({ ...events[3], seq: 5 })],
  ["stuck", ({ task }) => Object.assign(task, { state: "TASK_STATE_WORKING" })],
  ["row and log disagree", ({ task }) => Object.assign(task, { state: "TASK_STATE_FAILED" })],
  ["ran twice", ({ history }) => history.starts.push("t 1")],
  ["ran before it was stored", ({ history }) => history.starts.push("u 1")],
  ["message taken twice", ({ stored, task }) => stored.tasks.set("u", task)],
  ["garbled", ({ events }) => events[2].event.artifactUpdate.artifact.parts.push({ text: "0," })],
  ["miscounted", ({ stored }) => stored.total++],
  ["gap in an audit chain", ({ stored }) => stored.audit[0]!.seqs.pop()],
])("the checker reports %s", (kind, spoil) => {
  const run = cleanRun();
  expect(check(run.history, run.stored)).toEqual([]);
  spoil(run);
  expect(check(run.history, run.stored)).toContainEqual(expect.stringContaining(kind));
});
