// Decoders run before validation, on any JSON. What they do not recognise they pass on, for the schemas to name.

import { isObject } from "../proto-json.js";

export type Fields = Record<string, unknown>;

/** Lifts a conversion of objects to any value. */
export function onObject(convert: (fields: Fields) => unknown): (value: unknown) => unknown {
  return (value) => (isObject(value) ? convert(value) : value);
}

export function mapList(value: unknown, convert: (item: unknown) => unknown): unknown {
  return Array.isArray(value) ? value.map((item) => convert(item)) : value;
}

export function fieldsOf(value: unknown): Fields {
  return isObject(value) ? value : {};
}

/** Without the fields that are undefined: a key that is present counts as set. */
export function defined(fields: Fields): Fields {
  const set: Fields = {};
  for (const name in fields) if (fields[name] !== undefined) set[name] = fields[name];
  return set;
}
