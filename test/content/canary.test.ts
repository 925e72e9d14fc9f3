import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { createCanary, findCanaries, findCanariesInFile } from "a2a-legate/content";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";

const canary = createCanary({ label: "planner", domain: "Canary.Example.com." });
const other = createCanary({ label: "unused", domain: "canary.example.com" });
const label = canary.hostname!.split(".")[0]!;

test("each canary is unique, and its host is under the domain", () => {
  expect(canary.hostname).toMatch(/^[a-z\d]{27}\.canary\.example\.com$/);
  expect(new Set([canary.token, canary.hostname, other.token, other.hostname]).size).toBe(4);
  expect(() => createCanary({ label: "x", domain: "https://example.com" })).toThrow(/bare DNS name/);
});

test("a token is found in a message, also inside a file part", async () => {
  await fc.assert(
    fc.property(fc.string(), fc.string(), (before, after) => {
      const text = before + canary.token + after;
      for (const part of [{ text }, { raw: Buffer.from(text).toString("base64") }]) {
        expect(findCanaries({ parts: [part] }, [other, canary])).toEqual([{ canary, what: "token", line: 1 }]);
      }
    }),
  );
  expect(findCanaries("nothing\nhere", [canary])).toEqual([]);
});

test("a host name is found in DNS logs, however they spell it", async () => {
  const log = [
    "client 192.0.2.1#53: query: example.com IN A +",
    `client 192.0.2.1#53: query: x.${canary.hostname!.toUpperCase()} IN A +`,
    `PACKET UDP Rcv Q [0001 D NOERROR] A (27)${label}(6)canary(7)example(3)com(0)`,
  ].join("\r\n");
  const path = join(tempDir(), "dns.log.gz");
  writeFileSync(path, gzipSync(log));
  expect(await findCanariesInFile(path, [canary, other])).toEqual(
    [2, 3].map((line) => ({ canary, what: "hostname", line })),
  );
  await expect(findCanariesInFile(`${path}.missing.gz`, [canary])).rejects.toThrow(/ENOENT/);
});

test("a token at the edge of a read is found once", async () => {
  const path = join(tempDir(), "big.log");
  for (const before of [65_536 - 40, 65_536 - 27, 65_536 - 10, 65_536]) {
    writeFileSync(path, `${"\n".repeat(before)}${canary.token}\n`);
    expect(await findCanariesInFile(path, [canary])).toEqual([{ canary, what: "token", line: before + 1 }]);
  }
});
