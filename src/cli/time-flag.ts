import { InvalidArgumentError } from "commander";
import { duration } from "./flags.js";

const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/;

/** An ISO 8601 date or time, which is UTC unless it has an offset, or a length of time ago such as `2h`. */
export function moment(value: string): number {
  if (/^[\d.]+(ms|[smhd])$/.test(value)) return Date.now() - duration(value);
  const [, day = "", time = "00:00", zone = "Z"] = ISO.exec(value) ?? [];
  const ms = Date.parse(`${day}T${time}${zone}`);
  // Date.parse rolls the 30th of February over into March.
  if (day && !Number.isNaN(ms) && new Date(day).toISOString().startsWith(day)) return ms;
  throw new InvalidArgumentError("It must be a time such as 2027-01-31 or 2027-01-31T09:30Z, or an age such as 2h.");
}
