import type { Alert } from "./alert.js";

const SCANNING = /(?<![a-z])(scan(s|ner|ning)?|audit|sast|dast|security|vulnerabilit(y|ies))(?![a-z])/i;

/** A skill whose silence would be read as "nothing was found". */
export function isScanning({ id, tags = [] }: { id: string; tags?: readonly string[] }): boolean {
  return [id, ...tags].some((word) => SCANNING.test(word));
}

/** `fault` is what `checkCompletion` found. */
export function emptyCompletion(task: { agent: string; skill?: string; taskId: string; fault?: string }): Alert {
  const { agent, skill, taskId, fault = "it has no artifact" } = task;
  const subject = skill === undefined ? agent : `${agent} (${skill})`;
  return {
    type: "empty_completion",
    subject,
    message: `A task of ${subject} reported that it was done, but ${fault}.`,
    action: "Do not read it as a clean result. Find out why the skill produced nothing, then run the task again.",
    details: { task_id: taskId, skill },
  };
}
