import { A2AError } from "../protocol/errors.js";

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Throws PARSE_ERROR for what is not JSON in UTF-8, and INVALID_REQUEST past `maxNesting` levels. */
export function parseJson(input: Uint8Array | string, maxNesting: number): unknown {
  try {
    const text = typeof input === "string" ? input : utf8.decode(input);
    checkNesting(text, maxNesting);
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof A2AError) throw error;
    // The parser's own message quotes the input, which may hold a secret.
    const position = /at position \d+/.exec((error as Error).message)?.[0];
    const reason = error instanceof SyntaxError ? `a syntax error ${position ?? "was found"}` : "it is not UTF-8";
    throw new A2AError("PARSE_ERROR", `Invalid JSON: ${reason}`);
  }
}

export function tooDeep(maxNesting: number): A2AError {
  return new A2AError("INVALID_REQUEST", `The JSON is nested deeper than the limit of ${maxNesting} levels`);
}

/** Runs before parsing, so that a deep document is refused before anything is built from it. */
function checkNesting(text: string, maxNesting: number): void {
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') at = endOfString(text, at);
    else if (char === "}" || char === "]") depth--;
    else if ((char === "{" || char === "[") && ++depth > maxNesting) throw tooDeep(maxNesting);
  }
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}
