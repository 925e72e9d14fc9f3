import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect, mintLocalToken } from "a2a-legate";
import { expect, test } from "vitest";
import { freePort } from "../../bench/server-process.js";
import { artifactText, rawCaller, userMessage } from "../support/agent.js";
import { runCli, startCli } from "../support/cli.js";
import { startSdkServer } from "../support/sdk-servers.js";
import { tempDir } from "../support/temp.js";
import { callersAt, eventually, issuer, startRecorder, statusText } from "./support.js";

async function startCommand(args: string[]) {
  const process = startCli(["gateway", "--port", "0", ...args]);
  return { ...process, url: (await process.waitFor(/Serving at (\S+)\n/))[1]! };
}

function fileWith(text: string) {
  const path = join(tempDir(), "gateway.yaml");
  writeFileSync(path, text);
  return path;
}

test("one upstream by flags", async () => {
  const sdk = await startSdkServer("0.3");
  const metricsPort = await freePort();
  const gateway = await startCommand([
    ...["--metrics-port", String(metricsPort)],
    ...["--upstream", sdk.url, "--issuer", issuer.url, "--audience", issuer.audience],
    ...["--store", join(tempDir(), "tasks.db"), "--webhook-allow", "http://127.0.0.1:1"],
  ]);
  const { alice, card } = await callersAt(gateway.url);
  expect(artifactText(await alice.send("hello"))).toBe("hello");
  expect((await card()).capabilities.pushNotifications).toBe(true);
  expect((await fetch(gateway.url, { method: "POST", body: "{}" })).status).toBe(401);
  expect(await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text()).toMatch(
    /^legate_.*"SendMessage".* 1$/m,
  );
  expect((await gateway.stop()).code).toBe(0);
});

test("gateways in one data folder share tasks only if they have the same upstream", async () => {
  const dataDir = tempDir();
  const token = await mintLocalToken({ dataDir, subject: "alice" });
  const [one, other] = [await startRecorder(), await startRecorder()];
  const counts = [];
  for (const url of [one.url, other.url, one.url.slice(0, -1)]) {
    const gateway = await startCommand(["--upstream", url, "--data-dir", dataDir]);
    const alice = rawCaller(gateway.url, token);
    await alice.send("hello");
    counts.push((await alice.call("ListTasks", {})).totalSize);
    await gateway.stop();
  }
  expect(counts).toEqual([1, 1, 2]);
}, 180_000);

test("--check exits 0 or 2", async () => {
  const upstreams = "upstreams: { a: { url: 'http://127.0.0.1:1' } }\n";
  const check = (text: string) => runCli(["gateway", "--check", "--config", fileWith(text)]);
  expect(await check(`${upstreams}auth: { type: apiKeys }`)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("is valid"),
  });
  const { code, stderr } = await check(`${upstreams}auht: { type: apiKeys }`);
  expect([code, stderr]).toEqual([2, expect.stringContaining("gateway.yaml:2:1: auht: is not a setting")]);
});

test("after kill -9 the gateway re-attaches: no chunk is lost or repeated, and nothing runs twice", async () => {
  const [latest, older, silent] = [await startSdkServer("1.0"), await startSdkServer("0.3"), await startRecorder()];
  silent.answer = () => undefined;
  const config = fileWith(`
store: tasks.db
limits: { leaseMs: 3000 }
auth: { type: jwt, issuer: "${issuer.url}", audience: ${issuer.audience} }
upstreams:
  latest: { url: "${latest.url}" }
  older: { url: "${older.url}" }
  silent: { url: "${silent.url}" }
`);
  const start = async () => {
    const gateway = await startCommand(["--config", config]);
    const at = async (path: string) => (await callersAt(`${gateway.url}${path}/`)).alice;
    return { ...gateway, callers: [await at("latest"), await at("older")], silent: await at("silent") };
  };

  const before = await start();
  const tasks = [];
  for (const alice of before.callers) {
    const stream = await alice.stream("SendStreamingMessage", { message: userMessage("halves") });
    let event = await stream.next();
    while (!event.artifactUpdate) event = await stream.next();
    await stream.close();
    tasks.push({ id: event.artifactUpdate.taskId, lastEventId: event.id, asked: (await alice.send("ask")).id });
  }
  const inDoubt = await before.silent.start("hello");
  await eventually(() => expect(silent.received).toHaveLength(1));
  await before.stop("SIGKILL");

  const after = await start();
  for (const [index, { id, lastEventId, asked }] of tasks.entries()) {
    const alice = after.callers[index]!;
    const stream = await alice.stream("SubscribeToTask", { id }, { "last-event-id": lastEventId });
    [latest, older][index]!.release();
    const updates = (await stream.rest()).flatMap(({ artifactUpdate }) => artifactUpdate ?? []);
    expect(updates).toMatchObject([{ append: true, artifact: { parts: [{ text: "second," }] } }]);
    expect([await alice.state(id), artifactText(await alice.get(id))]).toEqual([
      "TASK_STATE_COMPLETED",
      "first,second,",
    ]);
    expect(artifactText(await alice.send("ask", { taskId: asked }))).toBe("ask");
  }
  expect((await (await connect(latest.url)).listTasks()).totalSize).toBe(2);
  await eventually(async () => expect(statusText(await after.silent.get(inDoubt.id))).toContain("not sent again"));
  expect(silent.received).toHaveLength(1);
  await after.stop();
}, 180_000);
