import { connect } from "a2a-legate/client";
import { describe, expect, test, vi } from "vitest";
import { startSdkServer } from "../support/sdk-servers.js";
import { collect, counting } from "./support.js";

// The SDK logs each refusal.
vi.spyOn(console, "error").mockImplementation(() => {});

describe.each([
  ["1.0", "JSONRPC"],
  ["1.0", "HTTP+JSON"],
  ["0.3", "JSONRPC"],
  ["0.3", "HTTP+JSON"],
  ["0.2", "JSONRPC"],
] as const)("the official SDK's %s server over %s", async (version, binding) => {
  const server = await startSdkServer(version);
  const options = binding === "JSONRPC" ? {} : { binding };
  const peer = await connect(server.url, options);

  test("echoes text, data and files", async () => {
    const parts = ["héllo 😀", { data: { a: 1 } }, { raw: "AAEC", mediaType: "image/png" }];
    const result = await peer.send(parts);
    expect(result).toMatchObject({ state: "TASK_STATE_COMPLETED", text: "héllo 😀", values: [{ a: 1 }] });
    expect(result.parts[2]).toMatchObject({ raw: "AAEC", mediaType: "image/png" });
    expect((await peer.getTask(result.taskId!)).artifacts).toEqual(result.artifacts);
  });

  test("streams chunks", async () => {
    const run = peer.send("chunks 20");
    expect(await collect(run.text())).toEqual(counting(20).split(/(?<=,)/));
    expect((await run).text).toBe(counting(20));
    expect((await peer.send("chunks 20")).text).toBe(counting(20));
  });

  describe.each(["awaited", "read"])("in a run that is %s", (way) => {
    const textOf = async (run) => (way === "read" ? (await collect(run.text())).join("") : (await run).text);

    test("asks and is answered", async () => {
      const run = peer.send("ask");
      if (way === "read") await collect(run.events());
      expect((await run.settled()).question?.text).toBe("What should the artifact say?");
      expect(await textOf(run.answer("this"))).toBe("this");
    });

    test("replies, answers in its status, and fails", async () => {
      expect(await textOf(peer.send("reply"))).toBe("A plain reply");
      expect(await textOf(peer.send("say"))).toBe("Said in passing");
      await expect(textOf(peer.send("throw"))).rejects.toMatchObject({ code: "TASK_FAILED" });
    });
  });

  test("cancels", async () => {
    const run = peer.send("wait 60000");
    for await (const event of run.events()) if ("task" in event) await run.cancel();
    await expect(run).rejects.toMatchObject({ code: "TASK_CANCELED" });
  });

  test("does not know a task", async () => {
    await expect(peer.getTask("none")).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
    await expect(peer.subscribe("none")).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
  });

  test("is subscribed to by id", async () => {
    const { taskId } = await peer.send("halves").started();
    let text = "";
    for await (const piece of peer.subscribe(taskId!).text()) {
      text += piece;
      server.release();
    }
    expect(text).toBe("first,second,");
  });

  test("is polled if it cannot stream", async () => {
    const plain = await startSdkServer(version, { streaming: false });
    const methods = new Set<string>();
    const polled = await connect(plain.url, { ...options, audit: ({ method }) => methods.add(method) });
    const pieces: string[] = [];
    for await (const piece of polled.send("halves").text()) {
      pieces.push(piece);
      plain.release();
    }
    expect(pieces).toEqual(["first,", "second,"]);
    expect([...methods]).toEqual(["SendMessage", "GetTask"]);
  });

  test("has its cut stream resumed, with no chunk lost or repeated", async () => {
    const own = await startSdkServer(version);
    const audit = ({ method, outcome }) => method !== "SendStreamingMessage" && outcome === "ok" && own.release();
    let text = "";
    for await (const piece of (await connect(own.url, { ...options, audit })).send("halves").text()) {
      text += piece;
      if (piece === "first,") own.cutConnections();
    }
    expect(text).toBe("first,second,");
  });
});
