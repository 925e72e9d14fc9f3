import { cut } from "../excerpt.js";

export interface CardFault {
  /** An error is serious: our server will not publish the card, and `legate card` exits 4. */
  severity: "error" | "warning";
  /** Where in the card, such as `skills[0].tags`. */
  path: string;
  /** It may quote the card, so it is the peer's text wherever it is shown. It never quotes a secret. */
  message: string;
}

export function isSerious(fault: CardFault): boolean {
  return fault.severity === "error";
}

export function describeFaults(faults: readonly Pick<CardFault, "path" | "message">[]): string {
  return faults.map(({ path, message }) => `${path}: ${message}`).join("; ");
}

export function serious(path: string, message: string): CardFault {
  return { severity: "error", path, message };
}

export function warning(path: string, message: string): CardFault {
  return { severity: "warning", path, message };
}

export function childPath(path: string, key: string | number): string {
  if (typeof key === "number") return `${path}[${key}]`;
  if (!/^[\w$-]{1,80}$/.test(key)) return `${path}[${quote(key)}]`;
  return path ? `${path}.${key}` : key;
}

/** A card's text, cut short, for a message. */
export function quote(text: string): string {
  return JSON.stringify(cut(text, 80));
}

/** Every string in a JSON value, with its path, and the key under which it or its list stands. */
export function* stringsOf(value: unknown, path = "", key = ""): Generator<[text: string, path: string, key: string]> {
  if (typeof value === "string") yield [value, path, key];
  else if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* stringsOf(item, childPath(path, index), key);
  } else if (typeof value === "object" && value !== null) {
    for (const [name, item] of Object.entries(value)) yield* stringsOf(item, childPath(path, name), name);
  }
}
