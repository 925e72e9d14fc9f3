import { hash } from "node:crypto";
import { stringify } from "safe-stable-stringify";

/** A JSON value by RFC 8785. That has no form for a lone surrogate, which a message may hold, so one is escaped. */
export function canonicalJson(value: unknown): string {
  return stringify(value) ?? "null";
}

/** SHA-256, in hex, of a value's canonical JSON: the order of its keys does not matter. */
export function digestOf(value: unknown): string {
  return hash("sha256", canonicalJson(value), "hex");
}
