import { readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { Channels, OutboundGuard } from "a2a-legate/content";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import * as z from "zod";
import { startSite } from "../cards/support.js";
import { startSkill } from "../support/agent.js";
import { tempDir } from "../support/temp.js";

const raw = Buffer.from("file body").toString("base64");
const parts = [
  { text: "one" },
  { data: { n: 1 } },
  { raw, filename: "a.txt", mediaType: "text/plain" },
  { text: "two" },
];
const fileOf = (part: any, guard?: OutboundGuard) => new Channels([part], { guard }).files[0]!;
const schema = z.object({ n: z.number() });

test("each kind has its own channel", async () => {
  const content = new Channels(parts);
  expect([content.text, content.texts, content.values]).toEqual(["one\ntwo", ["one", "two"], [{ n: 1 }]]);
  expect(await content.files[0]?.text()).toBe("file body");
  expect(await content.parse(schema)).toEqual({ n: 1 });
  expect(new Channels([{ data: "not text" }]).text).toBe("");
});

test("bad data is the fault of whoever sent it", async () => {
  const bad = [{ text: '{"n":1}' }, { data: { n: "1" } }];
  await expect(new Channels(bad, { from: "caller" }).parse(schema)).rejects.toMatchObject({
    code: "INVALID_PARAMS",
    violations: [{ field: "message.parts[1].data.n" }],
  });
  await expect(new Channels(bad).parse(schema)).rejects.toMatchObject({ code: "CONTRACT_VIOLATION" });
  await expect(new Channels(bad.slice(0, 1)).parse(schema)).rejects.toThrow(/expected one data part, got 0/);
});

test("a handler gets the same channels", async () => {
  const seen = vi.fn();
  const { alice } = await startSkill({
    inputModes: ["*/*"],
    run: async ({ input }) => void seen(input.text, await input.parse(schema), await input.files[0]?.text()),
  });
  await alice.send(parts);
  expect(seen).toHaveBeenCalledWith("one\ntwo", { n: 1 }, "file body");
});

test("a file's name never chooses a path", async () => {
  const pieces = fc.constantFrom("..", ".", "/", "\\", "\0", "C:", "-", " ", "\u202e", "\n", "é", "etc");
  await fc.assert(
    fc.property(fc.array(pieces), (name) => {
      expect(fileOf({ raw, filename: name.join("") }).name).toMatch(/^[\p{L}_][\p{L}._ -]*$/u);
    }),
  );
  const directory = tempDir();
  const path = await fileOf({ raw, filename: "../escape" }).save(directory);
  expect([dirname(path), readFileSync(path, "utf8"), statSync(path).mode & 0o777]).toEqual([
    directory,
    "file body",
    0o600,
  ]);
  expect(path).not.toContain("escape");
});

test("inline bytes obey the limits", async () => {
  const file = fileOf(parts[2]);
  await expect(file.bytes({ maxBytes: 8 })).rejects.toMatchObject({ code: "TOO_LARGE" });
  await expect(file.bytes({ accept: ["image/*"] })).rejects.toMatchObject({ code: "CONTENT_TYPE_NOT_SUPPORTED" });
  expect(await file.bytes({ maxBytes: 9, accept: ["text/*"] })).toHaveLength(9);
});

test("a URL is fetched only on request, and within the limits", async () => {
  const site = await startSite();
  site.routes["/f"] = (_, response) =>
    response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end("<p>");
  const guard = new OutboundGuard({ allow: [site.url] });
  const file = fileOf({ url: `${site.url}/f` }, guard);
  expect([file.url, site.requests]).toEqual([`${site.url}/f`, []]);
  expect(await file.text({ accept: ["text/html"] })).toBe("<p>");
  await expect(file.bytes({ maxBytes: 2 })).rejects.toMatchObject({ code: "TOO_LARGE" });
  await expect(file.bytes({ accept: ["image/*"] })).rejects.toThrow(/text\/html/);
  await expect(fileOf({ url: file.url, mediaType: "image/png" }, guard).bytes()).rejects.toThrow(/text\/html/);
  await expect(fileOf({ url: `${site.url}/gone` }, guard).bytes()).rejects.toThrow(/HTTP 404/);
});

test("the guard judges the URL, and each redirect", async () => {
  const [site, inner] = [await startSite(), await startSite()];
  site.routes["/out"] = (_, response) => response.writeHead(302, { location: inner.url }).end();
  site.routes["/loop"] = (_, response) => response.writeHead(302, { location: "/loop" }).end();
  const guard = new OutboundGuard({ allow: [site.url] });
  await expect(fileOf({ url: inner.url }).bytes()).rejects.toMatchObject({ code: "URL_BLOCKED" });
  await expect(fileOf({ url: `${site.url}/out` }, guard).bytes()).rejects.toMatchObject({ code: "URL_BLOCKED" });
  await expect(fileOf({ url: `${site.url}/loop` }, guard).bytes()).rejects.toThrow(/more than 3 times/);
  expect(inner.requests).toEqual([]);
});
