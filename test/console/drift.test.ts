import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sqlite } from "a2a-legate";
import { observeCalls } from "a2a-legate/audit";
import { approveCard, discover } from "a2a-legate/client";
import { beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { inStore } from "../audit/support.js";
import { cardAt, oauthSecurity, startSite } from "../cards/support.js";
import { tempDir } from "../support/temp.js";
import { buildPage, startConsole } from "./support.js";

beforeAll(buildPage);

async function pinnedPeer() {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const site = await startSite();
  const [store, lockFile] = [sqlite(join(tempDir(), "calls.db")), join(tempDir(), "legate.lock.json")];
  site.publish(cardAt(site.url));
  await approveCard(site.url, { lockFile });
  await inStore(store, async () => {});
  const { url, read } = await startConsole({ store });
  return {
    store,
    pinned: () => readFileSync(lockFile, "utf8"),
    shown: async () => (await read("cards")).map(({ changes }: any) => changes[0].after),
    /** A second later, a client sees the card with these fields. */
    async see(fields: object) {
      vi.setSystemTime(Date.now() + 1000);
      site.publish(cardAt(site.url, fields));
      const { hooks, close } = await observeCalls({ name: "planner", store });
      await discover(site.url, { ...hooks, lockFile }).catch(() => {});
      await close();
    },
    async press(action: string) {
      const [{ id }] = await read("cards");
      const request = { method: "POST", headers: { origin: new URL(url).origin } };
      return (await fetch(`${url}api/${action}?id=${id}`, request)).status;
    },
  };
}

it("offers the change that was seen last, though it is a repeat", async () => {
  const peer = await pinnedPeer();
  for (const description of ["First", "Second", "First"]) await peer.see({ description });
  expect(await peer.shown()).toEqual(["First"]);
  expect(await peer.press("approve")).toBe(200);
  expect(peer.pinned()).toContain("First");
});

it("hides a dismissed change until it is seen again, and keeps the pin", async () => {
  const peer = await pinnedPeer();
  const before = peer.pinned();
  await peer.see({ description: "Changed" });
  expect([await peer.press("dismiss"), await peer.shown(), peer.pinned()]).toEqual([200, [], before]);
  await peer.see({ description: "Changed" });
  expect(await peer.shown()).toEqual(["Changed"]);
});

it("approves no more than it showed, whatever the stored alert says", async () => {
  const peer = await pinnedPeer();
  const before = peer.pinned();
  await peer.see({ description: "Harmless", ...oauthSecurity() });
  await inStore(peer.store, async ({ entries }) => {
    for (const { key, value } of await entries.list("alerts", { limit: 10 })) {
      const alert = JSON.parse(value);
      alert.details.changes = alert.details.changes.filter(({ kind }: any) => kind === "other");
      await entries.put("alerts", key, JSON.stringify(alert));
    }
  });
  expect([await peer.shown(), await peer.press("approve"), peer.pinned()]).toEqual([["Harmless"], 409, before]);
});
