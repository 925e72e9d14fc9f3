import type { TaskState } from "./types.js";

export function isTerminal(state: TaskState): boolean {
  return (
    state === "TASK_STATE_COMPLETED" ||
    state === "TASK_STATE_FAILED" ||
    state === "TASK_STATE_CANCELED" ||
    state === "TASK_STATE_REJECTED"
  );
}

/** The task waits for its caller. The specification calls these states "interrupted". */
export function isPaused(state: TaskState): boolean {
  return state === "TASK_STATE_INPUT_REQUIRED" || state === "TASK_STATE_AUTH_REQUIRED";
}

/** No turn is under way: a blocking send returns here. */
export function isSettled(state: TaskState): boolean {
  return isTerminal(state) || isPaused(state);
}

/** A message stream stays open through AUTH_REQUIRED, since the credential arrives out of band (7.6.1). */
export function endsMessageStream(state: TaskState): boolean {
  return isTerminal(state) || state === "TASK_STATE_INPUT_REQUIRED";
}

/** Nothing leaves a terminal state, and a task that has started is never merely submitted again. */
export function canTransition(from: TaskState, to: TaskState): boolean {
  if (isTerminal(from) || to === "TASK_STATE_UNSPECIFIED") return false;
  return to !== "TASK_STATE_SUBMITTED" || from === "TASK_STATE_SUBMITTED" || from === "TASK_STATE_UNSPECIFIED";
}

/** `TASK_STATE_INPUT_REQUIRED` as `input-required`, for people. */
export function stateName(state: TaskState): string {
  return state.slice("TASK_STATE_".length).toLowerCase().replace("_", "-");
}
