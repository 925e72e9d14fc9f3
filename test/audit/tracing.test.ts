import { context, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { peer, skill } from "a2a-legate";
import { bearer, connect } from "a2a-legate/client";
import { expect, it, onTestFinished } from "vitest";
import { rawCaller } from "../support/agent.js";
import { recordsIn, startWatched } from "./support.js";

const TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT_ID = "00f067aa0ba902b7";
const HEADERS = { traceparent: `00-${TRACE_ID}-${PARENT_ID}-01`, tracestate: "vendor=1" };

function registerSdk() {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  onTestFinished(() => {
    trace.disable();
    context.disable();
  });
  return () => exporter.getFinishedSpans();
}

it("puts a caller's trace id in the audit record without an SDK, and ignores a malformed one", async () => {
  const agent = await startWatched();
  for (const traceparent of [HEADERS.traceparent, `00-${"0".repeat(32)}-${PARENT_ID}-01`, "<script>"]) {
    await rawCaller(agent.url, agent.token, { traceparent }).send("hello");
  }
  expect((await recordsIn(agent.provider)).map(({ trace_id }) => trace_id)).toEqual([TRACE_ID, undefined, undefined]);
});

it("passes a trace on to a child task without an SDK", async () => {
  const inner = await startWatched();
  const child = peer(inner.url, { auth: bearer(inner.token) });
  const relay = skill({
    description: "Relays",
    calls: [child],
    run: async (task) => (await task.call("child", child, "hi")).text,
  });
  const outer = await startWatched({ skills: { relay } });
  const { status } = await rawCaller(outer.url, outer.token, HEADERS).send("hello");
  expect(status.state, outer.lines.join("")).toBe("TASK_STATE_COMPLETED");
  expect(new Set((await recordsIn(inner.provider)).map(({ trace_id }) => trace_id))).toEqual(new Set([TRACE_ID]));
});

it("makes one trace of a request, its turn, a call to a peer and the peer's turn", async () => {
  const spans = registerSdk();
  const inner = await startWatched({ name: "Inner" });
  const connected = await connect(inner.url, { auth: bearer(inner.token) });
  const relay = skill({ description: "Relays", run: async () => void (await connected.send("private words")) });
  const outer = await startWatched({ name: "Outer", skills: { relay } });
  await rawCaller(outer.url, outer.token, HEADERS).send("hello");
  await expect.poll(() => spans().length).toBe(5);

  const path = [];
  for (let id = PARENT_ID; path.length < 5;) {
    const span = spans().find(({ parentSpanContext }) => parentSpanContext?.spanId === id)!;
    expect(span.spanContext().traceId).toBe(TRACE_ID);
    expect(span.spanContext().traceState?.get("vendor")).toBe("1");
    path.push(`${SpanKind[span.kind]} ${span.name.replace("Streaming", "")}`);
    id = span.spanContext().spanId;
  }
  expect(path).toEqual([
    "SERVER a2a SendMessage",
    "INTERNAL turn relay",
    "CLIENT a2a SendMessage",
    "SERVER a2a SendMessage",
    "INTERNAL turn script",
  ]);
  expect(JSON.stringify(spans().map(({ attributes }) => attributes))).not.toContain("private words");
  expect(await recordsIn(inner.provider)).toMatchObject([{ trace_id: TRACE_ID }]);
});

it("keeps a turn that another server resumes in its request's trace", async () => {
  const spans = registerSdk();
  const working = (run: () => unknown) => ({
    skills: { work: skill({ description: "Works", resumable: true, run: run as never }) },
  });
  const first = await startWatched(working(() => new Promise(() => {})));
  const { id } = await rawCaller(first.url, first.token, HEADERS).start("hello");
  await first.close();
  await startWatched(
    working(() => "done"),
    { dataDir: first.dataDir, issuer: first.issuer },
  );
  await expect.poll(() => spans().map(({ name }) => name)).toEqual(["a2a SendMessage", "turn work"]);
  const [request, resumed] = spans();
  expect(resumed!.parentSpanContext).toMatchObject({ traceId: TRACE_ID, spanId: request!.spanContext().spanId });
  expect(resumed!.attributes).toMatchObject({ "a2a.task_id": id, "a2a.attempt": 2 });
});

it("marks a refusal and a failed turn by their codes alone", async () => {
  const spans = registerSdk();
  const agent = await startWatched();
  await agent.alice.rpc("GetTask", { id: "gone" });
  await agent.alice.send("throw");
  const failed = spans().filter(({ status }) => status.code === SpanStatusCode.ERROR);
  expect(failed.map(({ status }) => status.message)).toEqual(["TASK_NOT_FOUND", "TASK_STATE_FAILED"]);
});
