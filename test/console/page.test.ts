import { readFileSync } from "node:fs";
import { join } from "node:path";
import { observeCalls } from "a2a-legate/audit";
import { approveCard, connect } from "a2a-legate/client";
import Database from "better-sqlite3";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { alertsIn, recordsIn, startWatched } from "../audit/support.js";
import { cardAt, startSite } from "../cards/support.js";
import { FAST, sendWith, startHook } from "../push/support.js";
import { launchChromium } from "../support/chromium.js";
import { hasProgram } from "../support/programs.js";
import { tempDir } from "../support/temp.js";
import { buildPage, startConsole } from "./support.js";

const HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=2</script>\u202e';
const SHOWN = HOSTILE.replace("\u202e", "‹U+202E›");

type Watched = Awaited<ReturnType<typeof startWatched>>;

describe.skipIf(!hasProgram("chromium", "the console's page"))("in Chromium", () => {
  let browser: Browser;

  beforeAll(async () => {
    buildPage();
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  /** Fails the test on a script error, a breach of the policy, or a request to anywhere else. */
  async function open({ provider }: Watched, hash: string) {
    const served = await startConsole({ store: provider });
    const page = await browser.newPage({ locale: "en-US", colorScheme: "light" });
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security") && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(served.url) || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(served.url + hash);
    const shows = (text: string | RegExp, selector = "main") =>
      expect.poll(() => page.locator(selector).innerText()).toMatch(text);
    return { page, shows, ...served };
  }

  const focused = (page: Page) => page.evaluate(() => document.activeElement?.textContent?.trim());

  async function tabTo(page: Page, text: string) {
    for (let presses = 0; presses < 40 && !(await focused(page))?.startsWith(text); presses++)
      await page.keyboard.press("Tab");
    expect(await focused(page)).toContain(text);
  }

  async function drifted(agent: Watched, description: string) {
    const site = await startSite();
    const lockFile = join(tempDir(), "legate.lock.json");
    const publish = (fields: object) => site.publish(cardAt(site.url, fields));
    publish({});
    await approveCard(site.url, { lockFile });
    publish({ description });
    const calling = await observeCalls({ name: "planner", store: agent.provider });
    await connect(site.url, { ...calling.hooks, lockFile, refresh: true });
    await calling.close();
    return { publish, pinned: () => readFileSync(lockFile, "utf8") };
  }

  it("draws the traffic as it comes, reads it out by keyboard, and says when the console is gone", async () => {
    const agent = await startWatched();
    const { page, shows, close } = await open(agent, "");
    await shows(/Requests\s+0/);
    await Promise.all([agent.alice.send("hello"), agent.alice.send("ask"), agent.alice.rpc("GetTask", { id: "x" })]);
    await shows(/Requests\s+3[\s\S]*Waiting now\s+1[\s\S]*answered 2\s+refused 1[\s\S]*task not found 1/);
    const traffic = page.getByRole("img", { name: /^Traffic/ });
    expect(await traffic.locator("rect.bad").count()).toBe(1);
    await traffic.press("Home");
    await shows(/answered 0\s+refused 0\s+\S/);
    await close();
    await shows("not answering", "#trouble");
  });

  it("follows a task live by keyboard alone, and keeps the focus through a redraw", async () => {
    const agent = await startWatched();
    const { id } = await agent.alice.send("ask");
    const { page, shows } = await open(agent, "");
    await tabTo(page, "Tasks");
    await page.keyboard.press("Enter");
    await shows("input-required");
    await tabTo(page, id.slice(0, 8));
    const later = await agent.alice.send("chunks 3");
    await shows(later.id.slice(0, 8));
    await page.keyboard.press("Enter");
    await shows(/What should the artifact say\?[\s\S]*Delegation chain[\s\S]*alice[\s\S]*Scripted agent/);
    await agent.alice.send("the answer", { taskId: id });
    await shows(/input-required[\s\S]*the answer[\s\S]*Artifact[\s\S]*completed/, ".timeline");
  });

  it("shows whatever a peer wrote as text", async () => {
    const agent = await startWatched();
    const eve = await agent.as({ sub: HOSTILE, tenant: HOSTILE });
    const { id } = await eve.send(HOSTILE, { contextId: HOSTILE });
    await eve.rpc("GetTask", { id: (await agent.alice.send("hello")).id });
    await drifted(agent, HOSTILE);
    await agent.raised("cross_tenant_read");
    const { page, shows, url } = await open(agent, "");
    for (const hash of ["overview", "tasks", `tasks?id=${id}`, "audit", "alerts", "cards"]) {
      await page.goto(`${url}?${hash.length}#${hash}`);
      await shows(hash === "cards" ? SHOWN.replaceAll('"', '\\"') : SHOWN);
      expect(await page.locator("main :is(img, script)").count()).toBe(0);
      expect(await page.title()).toContain("Legate");
    }
  });

  it("searches the audit log, and gives the chain's verdict", async () => {
    const agent = await startWatched();
    await agent.alice.send("hello");
    await (await agent.as({ sub: "bob" })).rpc("GetTask", { id: "gone" });
    const { page, shows } = await open(agent, "#audit");
    await shows(/The chain is intact\s+2 records[\s\S]*Not checked/);
    await page.getByLabel("Caller").fill("bob");
    await page.keyboard.press("Enter");
    await shows(/^(?![\s\S]*alice)[\s\S]*bob[\s\S]*task not found/);
    await page.getByRole("button", { name: "Show" }).click();
    await shows('"outcome": "TASK_NOT_FOUND"');
    new Database(agent.storePath).exec("UPDATE legate_audit SET json = '[' WHERE key = 1").close();
    await page.getByRole("button", { name: "Verify again" }).click();
    await shows(/The chain is broken[\s\S]*record 1 was edited/);
    await page.getByRole("link", { name: "Audit" }).click();
    await shows("unreadable");
  });

  it("acknowledges an alert, and approves a card only as it was shown", async () => {
    const agent = await startWatched();
    const peer = await drifted(agent, "Gives better forecasts");
    const { page, shows } = await open(agent, "#alerts");
    await shows("Card changed");
    await tabTo(page, "Acknowledge");
    await page.keyboard.press("Enter");
    await shows("Nothing needs attention");
    expect(await alertsIn(agent.provider)).toMatchObject([{ acknowledged_ts: expect.any(String) }]);

    await page.getByRole("link", { name: "Card changes" }).click();
    await shows(/− "Gives forecasts"\s+\+ "Gives better forecasts"/);
    peer.publish({ description: "Swapped after the review" });
    await page.getByRole("button", { name: "Approve" }).click();
    await shows("no longer the one that was reviewed", "#notice");
    expect(peer.pinned()).toContain('"Gives forecasts"');
    peer.publish({ description: "Gives better forecasts" });
    await page.getByRole("button", { name: "Approve" }).click();
    await shows("No change waits for approval");
    expect(peer.pinned()).toContain("Gives better forecasts");
    await expect
      .poll(() => recordsIn(agent.provider))
      .toMatchObject([{ method: "AcknowledgeAlert" }, { method: "ApproveCard" }]);
  });

  it("retries a webhook that was given up", async () => {
    const hook = await startHook(() => 503);
    const agent = await startWatched({ push: { allow: [hook.origin], limits: { ...FAST, attempts: 2 } } });
    await sendWith(agent.alice, "hello", { url: `${hook.origin}/?key=hush` });
    const { page, shows } = await open(agent, "#webhooks");
    await shows(/^(?![\s\S]*hush)[\s\S]*HTTP 503/);
    hook.answer = () => 204;
    await page.getByRole("button", { name: "Retry", exact: true }).click();
    await hook.completed("/?key=hush");
    await shows("No webhook was given up");
  });

  it("is light or dark, by the system or by choice", async () => {
    const { page } = await open(await startWatched(), "");
    const isDark = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
    expect(await isDark()).toBe(false);
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await isDark()).toBe(true);
    await page.getByLabel("Theme").selectOption("light");
    await page.reload();
    expect(await isDark()).toBe(false);
  });
});
