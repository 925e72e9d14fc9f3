import type { TaskState } from "../protocol/types.js";
import type { StatusContent } from "./task-log.js";

/** How a turn ends. A handler gets one from its task, and returns it. */
export class Outcome {
  constructor(
    readonly state: TaskState,
    readonly content: StatusContent = {},
    /** `reply` answers with a plain message. `suspend` keeps the turn's input, so that it can run again unasked. */
    readonly kind?: "reply" | "suspend",
    /** A record that commits with the outcome. */
    readonly record?: readonly [string, string],
  ) {}
}

export function failure(text: string): Outcome {
  return new Outcome("TASK_STATE_FAILED", { parts: [{ text }] });
}
