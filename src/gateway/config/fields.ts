// The kinds of value in a gateway's file.

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod";
import { A2AError } from "../../protocol/errors.js";
import { MAX_MS } from "../../protocol/limits.js";

// An `id` makes a schema a definition in the JSON Schema, which is written once and referred to.
export const text = z.string().min(1);
export const texts = z.array(text).meta({ id: "texts" });
export const flag = z.boolean();
export const headers = z.record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[ -~]*$/, "expected printable ASCII"));

/** A variable's value is text, so digits in a string count too. The schema lets an editor accept the variable. */
export function whole(min: number, max = Number.MAX_SAFE_INTEGER): z.ZodType<number> {
  const error = `expected a whole number ${max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`}`;
  const number = z.int(error).min(min, error).max(max, error);
  const digits = z.string().regex(/^\d+$|\$\{/, error);
  return z.union([number, digits.transform(Number).pipe(number)], error);
}

export const port = whole(0, 65_535);
export const milliseconds = whole(1, MAX_MS).meta({ id: "milliseconds" });
export const count = whole(1).meta({ id: "count" });

export function limitsLike<Name extends string>(
  defaults: Record<Name, number>,
): z.ZodType<Partial<Record<Name, number>>> {
  const shape = Object.entries(defaults).map(([name, value]) => [
    name,
    (name.endsWith("Ms") ? milliseconds : count).optional().describe(`${value} by default`),
  ]);
  return z.strictObject(Object.fromEntries(shape)) as z.ZodType as z.ZodType<Partial<Record<Name, number>>>;
}

/** Has the library make, and so check, what a value describes. Its complaint gets the line of `path`. */
export function attempt<Made>(context: z.core.ParsePayload, path: string[], make: () => Made): Made {
  try {
    return make();
  } catch (error) {
    if (!(error instanceof A2AError || (error instanceof Error && "syscall" in error))) throw error;
    context.issues.push({ code: "custom", message: error.message, path, input: undefined });
    return z.NEVER;
  }
}

export function made<Given, Made>(schema: z.ZodType<Given>, make: (given: Given) => Made): z.ZodType<Made> {
  return schema.transform((given, context) => attempt(context, [], () => make(given)));
}

/** Paths are relative to the folder of the file that names them. */
export function pathIn(folder: string): z.ZodType<string> {
  return text.transform((path) => resolve(folder, path));
}

export function fileIn(folder: string): z.ZodType<string> {
  return made(pathIn(folder), (path) => readFileSync(path, "utf8")).describe("The path of a PEM file");
}

/** One choice of a `type` field. */
export function kind<Shape extends z.ZodRawShape, Made>(
  type: string,
  shape: Shape,
  make: (options: z.output<z.ZodObject<Shape>>) => Made,
): z.ZodType<Made> {
  const schema = z.strictObject({ type: z.literal(type), ...shape }) as z.ZodType<{ type: string }>;
  return made(schema, ({ type: _, ...options }) => make(options as z.output<z.ZodObject<Shape>>)).meta({ id: type });
}

export function byType<Made>(kinds: readonly z.ZodType<Made>[]): z.ZodType<Made> {
  return z.discriminatedUnion("type", kinds as never) as z.ZodType<Made>;
}
