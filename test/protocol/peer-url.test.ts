import { expect, test } from "vitest";
import { readCard } from "../../src/protocol/card/index.js";
import { parsePeerUrl } from "../../src/protocol/peer-url.js";

/** Parsing this as a host takes minutes. */
const HOST = `a${"\u0301".repeat(200_000)}${"\u0316".repeat(200_000)}`;
const LONG = "x".repeat(5000);

test.each(["https://", "https:", "https:/\t/\n/", " ht\ttps:\\\\", "//", "\0//", "https://user:pw@"])(
  "a host that is too long to be a name is not parsed, after %j",
  (start) => expect(parsePeerUrl(`${start}${HOST}:443/@`, "https://base.test")).toBeNull(),
);

test.each([`https://a.test/${LONG}`, `https://a.test?${LONG}`, `https://u:${LONG}@a.test/`, `data:,${LONG}`])(
  "any other part may be long (%#)",
  (url) => expect(parsePeerUrl(url)?.href).toBe(new URL(url).href),
);

test("a card with such hosts is read, and has no endpoint", () => {
  const url = `https://${HOST}/`;
  const supportedInterfaces = [url, `//${HOST}/`].map((url) => ({ url, protocolBinding: "JSONRPC" }));
  const { faults } = readCard({ skills: [], description: url, supportedInterfaces }, { servedFrom: "https://a.test" });
  expect(faults.filter(({ message }) => message.includes("not an absolute http(s) URL"))).toHaveLength(2);
});
