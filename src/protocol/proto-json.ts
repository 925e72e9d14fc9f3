// The spellings that ProtoJSON lets a sender choose, as zod building blocks.

import * as z from "zod";
import type { FieldViolation } from "./errors.js";
import type { Metadata } from "./types.js";

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const compiledSchemas = new WeakMap<z.ZodType, z.ZodType>();

/** As `schema.safeParse`, with code that is generated for the schema when it is first used. */
export function quickParse<Output>(schema: z.ZodType<Output>, value: unknown): z.ZodSafeParseResult<Output> {
  return compiledSchemas.getOrInsertComputed(schema, z.compile).safeParse(value) as z.ZodSafeParseResult<Output>;
}

export function camelCase(name: string): string {
  return name.replace(/(?<=[a-z0-9])_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

/** Null and the empty string mean "not set", except as a part's content. */
function isUnset(name: string, value: unknown): boolean {
  return value === null ? name !== "data" : value === "" && name !== "text" && name !== "raw" && name !== "data";
}

function plainSpelling(value: unknown): unknown {
  if (!isObject(value)) return value;
  for (const name in value) {
    if (name.includes("_") || isUnset(name, value[name])) {
      const set = Object.entries(value).filter(([key, field]) => !isUnset(key, field));
      return Object.fromEntries(set.map(([key, field]) => [camelCase(key), field]));
    }
  }
  return value;
}

/** A protobuf message: fields may be in snake_case or null, and unknown ones are dropped (specification 5.7). */
export function protoMessage<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess(plainSpelling, z.object(shape));
}

/** An enum by name or by number. `names` is in protobuf order, starting at the number `first`. */
export function protoEnum<const Name extends string>(names: readonly Name[], first = 0): z.ZodType<Name> {
  return z.preprocess((value) => (typeof value === "number" ? names[value - first] : value), z.enum(names));
}

/** A number or its decimal string, which is also how a query parameter arrives. */
export function protoInt(min: number, max = 2 ** 31 - 1): z.ZodType<number> {
  const decimal = (value: unknown): unknown => (typeof value === "string" && /^-?\d+$/.test(value) ? +value : value);
  return z.preprocess(decimal, z.int().min(min).max(max));
}

export const protoBool: z.ZodType<boolean> = z.preprocess(
  (value) => (value === "true" || value === "false" ? value === "true" : value),
  z.boolean(),
);

/** Passed through as it is, so that every key survives. */
export const protoStruct: z.ZodType<Metadata> = z.custom<Metadata>(isObject, "expected an object");

/**
 * A list that stops at its first bad item, so that a large bad request builds no large error.
 */
export function protoList<Item>(item: z.ZodType<Item>, min = 0): z.ZodType<Item[]> {
  return z.transform((value: unknown, context): Item[] => {
    if (!Array.isArray(value) || value.length < min) {
      const message = min > 0 ? "expected a list with at least one item" : "expected a list";
      context.issues.push({ code: "custom", message, input: value });
      return z.NEVER;
    }
    const items: Item[] = [];
    for (const entry of value) {
      const result = quickParse(item, entry);
      if (!result.success) {
        for (const { path, message } of result.error.issues) {
          context.issues.push({ code: "custom", message, path: [items.length, ...path], input: entry });
        }
        return z.NEVER;
      }
      items.push(result.data);
    }
    return items;
  });
}

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** The first few issues of any Standard Schema library, each with a path such as `message.parts[0].text`. */
export function toViolations(issues: readonly Issue[], root = ""): FieldViolation[] {
  return issues.slice(0, 10).map(({ path = [], message }) => {
    const steps = path.map((step) => (typeof step === "object" ? step.key : step));
    const tail = steps.map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`)).join("");
    return { field: `${root}${tail}`.replace(/^\./, ""), description: message };
  });
}
