import { bearer, connect } from "a2a-legate";
import { beforeAll, describe, expect, test } from "vitest";
import { artifactText, userMessage } from "../support/agent.js";
import { startSdkServer } from "../support/sdk-servers.js";
import { eventually, startGateway, statusText } from "./support.js";

describe.each([
  ["1.0", "JSONRPC", true],
  ["1.0", "HTTP+JSON", true],
  ["1.0", "JSONRPC", false],
  ["0.3", "JSONRPC", true],
  ["0.3", "HTTP+JSON", true],
  ["0.3", "JSONRPC", false],
  ["0.2", "JSONRPC", true],
] as const)("in front of the SDK %s over %s, streaming: %s", (version, binding, streaming) => {
  let sdk: Awaited<ReturnType<typeof startSdkServer>>;
  let gateway: Awaited<ReturnType<typeof startGateway>>;

  beforeAll(async () => {
    sdk = await startSdkServer(version, { streaming });
    gateway = await startGateway({ url: sdk.url, binding, limits: { pollMs: 50 } });
  });

  test("a task runs, and is its owner's alone", async () => {
    const task = await gateway.alice.send("chunks 5");
    expect([task.status.state, artifactText(task)]).toEqual(["TASK_STATE_COMPLETED", "0,1,2,3,4,"]);
    expect(await gateway.alice.get(task.id)).toEqual(task);
    await expect(gateway.bob.get(task.id)).rejects.toMatchObject({ code: -32001 });
    await expect((await connect(sdk.url)).getTask(task.id)).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
  });

  test("a chunk reaches the caller while the upstream still works, and the receipt says that it was relayed", async () => {
    const run = (await connect(gateway.url, { auth: bearer(gateway.token) })).send("halves");
    const texts = [];
    for await (const text of run.text()) {
      texts.push(text);
      sdk.release();
    }
    expect(texts).toEqual(["first,", "second,"]);
    expect(JSON.parse((await run).evidence!.receipt.claims)).toMatchObject({ agent: "SDK agent", relayed: true });
  });

  test("the answer to a question reaches the same upstream task", async () => {
    const asked = await gateway.alice.send("ask");
    expect([asked.status.state, statusText(asked)]).toEqual([
      "TASK_STATE_INPUT_REQUIRED",
      "What should the artifact say?",
    ]);
    // A new upstream task would ask again.
    const done = await gateway.alice.send("ask", { taskId: asked.id });
    expect([done.id, done.status.state, artifactText(done)]).toEqual([asked.id, "TASK_STATE_COMPLETED", "ask"]);
  });

  test("a direct message stays one", async () => {
    const { message, task } = await gateway.alice.call("SendMessage", {
      message: userMessage("reply", { contextId: "c" }),
    });
    expect([task, message.parts, message.contextId]).toEqual([undefined, [{ text: "A plain reply" }], "c"]);
  });

  test("last words and failures pass through", async () => {
    const [said, failed] = [await gateway.alice.send("say"), await gateway.alice.send("throw")];
    expect([said.status.state, statusText(said)]).toEqual(["TASK_STATE_COMPLETED", "Said in passing"]);
    expect([failed.status.state, statusText(failed)]).toEqual(["TASK_STATE_FAILED", "It went wrong"]);
  });
});

test("a cancel reaches the upstream", async () => {
  const sdk = await startSdkServer("1.0");
  const [{ alice }, direct] = [await startGateway(sdk.url), await connect(sdk.url)];
  const states = async () => (await direct.listTasks()).tasks.map(({ status }) => status.state);
  const { id } = await alice.start("wait 600000");
  await eventually(async () => expect(await states()).toEqual(["TASK_STATE_WORKING"]));
  expect((await alice.call("CancelTask", { id })).status.state).toBe("TASK_STATE_CANCELED");
  await eventually(async () => expect(await states()).toEqual(["TASK_STATE_CANCELED"]));
});

test("a cut between gateway and upstream loses and repeats nothing", async () => {
  const sdk = await startSdkServer("1.0");
  const { alice } = await startGateway(sdk.url);
  const { id } = await alice.start("halves");
  await eventually(async () => expect(artifactText(await alice.get(id))).toBe("first,"));
  sdk.cutConnections();
  sdk.release();
  await eventually(async () => expect(await alice.state(id)).toBe("TASK_STATE_COMPLETED"));
  expect(artifactText(await alice.get(id))).toBe("first,second,");
});
