import { badConfiguration } from "./errors.js";

/** The longest delay that a timer can hold. */
export const MAX_MS = 2 ** 31 - 1;

/** Lays the operator's limits over the defaults. Throws INVALID_CONFIGURATION for a bad name or value. */
export function resolveLimits<Limits extends Record<string, number>>(
  defaults: Limits,
  given: Partial<Limits> = {},
  option = "limits",
): Readonly<Limits> {
  const limits: Record<string, number> = { ...defaults };
  for (const [name, value] of Object.entries<number | undefined>(given)) {
    if (!Object.hasOwn(limits, name)) {
      throw badConfiguration(`${option}.${name} is not a limit. The limits are: ${Object.keys(limits).join(", ")}.`);
    }
    if (value === undefined) continue;
    const max = name.endsWith("Ms") ? MAX_MS : Number.MAX_SAFE_INTEGER;
    if (!Number.isInteger(value) || value < 1 || value > max) {
      throw badConfiguration(`${option}.${name} must be a whole number from 1 to ${max}, not ${value}.`);
    }
    limits[name] = value;
  }
  return limits as Limits;
}
