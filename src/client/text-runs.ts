// Compares and joins parts without regard to where their text was cut.

import { isDeepStrictEqual } from "node:util";
import type { Part } from "../protocol/types.js";

/** Neighbouring text parts as one string, since a store may keep many chunks of text as one part. */
export function joinText(parts: readonly Part[]): (string | Part)[] {
  const runs: (string | Part)[] = [];
  for (const part of parts) {
    if (!("text" in part)) runs.push(part);
    else if (typeof runs.at(-1) === "string") runs[runs.length - 1] += part.text;
    else if (part.text) runs.push(part.text);
  }
  return runs;
}

/** What `current` holds after `seen`, or undefined if it does not begin with `seen`. */
export function partsAfter(seen: readonly Part[], current: readonly Part[]): Part[] | undefined {
  const runs = joinText(seen);
  let run = 0;
  let offset = 0;
  for (const [index, part] of current.entries()) {
    const wanted = runs[run];
    if ("text" in part && part.text === "") continue;
    if (wanted === undefined) return current.slice(index);
    if (typeof wanted !== "string" || !("text" in part)) {
      if (!isDeepStrictEqual(wanted, part)) return undefined;
      run++;
    } else if (wanted.startsWith(part.text, offset)) {
      offset += part.text.length;
      if (offset === wanted.length) [run, offset] = [run + 1, 0];
    } else {
      if (run < runs.length - 1 || !part.text.startsWith(wanted.slice(offset))) return undefined;
      return [{ ...part, text: part.text.slice(wanted.length - offset) }, ...current.slice(index + 1)];
    }
  }
  return run === runs.length ? [] : undefined;
}
