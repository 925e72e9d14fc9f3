import * as fc from "fast-check";

/** What tends to mean something to a parser. */
const SPECIAL = [
  ..."\"'\\/:;,=*.%&#?@[]{}-+ \t\r\n\0\ufeff\ud800変",
  ...["%zz", "%00", "..", "${", "<<: ", "&a ", "*a", "!!binary ", "null", "-1", "1e999", "__proto__", "constructor"],
];

/** Valid texts with a few cuts, insertions and repeats. Random text alone rarely gets past a parser's first check. */
export function mutated(...seeds: string[]): fc.Arbitrary<string> {
  const piece = fc.oneof(fc.constantFrom("", ...SPECIAL), fc.string({ unit: "binary", maxLength: 3 }));
  const edit = fc.record({ at: fc.noBias(fc.nat()), cut: fc.nat(8), piece, repeat: fc.nat(2) });
  return fc.tuple(fc.constantFrom(...seeds), fc.array(edit, { minLength: 1, maxLength: 3 })).map(([seed, edits]) =>
    edits.reduce((text, { at, cut, piece, repeat }) => {
      const start = at % (text.length + 1);
      return text.slice(0, start) + piece + text.slice(start, start + cut).repeat(repeat) + text.slice(start + cut);
    }, seed),
  );
}

/** A few bytes overwritten. */
export function corrupted(seed: Uint8Array): fc.Arbitrary<Buffer> {
  const edit = fc.tuple(fc.noBias(fc.nat(seed.length - 1)), fc.nat(255));
  return fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) => {
    const bytes = Buffer.from(seed);
    for (const [at, byte] of edits) bytes[at] = byte;
    return bytes;
  });
}

/** One value, at any level, replaced by another of any type. */
export function retyped(seed: unknown): fc.Arbitrary<any> {
  const json = JSON.stringify(seed);
  let count = 0;
  JSON.parse(json, (_, value) => ++count && value);
  return fc.tuple(fc.noBias(fc.nat(count - 1)), fc.jsonValue({ maxDepth: 1 })).map(([at, other]) => {
    let seen = 0;
    return JSON.parse(json, (_, value) => (seen++ === at ? other : value));
  });
}
