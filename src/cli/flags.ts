// Parsers for the values of flags, and flags that commands share. A bad value is a usage error.

import { InvalidArgumentError, Option } from "commander";

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= min && Number(value) <= max) return Number(value);
    const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
    throw new InvalidArgumentError(`It must be a whole number ${range}.`);
  };
}

export const portNumber = wholeNumber(0, 65_535);

/** `--metrics-port`, read as `options.metricsPort`. */
export function metricsPortOption(): Option {
  return new Option("--metrics-port <number>", "serve Prometheus metrics on this loopback port").argParser(portNumber);
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** `500ms`, `30s`, `5m`, `2h` or `7d`, in milliseconds. A bare number is seconds. */
export function duration(value: string): number {
  const [, amount, unit = "s"] = /^(\d+(?:\.\d+)?)(ms|[smhd])?$/.exec(value) ?? [];
  const ms = Math.round(Number(amount) * (UNIT_MS[unit] ?? 0));
  if (ms > 0) return ms;
  throw new InvalidArgumentError("It must be a length of time such as 500ms, 30s, 5m, 2h or 7d.");
}

/** For a flag that may be given several times. */
export function repeated(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function jsonValue(value: string): unknown {
  try {
    return JSON.parse(value);
  } catch (error) {
    throw new InvalidArgumentError(`It must be JSON: ${(error as Error).message}.`);
  }
}
