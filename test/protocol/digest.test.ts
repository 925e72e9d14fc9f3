import canonicalize from "canonicalize";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson, digestOf } from "../../src/protocol/digest.js";

test("canonical JSON is what another implementation of RFC 8785 gives", async () => {
  const odd = fc.constantFrom("__proto__", "toJSON", "10", "9", "😀", "\uffff", "\u2028", "\u007f");
  const key = fc.oneof(odd, fc.string({ unit: "binary" }));
  const value = fc.jsonValue({ stringUnit: "binary" });
  await fc.assert(
    fc.property(fc.array(fc.tuple(key, value), { maxLength: 300, size: "max" }), (entries) => {
      const json = Object.fromEntries(entries);
      expect(canonicalJson(json)).toBe(canonicalize(json));
    }),
  );
});

test("texts that differ only in a lone surrogate have different digests", () => {
  expect(new Set(["\ud800", "\udc00", "\ufffd", "\\ud800"].map((text) => digestOf({ [text]: text }))).size).toBe(4);
});
