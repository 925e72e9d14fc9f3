import { once } from "node:events";
import { bearer, sendAndCompare, sendWithFallback } from "a2a-legate/client";
import { describe, expect, test } from "vitest";
import { CONTRACT_EXTENSION } from "../../src/protocol/completion-contract.js";
import { DEDUPLICATION_EXTENSION } from "../../src/protocol/extensions.js";
import { chunk, declaring, holding, listen, misbehaving, status, type Turn, task } from "./misbehaving-agent.js";
import { collect } from "./support.js";

const working = { task: task("WORKING") };
const done = (...texts: string[]) => task("COMPLETED", holding(...texts));
const reply = { message: { messageId: "m", role: "ROLE_AGENT", parts: [{ text: "hi" }] } };
const streaming = (...events: unknown[]) => ({ SendStreamingMessage: (turn: Turn) => turn.events(...events).end() });
const textOf = async (run) => (await collect(run.text())).join("");
const refusal = (code: string, words: string | RegExp = "") => ({ code, message: expect.stringMatching(words) });

describe("every event is checked", () => {
  test.each([
    ["another task's status", [working, status("COMPLETED", "t2")]],
    ["another task's chunk", [working, chunk("x", false, { taskId: "t2" }), status("COMPLETED")]],
    ["another task's snapshot", [working, { task: task("COMPLETED", { id: "t2" }) }]],
    ["a step back to submitted", [working, status("SUBMITTED"), status("COMPLETED")]],
    ["an unknown state", [working, status("UNSPECIFIED")]],
    ["a chunk after the end", [working, status("COMPLETED"), chunk("late")]],
    ["a second, different end", [working, status("COMPLETED"), status("FAILED")]],
    ["a snapshot that undoes the end", [working, status("FAILED"), { task: done("x") }]],
    ["a snapshot that adds to an ended task", [working, status("COMPLETED"), { task: done("x") }]],
    ["a reply in the middle of a task", [working, reply]],
    ["an event after a reply", [reply, working]],
  ])("%s is a violation, and an alert", async (_, events) => {
    const { peer, alerts } = await misbehaving(streaming(...events));
    const run = peer.send("x");
    await expect(collect(run.events())).rejects.toMatchObject({ code: "STREAM_VIOLATION" });
    await expect(run).rejects.toMatchObject({ code: "STREAM_VIOLATION" });
    expect(alerts).toEqual(["stream_violation"]);
  });

  test("an answer about another task than the one named is a violation", async () => {
    const { peer, alerts } = await misbehaving({
      SendMessage: (turn) => turn.result({ task: done("x") }),
      GetTask: (turn) => turn.result(done("x")),
      CancelTask: (turn) => turn.result(task("CANCELED")),
      SubscribeToTask: (turn) => turn.events(working),
    });
    const calls = [peer.send("x", { taskId: "t2" }), peer.getTask("t2"), peer.cancelTask("t2"), peer.subscribe("t2")];
    for (const { reason } of (await Promise.allSettled(calls)) as any[]) expect(reason.code).toBe("STREAM_VIOLATION");
    expect(alerts).toHaveLength(4);
  });

  test("an end that is said twice, on a stream that stays open, is one end", async () => {
    const events = [working, chunk("x"), status("COMPLETED"), status("COMPLETED"), { task: done("x") }];
    const { peer } = await misbehaving({ SendStreamingMessage: (turn) => turn.events(...events) });
    expect(await collect(peer.send("x").events())).toEqual(events.slice(0, 3));
  });

  test("an unknown state never counts as success", async () => {
    const { peer } = await misbehaving({
      SendMessage: (turn) => turn.result({ task: task("UNSPECIFIED", holding("x")) }),
    });
    await expect(peer.send("x")).rejects.toMatchObject(refusal("INVALID_AGENT_RESPONSE", "unknown"));
  });

  test("a closed artifact is no result when its task fails", async () => {
    const { peer } = await misbehaving(streaming(working, chunk("all", false, { lastChunk: true }), status("FAILED")));
    await expect(textOf(peer.send("x"))).rejects.toMatchObject({ code: "TASK_FAILED", task: holding("all") });
  });

  test("the old question is not taken for the answer to its answer", async () => {
    const stale = { task: task("INPUT_REQUIRED") };
    const { peer } = await misbehaving(streaming(stale, status("WORKING"), chunk("new"), status("COMPLETED")));
    expect(await textOf(peer.send("x", { taskId: "t1" }))).toBe("new");
  });

  test("a run ends at AUTH_REQUIRED, though the stream stays open", async () => {
    const { peer } = await misbehaving({
      SendStreamingMessage: (turn) => turn.events(working, status("AUTH_REQUIRED")),
    });
    const run = peer.send("x");
    await collect(run.events());
    await expect(run).rejects.toMatchObject(refusal("TASK_PAUSED", "auth-required"));
  });
});

describe("a cut stream", () => {
  const begun = [working, chunk("a,", false), chunk("b,")];

  test.each([
    ["closes cleanly", (turn: Turn) => turn.events(...begun).end()],
    ["ends in half an event", (turn: Turn) => turn.events(...begun).end('data: {"jsonrpc":')],
    ["falls silent", (turn: Turn) => turn.events(...begun)],
    ["breaks", (turn: Turn) => turn.events(...begun).write("", () => turn.response.socket?.end())],
  ])("that %s is never success: the task is subscribed to", async (_, SendStreamingMessage) => {
    const snapshot = { task: task("WORKING", holding("a,b,c,d,")) };
    const { peer, calls } = await misbehaving(
      {
        SendStreamingMessage,
        SubscribeToTask: (turn) => turn.events(snapshot, chunk("e,"), status("COMPLETED")).end(),
        GetTask: (turn) => turn.result(done("a,", "b,c,", "d,e,")),
      },
      { limits: { streamIdleMs: 200 } },
    );
    expect(await collect(peer.send("x").text())).toEqual(["a,", "b,", "c,d,", "e,"]);
    expect(calls).toEqual(["SendStreamingMessage", "SubscribeToTask", "GetTask"]);
  });

  test.each([
    ["refuses it", (turn: Turn) => turn.error(-32004)],
    ["gives no snapshot", (turn: Turn) => turn.events(chunk("c,"))],
    ["closes at once", (turn: Turn) => turn.events().end()],
  ])("is polled when the agent, asked for a subscription, %s", async (_, SubscribeToTask) => {
    const polls = [task("WORKING", holding("a,")), task("WORKING", holding("a,b,c,")), done("a,b,c,d,")];
    const { peer } = await misbehaving(
      { ...streaming(...begun), SubscribeToTask, GetTask: (turn) => turn.result(polls[turn.earlier]) },
      { limits: { attempts: 1 } },
    );
    expect(await collect(peer.send("x").text())).toEqual(["a,", "b,", "c,", "d,"]);
  });

  test("whose subscription skipped a chunk still gives the right result, and tells its reader", async () => {
    const { peer } = await misbehaving({
      ...streaming(...begun),
      SubscribeToTask: (turn) =>
        turn.events({ task: task("WORKING", holding("a,b,")) }, chunk("d,"), status("COMPLETED")),
      GetTask: (turn) => turn.result(done("a,b,c,d,")),
    });
    const run = peer.send("x");
    expect(await collect(run.text({ onReplace: () => "<again>" }))).toEqual(["a,", "b,", "d,", "<again>a,b,c,d,"]);
    expect((await run).text).toBe("a,b,c,d,");
  });

  test.each([
    ["has forgotten the task", (turn: Turn) => turn.error(-32001)],
    ["did not keep the artifact", (turn: Turn) => turn.result(task("COMPLETED"))],
    ["cannot be reached", (turn: Turn) => turn.hangUp()],
  ])("is an error when the agent %s", async (_, GetTask) => {
    const { peer } = await misbehaving(
      { ...streaming(...begun), GetTask },
      { limits: { attempts: 1, reconnectMs: 100 } },
    );
    await expect(textOf(peer.send("x"))).rejects.toMatchObject({ code: "STREAM_CUT", task: holding("a,", "b,") });
  });

  test("is not polled while the agent's Retry-After lasts", async () => {
    const SubscribeToTask = (turn: Turn) => turn.json({}, 429, { "retry-after": "3600" });
    const { peer, calls } = await misbehaving({ ...streaming(...begun), SubscribeToTask });
    await expect(textOf(peer.send("x"))).rejects.toMatchObject({ code: "STREAM_CUT" });
    expect(calls).toEqual(["SendStreamingMessage", "SubscribeToTask"]);
  });

  test("of a task that never ends runs into the time limit", async () => {
    const { peer } = await misbehaving({ ...streaming(working), GetTask: (turn) => turn.result(working.task) });
    await expect(textOf(peer.send("x", { timeoutMs: 300 }))).rejects.toMatchObject({ code: "TIMEOUT" });
  });

  test("whose credential ran out is resumed with a fresh one", async () => {
    const tokens = ["old", "fresh"];
    const shown: unknown[] = [];
    const expired = {
      code: -32000,
      message: "Expired",
      data: [{ "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason: "UNAUTHENTICATED" }],
    };
    const presenter = { headers: () => ({ authorization: tokens[0]! }), refused: () => Boolean(tokens.shift()) };
    const { peer } = await misbehaving(
      {
        SendStreamingMessage: (turn) => turn.events(...begun).end(`data: ${JSON.stringify({ error: expired })}\n\n`),
        GetTask: (turn) => shown.push(turn.request.headers.authorization) && turn.result(done("a,b,c,")),
      },
      { auth: { satisfies: () => true, presenter: () => presenter } },
    );
    expect(await textOf(peer.send("x"))).toBe("a,b,c,");
    expect(shown).toEqual(["fresh"]);
  });
});

describe("a replaced artifact", () => {
  test("is told to a reader who has printed some of it", async () => {
    const { peer } = await misbehaving(
      streaming(working, chunk("old", false), chunk("new", false), status("COMPLETED")),
    );
    const run = peer.send("x");
    expect(await textOf(run)).toMatch(/^old\n\[The agent withdrew .*\]\nnew$/);
    expect((await run).text).toBe("new");
  });

  test("that only grows is read as more text", async () => {
    const { peer } = await misbehaving(streaming(working, chunk("a", false), chunk("ab", false), status("COMPLETED")));
    expect(await collect(peer.send("x").text())).toEqual(["a", "b"]);
  });
});

describe("a send is retried", () => {
  const failures: [string, (turn: Turn) => void, string][] = [
    ["a lost reply", (turn) => turn.hangUp(), "CONNECTION_FAILED"],
    ["a 502", (turn) => turn.json({}, 502), "UNAVAILABLE"],
    ["a 429", (turn) => turn.json({}, 429, { "retry-after": "0" }), "RATE_LIMITED"],
  ];

  describe.each(["SendMessage", "SendStreamingMessage"])("by %s", (method) => {
    const use = (run) => (method === "SendMessage" ? run.then(({ text }) => text) : textOf(run));

    test.each(failures)("not after %s, to an agent that might run it twice", async (_, fail, code) => {
      const { peer, calls } = await misbehaving({ [method]: fail });
      await expect(use(peer.send("x"))).rejects.toMatchObject({ code });
      expect(calls).toEqual([method]);
    });

    test.each(failures)("after %s, unchanged, to an agent that de-duplicates", async (_, fail) => {
      const sent: unknown[] = [];
      const script = (turn: Turn) => (sent.push(turn.body.params) < 2 ? fail(turn) : turn.result({ task: done("x") }));
      const { peer } = await misbehaving({ [method]: script }, declaring(DEDUPLICATION_EXTENSION));
      expect(await use(peer.send("x"))).toBe("x");
      expect(sent).toEqual([sent[0], sent[0]]);
    });
  });

  test("to any agent when nothing was sent", async () => {
    const outcomes: string[] = [];
    const audit = ({ outcome }) =>
      outcomes.push(outcome) === 1 && server.listen(Number(new URL(url).port), "127.0.0.1");
    const { peer, server, url, calls } = await misbehaving(
      { SendMessage: (turn) => turn.result({ task: done("x") }) },
      { audit },
    );
    server.closeAllConnections();
    await once(server.close(), "close");
    // Two turns of the loop, in which the pool learns that its connection is gone.
    for (const _ of [1, 2]) await new Promise(setImmediate);
    expect((await peer.send("x")).text).toBe("x");
    expect([outcomes[0], calls]).toEqual(["CONNECTION_FAILED", ["SendMessage"]]);
  });

  test("a bounded number of times, and not sooner than Retry-After allows", async () => {
    const busy = (seconds: string) => ({ GetTask: (turn: Turn) => turn.json({}, 503, { "retry-after": seconds }) });
    const soon = await misbehaving(busy("0"), { limits: { attempts: 3 } });
    await expect(soon.peer.getTask("t1")).rejects.toMatchObject({ code: "UNAVAILABLE" });
    const late = await misbehaving(busy("3600"));
    await expect(late.peer.getTask("t1")).rejects.toMatchObject({ code: "UNAVAILABLE", retryAfterSeconds: 3600 });
    expect([soon.calls.length, late.calls.length]).toEqual([3, 1]);
  });

  test("once after a 401, if the credential can be renewed", async () => {
    const tokens = ["stale", "fresh", "stale", "stale"];
    const SendMessage = (turn: Turn) =>
      turn.request.headers.authorization === "Bearer fresh" ? turn.result({ task: done("x") }) : turn.json({}, 401);
    const { peer, calls } = await misbehaving({ SendMessage }, { auth: bearer(() => tokens.shift()!) });
    expect((await peer.send("x")).text).toBe("x");
    await expect(peer.send("x")).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
    await expect(peer.with({ auth: bearer("fixed") }).send("x")).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
    expect(calls).toHaveLength(5);
  });
});

describe("a bad answer names its fault", () => {
  const raw = (type: string, body: string | Buffer) => (turn: Turn) =>
    turn.response.writeHead(200, { "content-type": type }).end(body);
  const limits = { responseBytes: 2000, streamBytes: 20_000 };

  test.each([
    ["NDJSON", raw("application/x-ndjson", "{}\n{}\n"), "INVALID_AGENT_RESPONSE", "application/x-ndjson"],
    ["a web page", raw("text/html", "<html>"), "INVALID_AGENT_RESPONSE", "text/html"],
    ["no result", (turn: Turn) => turn.json({ ok: true }), "INVALID_AGENT_RESPONSE", "no result"],
    ["another id", (turn: Turn) => turn.json({ id: 99, result: reply }), "INVALID_AGENT_RESPONSE", "another JSON-RPC"],
    ["a bad task", (turn: Turn) => turn.result({ task: { id: 1 } }), "INVALID_AGENT_RESPONSE", "task.id"],
    ["deep nesting", raw("application/json", "[".repeat(500)), "INVALID_AGENT_RESPONSE", "128 levels"],
    ["a large body", (turn: Turn) => turn.result({ task: done("x".repeat(3000)) }), "TOO_LARGE", "2000 bytes"],
  ])("%s", async (_, answer, code, words) => {
    const { peer } = await misbehaving({ SendMessage: answer, SendStreamingMessage: answer }, { limits });
    await expect(peer.send("x")).rejects.toMatchObject(refusal(code, words));
    await expect(textOf(peer.send("x"))).rejects.toMatchObject(refusal(code, words));
  });

  test.each([
    ["a large event", (turn: Turn) => turn.events(working, chunk("x".repeat(3000))), "TOO_LARGE", "responseBytes"],
    [
      "an endless line",
      (turn: Turn) => turn.events(working).write("data: ".padEnd(3000, "x")),
      "TOO_LARGE",
      "responseBytes",
    ],
    [
      "an endless stream",
      (turn: Turn) => turn.events(working, ...Array(500).fill(chunk("x"))),
      "TOO_LARGE",
      "streamBytes",
    ],
    ["bad UTF-8", raw("text/event-stream", Buffer.from([100, 255])), "INVALID_AGENT_RESPONSE", "utf-8"],
    ["no first event", (turn: Turn) => turn.events().write(":\n\n"), "TIMEOUT", ""],
  ])("%s in a stream", async (_, SendStreamingMessage, code, words) => {
    const { peer } = await misbehaving({ SendStreamingMessage }, { limits });
    const timeoutMs = code === "TIMEOUT" ? 200 : undefined;
    await expect(textOf(peer.send("x", { timeoutMs }))).rejects.toMatchObject(refusal(code, words));
  });

  test("a redirect, which takes the credential nowhere", async () => {
    let visits = 0;
    const other = await listen((_, response) => response.end(`${visits++}`));
    const SendMessage = (turn: Turn) => turn.json({}, 307, { location: other.url });
    const { peer } = await misbehaving({ SendMessage }, { auth: bearer("secret") });
    await expect(peer.send("x")).rejects.toMatchObject(refusal("INVALID_AGENT_RESPONSE", "redirect"));
    expect(visits).toBe(0);
  });
});

describe("versions", () => {
  const tagged = { kind: "task", id: "t1", contextId: "c1", status: { state: "completed" } };
  const only03 = { "message/send": (turn: Turn) => turn.result(tagged) };

  test("a card that says 1.0, on an endpoint that knows only message/send, names the mismatch and the option", async () => {
    const { peer } = await misbehaving(only03);
    await expect(peer.send("x")).rejects.toMatchObject(refusal("METHOD_NOT_FOUND", /A2A 1\.0.*version option.*"0\.3"/));
    expect((await (await misbehaving(only03, { version: "0.3" })).peer.send("x")).taskId).toBe("t1");
  });

  test("a card with no version is tried in each dialect, and the one that works is kept", async () => {
    const { peer, calls } = await misbehaving(
      { "tasks/send": (turn) => turn.result({ id: turn.body.params.id, status: { state: "completed" } }) },
      { shape: (url) => ({ url, supportedInterfaces: undefined }) },
    );
    await peer.send("x");
    await peer.send("x");
    expect(calls).toEqual(["message/send", "SendMessage", "tasks/send", "tasks/send"]);
    expect(peer.endpoint.version).toBe("0.1");
  });

  test("a 0.3 agent may put a message in the middle of a task", async () => {
    const note = { kind: "message", messageId: "m", role: "agent", parts: [{ kind: "text", text: "Thinking" }] };
    const events = [{ ...tagged, status: { state: "working" } }, note, tagged];
    const { peer } = await misbehaving(
      { "message/stream": (turn) => turn.events(...events).end() },
      { version: "0.3" },
    );
    expect((await collect(peer.send("x").events()))[1]).toMatchObject({
      statusUpdate: { status: { state: "TASK_STATE_WORKING", message: { parts: [{ text: "Thinking" }] } } },
    });
  });
});

describe("an empty completion", () => {
  const empty = { SendMessage: (turn: Turn) => turn.result({ task: task("COMPLETED") }) };

  test("is an error against the contract in the card", async () => {
    const { peer, alerts } = await misbehaving(
      empty,
      declaring(CONTRACT_EXTENSION, { skills: { only: { artifacts: 1 } } }),
    );
    await expect(peer.send("x")).rejects.toMatchObject({ code: "CONTRACT_VIOLATION" });
    expect(alerts).toEqual(["empty_completion"]);
  });

  test("cannot dodge that contract as a direct reply", async () => {
    const script = { SendMessage: (turn: Turn) => turn.result(reply) };
    const { peer } = await misbehaving(script, declaring(CONTRACT_EXTENSION, { skills: { only: { artifacts: 1 } } }));
    await expect(peer.send("x")).rejects.toMatchObject(refusal("CONTRACT_VIOLATION", "replied with a message"));
  });

  test.each([
    ["scan", ["empty_completion"]],
    ["chat", []],
  ])("with only a status message, from a skill tagged %s, raises %j", async (tag, raised) => {
    const said = task("COMPLETED", { status: { state: "TASK_STATE_COMPLETED", ...reply } });
    const shape = { skills: [{ id: "only", tags: [tag] }] };
    const { peer, alerts } = await misbehaving({ SendMessage: (turn) => turn.result({ task: said }) }, { shape });
    expect([(await peer.send("x")).text, alerts]).toEqual(["hi", raised]);
  });

  test("is only an alert without a contract", async () => {
    const { peer, alerts } = await misbehaving(empty);
    expect((await peer.send("x")).text).toBe("");
    expect(alerts).toEqual(["empty_completion"]);
  });
});

describe("a second peer", () => {
  const saying = (answer: object) => misbehaving({ SendMessage: (turn) => turn.result({ task: answer }) });

  test("gets the work when the first gives no result, and not otherwise", async () => {
    const [failed, empty, good, spare] = await Promise.all(
      [task("FAILED"), task("COMPLETED"), done("x"), done("y")].map(saying),
    );
    const peers = [failed!.peer, empty!.peer, good!.peer, spare!.peer];
    expect((await sendWithFallback(peers, "x", { expect: {} })).text).toBe("x");
    expect(spare!.calls).toEqual([]);
    await expect(sendWithFallback(peers.slice(0, 2), "x", { expect: {} })).rejects.toMatchObject({
      code: "CONTRACT_VIOLATION",
    });
  });

  test("does not get a question, and a task that is given up is canceled", async () => {
    const [asking, good] = await Promise.all([task("INPUT_REQUIRED"), done("x")].map(saying));
    await expect(sendWithFallback([asking!.peer, good!.peer], "x")).rejects.toMatchObject({ code: "TASK_PAUSED" });
    const broken = await misbehaving({
      SendMessage: (turn) => turn.result(working),
      SubscribeToTask: (turn) => turn.events(working, status("COMPLETED", "t2")),
    });
    expect((await sendWithFallback([broken.peer, good!.peer], "x")).text).toBe("x");
    expect(broken.calls.at(-1)).toBe("CancelTask");
  });

  test("does not get work that the caller stopped, and the first task is canceled", async () => {
    const stop = new AbortController();
    const good = await saying(done("x"));
    const slow = await misbehaving({
      SendMessage: (turn) => turn.result(working),
      SubscribeToTask: () => stop.abort(),
    });
    const sending = sendWithFallback([slow.peer, good.peer], "x", { signal: stop.signal });
    await expect(sending).rejects.toMatchObject({ name: "AbortError" });
    expect([slow.calls.at(-1), good.calls]).toEqual(["CancelTask", []]);
  });

  test("must agree, however each cut its text", async () => {
    const [a, b, c] = (await Promise.all([done("a", "b"), done("ab"), done("AB")].map(saying))).map(({ peer }) => peer);
    expect((await sendAndCompare([a!, b!], "x")).text).toBe("ab");
    await expect(sendAndCompare([a!, b!, c!], "x")).rejects.toMatchObject(refusal("CONTRACT_VIOLATION", "differ"));
    const agree = (first, other) => first.text === other.text.toLowerCase();
    expect((await sendAndCompare([a!, c!], "x", { agree })).text).toBe("ab");
  });
});
