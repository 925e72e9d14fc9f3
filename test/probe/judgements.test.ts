import { randomUUID } from "node:crypto";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { stackFrameIn } from "../../src/content/stack-frames.js";
import { varyingBits } from "../../src/probe/checks/task-ids.js";
import { Secrets } from "../../src/probe/secrets.js";
import { missingIdLike, Session } from "../../src/probe/session.js";

test.each([
  "at run (/srv/node_modules/agent/index.mjs:12:7)",
  '{"stack":"Error\\n    at process (node:internal/process/task_queues:95:5)"}',
  "File &quot;/srv/agent.py&quot;, line 12",
  '{"detail":"File \\"/srv/agent.py\\", line 12"}',
  "\tat com.acme.Agent.run(Agent.java:42)",
  "goroutine 17 [running]:",
  "at Agent.Run() in /src/Agent.cs:line 42",
  "agent.rb:12:in `run'",
  "#0 /srv/agent.php(12): run()",
  "panicked at src/main.rs:2:5",
])("%s is a stack trace", (text) => expect(stackFrameIn(text)).toBeDefined());

test.each(["Failed at 12:30:05", "See https://docs.example.com:8443/errors", "agent.py is not a valid skill"])(
  "%s is no stack trace",
  (text) => expect(stackFrameIn(text)).toBeUndefined(),
);

test.each([
  [["7", "8", "9", "10"]],
  [["task-1800000000123", "task-1800000000456", "task-1800000001789", "task-1800000002012"]],
  [["1f3a09c2", "77b0e4d1", "c59d2a60", "08e6f7bb"].map((time) => `${time}-9dad-11d1-80b4-00c04fd430c8`)],
])("the ids %j hold few bits", (ids) => expect(varyingBits(ids)).toBeLessThan(40));

test("random UUIDs hold many bits", () => {
  expect(varyingBits(Array.from({ length: 4 }, () => randomUUID()))).toBeGreaterThan(100);
});

test("a missing id keeps a UUID's shape, and is never a counter's neighbour", () => {
  expect(missingIdLike(randomUUID())).toMatch(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
  for (const id of ["7", "task-7", "task-000000000007"]) expect(missingIdLike(id)).not.toMatch(/^(task-)?0*\d{1,11}$/);
});

test("no twelve characters in a row of a credential survive, however it is cut", async () => {
  const tokens = fc.stringMatching(/^[\w.~+/-]{24,80}$/);
  await fc.assert(
    fc.property(tokens, fc.nat(12), fc.nat(40), fc.string(), (token, from, more, before) => {
      const secrets = new Secrets();
      secrets.add({ authorization: `Bearer ${token}` });
      const part = token.slice(from, from + 12 + more);
      expect(secrets.redact(`${before}${part}…`)).not.toContain(part);
    }),
  );
});

test("a password is masked in both its forms, and so is a secret of the agent's", () => {
  const secrets = new Secrets();
  const encoded = Buffer.from("alice:p@ss word").toString("base64");
  secrets.add({ authorization: `Basic ${encoded}` });
  expect(secrets.redact(`${encoded} p@ss word postgres://app:s3cr3t@db/tasks`)).toBe(
    "[redacted] [redacted] [redacted]",
  );
});

test("an interface beyond loopback is given no webhook", () => {
  const listenersAt = (url: string) => new Session({ strangeListener: "listener" } as any, { url } as any).listeners;
  expect(listenersAt("https://agent.example.com/")).toEqual({});
  expect(listenersAt("http://127.0.0.1:4000/")).toEqual({ strange: "listener" });
});
