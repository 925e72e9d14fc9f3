import { A2AError } from "../protocol/errors.js";

const utf8 = new TextDecoder("utf-8", { fatal: true });
const NUMBER = /[\d.eE+-]+/y;
/** About what an object or a list takes in memory beyond its text. */
const BYTES_A_VALUE = 64;

/** Learns a document's size before anything is built from it, and throws an A2AError to refuse it. */
export type Admit = (bytes: number, values: number) => void;

/** Throws PARSE_ERROR for what is not JSON in UTF-8, and INVALID_REQUEST past `maxNesting` levels. */
export function parseJson(input: Uint8Array | string, maxNesting: number, admit?: Admit): unknown {
  try {
    const text = typeof input === "string" ? input : utf8.decode(input);
    const values = countValues(text, maxNesting);
    admit?.(input.length, values);
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof A2AError) throw error;
    // The parser's own message quotes the input, which may hold a secret.
    const position = /at position \d+/.exec((error as Error).message)?.[0];
    const reason = error instanceof SyntaxError ? `a syntax error ${position ?? "was found"}` : "it is not UTF-8";
    throw new A2AError("PARSE_ERROR", `Invalid JSON: ${reason}`);
  }
}

/** About what a document takes in memory once it is parsed. */
export function weightOf(bytes: number, values: number): number {
  return bytes + values * BYTES_A_VALUE;
}

export function tooDeep(maxNesting: number): A2AError {
  return new A2AError("INVALID_REQUEST", `The JSON is nested deeper than the limit of ${maxNesting} levels`);
}

/** Refuses a deep document on the way. An empty object or list counts twice. */
export function countValues(text: string, maxNesting = Number.POSITIVE_INFINITY): number {
  let values = 1;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text[at] as string;
    if (char === '"') at = endOfString(text, at);
    else if (char === "}" || char === "]") depth--;
    else if (char === ",") values++;
    else if (char >= "0" && char <= "9") at = endOfNumber(text, at);
    else if (char === "{" || char === "[") {
      values++;
      if (++depth > maxNesting) throw tooDeep(maxNesting);
    }
  }
  return values;
}

/** `JSON.parse` would give Infinity, which cannot be hashed and is stored as null. */
function endOfNumber(text: string, start: number): number {
  NUMBER.lastIndex = start;
  NUMBER.test(text);
  if (Number(text.slice(start, NUMBER.lastIndex)) !== Number.POSITIVE_INFINITY) return NUMBER.lastIndex - 1;
  throw new A2AError("INVALID_REQUEST", `The number at position ${start} is too large. Send it as a string.`);
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}
