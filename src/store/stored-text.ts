// PostgreSQL refuses NUL, and both drivers turn a lone surrogate into U+FFFD, which would make two names equal.
// These are stored as U+0001 and four hex digits. The output of JSON.stringify never needs it.

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: control characters are the subject here
const UNSTORABLE = /[\0\u0001\p{Surrogate}]/gu;
const ESCAPED = /\u0001([0-9a-f]{4})/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: control characters are the subject here

export function toStored(text: string): string {
  return text.search(UNSTORABLE) === -1 ? text : text.replace(UNSTORABLE, escapeUnit);
}

export function fromStored(stored: string): string {
  return stored.includes("\u0001") ? stored.replace(ESCAPED, unescapeUnit) : stored;
}

function escapeUnit(unit: string): string {
  return `\u0001${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

function unescapeUnit(_: string, hex: string): string {
  return String.fromCharCode(Number.parseInt(hex, 16));
}
