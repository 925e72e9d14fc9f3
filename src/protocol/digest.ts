import { hash } from "node:crypto";
import canonicalize from "canonicalize";

/** RFC 8785 bytes of a JSON value. */
export function canonicalJson(value: unknown): string {
  return (canonicalize as unknown as (value: unknown) => string | undefined)(value) ?? "null";
}

/** SHA-256, in hex, of a value's canonical JSON: the order of its keys does not matter. */
export function digestOf(value: unknown): string {
  return hash("sha256", canonicalJson(value), "hex");
}
