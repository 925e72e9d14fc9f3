import { rmSync } from "node:fs";
import { join } from "node:path";
import { approveCard, connect, openDirectory } from "a2a-legate/client";
import { cardDigest, issueCapability } from "a2a-legate/delegation";
import { expect, onTestFinished, test, vi } from "vitest";
import { SKILL_EXTENSION } from "../../src/protocol/extensions.js";
import { SILENT } from "../audit/support.js";
import { userMessage } from "../support/agent.js";
import { tempDir } from "../support/temp.js";
import { CARD_PATH, cardAt, newKey, oauthSecurity, startSite } from "./support.js";

const REFUSED = { code: "UNTRUSTED_PEER" };

/** A pinned agent that completes every message, and a clock that the test moves. */
async function pinned() {
  const site = await startSite();
  const card = cardAt(site.url, { capabilities: {} });
  const task = { id: "t", contextId: "c", status: { state: "TASK_STATE_COMPLETED" } };
  const done = { ...task, artifacts: [{ artifactId: "a", parts: [{ text: "done" }] }] };
  site.routes["/"] = async (request, response) => {
    const { id, method } = JSON.parse((await request.toArray()).join(""));
    const result = method === "SendMessage" ? { task: done } : done;
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  };
  site.publish(card);
  const alerts: string[] = [];
  const lockFile = join(tempDir(), "lock.json");
  const options = { lockFile, alert: ({ type }: { type: string }) => void alerts.push(type) };
  await approveCard(site.url, options);
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const later = (seconds = 300) => vi.setSystemTime(Date.now() + seconds * 1000);
  const count = (path: string) => site.requests.filter(({ url }) => url === path).length;
  return { site, card, options, alerts, later, count };
}

test("a peer that is kept refuses a card that drifted, sends nothing, and goes on once it is approved", async () => {
  const { site, card, options, alerts, later, count } = await pinned();
  const peer = await connect(site.url, options);
  const records: object[] = [];
  const other = peer.with({ audit: (record) => records.push(record) });
  site.publish({ ...card, ...oauthSecurity() });
  const reads = count(CARD_PATH);
  await peer.send("within the five minutes");
  expect(count(CARD_PATH)).toBe(reads);

  later();
  const sends = [
    peer.send("a"),
    other.send("b").started(),
    peer.call("SendMessage", { message: userMessage("c") } as any),
  ];
  expect(await Promise.allSettled(sends)).toMatchObject(Array(3).fill({ reason: REFUSED }));
  expect([count(CARD_PATH), count("/"), alerts]).toEqual([reads + 1, 1, ["card_drift"]]);
  expect(records).toMatchObject([{ direction: "out", outcome: "UNTRUSTED_PEER" }]);
  expect((await peer.getTask("t")).id).toBe("t");

  delete site.routes[CARD_PATH];
  later();
  await expect(peer.send("a card that hides lifts nothing")).rejects.toMatchObject(REFUSED);

  site.publish({ ...card, ...oauthSecurity() });
  await approveCard(site.url, options);
  later(5);
  expect((await peer.send("again")).text).toBe("done");
});

test("a skill that appears later raises its alerts, and no request can name it", async () => {
  const { site, card, options, alerts, later } = await pinned();
  const peer = await connect(site.url, options);
  site.publish({ ...card, skills: [...card.skills, { id: "pay" }] });
  later();
  await expect(peer.send("x", { skill: "pay" })).rejects.toMatchObject(REFUSED);
  const message = userMessage("x", { metadata: { [SKILL_EXTENSION]: "pay" } });
  await expect(peer.call("SendMessage", { message } as any)).rejects.toMatchObject(REFUSED);
  expect((await peer.send("x", { skill: "forecast" })).text).toBe("done");
  expect(alerts).toEqual(["card_drift", "new_sensitive_skill"]);
});

test("a directory that is kept notices too", async () => {
  const { site, card, options, later } = await pinned();
  const directory = await openDirectory([{ url: site.url, skills: { forecast: "Weather" } }], options);
  site.publish({ ...card, ...oauthSecurity() });
  later();
  await expect(directory.send(directory.skills[0]!, "x")).rejects.toMatchObject(REFUSED);
});

test("a capability token stops working when the card that it names is replaced", async () => {
  const { site, card, options, later } = await pinned();
  const [key, found] = [newKey(), await connect(site.url, options)];
  const capability = { agentUrl: found.url, cardDigest: cardDigest(found.card), skill: "forecast", caller: "ci" };
  const tokens = [await issueCapability({ issuer: "directory", ...key }, capability, new Date(Date.now() + 3_600_000))];
  const capabilities = { caller: "ci", keys: [key.jwk], tokens, sensitive: ["forecast"], log: SILENT };
  const directory = await openDirectory([{ url: site.url, skills: { forecast: "Weather" } }], {
    ...options,
    capabilities,
  });
  later();
  expect((await directory.send(directory.skills[0]!, "x")).text).toBe("done");
  site.publish({ ...card, description: "Changed" });
  later();
  await expect(directory.send(directory.skills[0]!, "x")).rejects.toThrow("no capability token is valid");
});

test("with no sink, an alert about a result goes to the log", async () => {
  const { site } = await pinned();
  const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  vi.stubEnv("LEGATE_LOG", "warn");
  onTestFinished(() => {
    stderr.mockRestore();
    vi.unstubAllEnvs();
  });
  await expect((await connect(site.url)).getTask("another")).rejects.toMatchObject({ code: "STREAM_VIOLATION" });
  await expect.poll(() => stderr.mock.calls.join()).toContain("stream_violation");
});

test("a card that is away causes no outage, but a lock file that is gone does", async () => {
  const { site, options, later } = await pinned();
  const peer = await connect(site.url, options);
  site.routes[CARD_PATH] = (_, response) => response.writeHead(503).end();
  later();
  expect((await peer.send("x")).text).toBe("done");
  rmSync(options.lockFile);
  later();
  await expect(peer.send("x")).rejects.toMatchObject({ code: "INVALID_CONFIGURATION" });
});

test("a call's signal and time limit hold while the card is read", async () => {
  const { site, options, later, count } = await pinned();
  const peer = await connect(site.url, options);
  site.routes[CARD_PATH] = () => {};
  later();
  await expect(peer.send("x", { timeoutMs: 20 })).rejects.toMatchObject({ code: "TIMEOUT" });
  await expect(peer.send("x", { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({ name: "TimeoutError" });
  expect(count("/")).toBe(0);
});
