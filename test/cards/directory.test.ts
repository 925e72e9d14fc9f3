import { join } from "node:path";
import { approveCard, bearer, openDirectory } from "a2a-legate/client";
import { spotlight } from "a2a-legate/content";
import { expect, onTestFinished, test, vi } from "vitest";
import { badConfiguration } from "../../src/protocol/errors.js";
import * as grpc from "../../src/protocol/grpc/service.js";
import { startAgent } from "../support/agent.js";
import { tempDir } from "../support/temp.js";
import { cardAt, startSite } from "./support.js";

test("a planner sees only the operator's words, and reaches only the listed skills", async () => {
  const skill = (name: string) => ({
    description: `Peer prose about ${name}`,
    run: async (task: any) => void (await task.artifact("out").write(`${name} ran`)),
  });
  const { url, token } = await startAgent({
    skills: { first: skill("first"), second: skill("second"), third: skill("third") },
  });
  const skills = { second: "Mine", third: { description: "Strict", expect: { mediaType: "image/png" } } };
  const directory = await openDirectory([{ url, auth: bearer(token), skills }]);
  const agentUrl = url.replace(/\/$/, "");
  expect(directory.skills).toEqual([
    { id: "second", agentUrl, description: "Mine" },
    { id: "third", agentUrl, description: "Strict" },
  ]);
  expect(JSON.stringify(directory)).not.toContain("Peer prose");
  expect((await directory.send({ id: "second", agentUrl }, "go")).text).toBe("second ran");
  await expect(directory.send({ id: "third", agentUrl }, "go").result()).rejects.toMatchObject({
    code: "CONTRACT_VIOLATION",
  });
  expect(directory.cardText({ id: "second", agentUrl }, spotlight())).toMatch(/^<untrusted-.*Peer\^\w+\^prose/s);

  const elsewhere = await startSite();
  expect(() => directory.send({ id: "first", agentUrl }, "go")).toThrow(/not in the directory/);
  expect(() => directory.send({ id: "second", agentUrl: elsewhere.url }, "go")).toThrow(/not in the directory/);
  await directory.close();
});

test("a skill that is new since the pin, and a peer that fails, are left out with the reason", async () => {
  const [site, broken] = [await startSite(), await startSite()];
  const lockFile = join(tempDir(), "lock.json");
  const card = cardAt(site.url);
  site.publish(card);
  await approveCard(site.url, { lockFile });
  site.publish({ ...card, skills: [...card.skills, { id: "tides" }] });
  const peers = [
    { url: site.url, skills: { forecast: "Weather", tides: "Tides" } },
    { url: broken.url, skills: { other: "Other" } },
  ];
  const open = () => openDirectory(peers, { lockFile, alert: () => {} });
  const directory = await open();
  expect(directory.skills.map(({ id }) => id)).toEqual(["forecast"]);
  expect(directory.unavailable.map(({ id, error }) => [id, error.code])).toEqual([
    ["tides", "UNTRUSTED_PEER"],
    ["other", "INVALID_CARD"],
  ]);
  await approveCard(site.url, { lockFile });
  expect((await open()).skills).toHaveLength(2);
  await expect(openDirectory(peers, { lockFile: `${lockFile}x` })).rejects.toThrow(/no lock file/);
});

test("a peer that needs the missing gRPC package is left out, and the others are not", async () => {
  const missing = badConfiguration("gRPC needs an optional package", { code: "ERR_MODULE_NOT_FOUND" });
  const load = vi.spyOn(grpc, "loadGrpc").mockRejectedValue(missing);
  onTestFinished(() => load.mockRestore());
  const [plain, other] = [await startSite(), await startSite()];
  plain.publish(cardAt(plain.url));
  const supportedInterfaces = [{ url: other.url, protocolBinding: "GRPC", protocolVersion: "1.0" }];
  other.publish(cardAt(other.url, { supportedInterfaces }));
  const directory = await openDirectory([plain, other].map(({ url }) => ({ url, skills: { forecast: "Weather" } })));
  expect([directory.skills.length, directory.unavailable.map(({ error }) => error)]).toEqual([1, [missing]]);
});
