import { A2AError } from "../../protocol/errors.js";
import type { ClientLimits } from "../limits.js";

/** A value of two bytes takes about this much once it is parsed. */
const BYTES_A_VALUE = 32;
/** However low `responseBytes` is set, so few values do no harm. */
const ALWAYS_ALLOWED = 10_000;

export function mostValues({ responseBytes }: ClientLimits): number {
  return Math.max(ALWAYS_ALLOWED, Math.floor(responseBytes / BYTES_A_VALUE));
}

/** Throws TOO_LARGE, before anything is built from the answer. */
export function checkValues(values: number, limits: ClientLimits): void {
  if (values <= mostValues(limits)) return;
  const message = `The agent sent more than the ${mostValues(limits)} values that limits.responseBytes allows`;
  throw new A2AError("TOO_LARGE", message);
}
