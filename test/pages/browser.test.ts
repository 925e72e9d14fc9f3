import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { artifactText } from "../support/agent.js";
import { launchChromium } from "../support/chromium.js";
import { hasProgram } from "../support/programs.js";
import { ask, startPages } from "./support.js";

describe.skipIf(!hasProgram("chromium", "the approval page"))("in Chromium", () => {
  let browser: Browser;

  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  /** Fails the test on a breach of the policy, or a request that leaves loopback. */
  async function open(link: string) {
    const page = await browser.newPage();
    const faults: string[] = [];
    page.on("console", (message) => message.text().includes("Content Security") && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith("http://127.0.0.1:") || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(link);
    return page;
  }

  async function logIn(page: Page, login: string) {
    await page.fill("[name=login]", login);
    await page.fill("[name=password]", "any");
    await page.getByRole("button", { name: "Sign-in" }).click();
    await page.getByRole("button", { name: "Continue" }).click();
  }

  const shows = (page: Page, heading: string) => page.getByRole("heading", { name: heading }).waitFor();

  test("the caller is turned away, and an approver sees the action as text and approves it", async () => {
    const { alice } = await startPages("deploy");
    const hostile = '<img src=x onerror="document.title=1"></pre><button>Approve</button>';
    const { id, link } = await ask(alice, {
      object: "4472\u202e",
      arguments: { region: "eu-west\u200b", replicas: 3, note: hostile },
      description: "Ships the build to production.",
    });
    const page = await open(link);
    await logIn(page, "alice");
    await shows(page, "You cannot answer this request");
    await page.getByRole("link", { name: "Use another account" }).click();
    await logIn(page, "on-call");
    await shows(page, "Approve this action?");
    expect(await page.locator("mark").allInnerTexts()).toEqual(["U+202E", "U+200B"]);
    expect(await page.locator("pre").innerText()).toContain(JSON.stringify(hostile));
    expect(await page.locator("img").count()).toBe(0);
    await page.getByRole("button", { name: "Approve" }).click();
    await shows(page, "Approved");
    await expect.poll(async () => artifactText(await alice.get(id))).toContain("approved by on-call");
  });

  test("the caller connects an account", async () => {
    const { alice } = await startPages("file");
    const { id, link } = await ask(alice, { description: "To file a ticket for each finding." });
    const page = await open(link);
    await logIn(page, "alice");
    await shows(page, "Connect");
    await page.getByRole("link", { name: "Continue to" }).click();
    await page.getByRole("button", { name: "Continue" }).click();
    await shows(page, "Connected");
    await expect.poll(async () => artifactText(await alice.get(id))).toBe("filed as alice");
  });
});
