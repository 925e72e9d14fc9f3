import { emptyCompletion, isScanning } from "../audit/empty-completion.js";
import type { AgentCard } from "../protocol/card-types.js";
import { checkCompletion, declaredContract, hasContent } from "../protocol/completion-contract.js";
import { A2AError, hasCode } from "../protocol/errors.js";
import type { LinkParts } from "./link.js";
import type { FollowOptions } from "./options.js";
import type { RunResult } from "./run-result.js";

/**
 * Holds a completed run to the card's contract and the caller's, and rejects with CONTRACT_VIOLATION. With neither
 * there is nothing to wait for, and a task that says nothing at all is only an alert.
 */
export function checkContracts(
  peer: LinkParts,
  outcome: RunResult,
  { expect, skill }: FollowOptions,
): Promise<void> | undefined {
  const { task } = outcome;
  const declared = declaredContract(peer.card, skill);
  const alert = (fault?: string): void =>
    peer.options.alert?.(emptyCompletion({ agent: peer.url, skill, taskId: task?.id ?? "", fault }));
  if (!declared && !expect) {
    if (task && isSilent(peer.card, skill, outcome)) alert();
    return undefined;
  }
  return (async () => {
    for (const contract of [declared, expect]) {
      const fault = contract && (await checkCompletion(contract, outcome.artifacts));
      if (!fault) continue;
      alert(fault);
      const subject = task ? `Task ${task.id} completed` : "The agent replied with a message";
      throw new A2AError("CONTRACT_VIOLATION", `${subject}, but ${fault}`, { task });
    }
  })();
}

/** A status message is an answer, except from a scanning skill, whose findings are its artifacts. */
function isSilent({ skills }: AgentCard, id: string | undefined, outcome: RunResult): boolean {
  if (outcome.artifacts.some(({ parts }) => parts.some(hasContent))) return false;
  const skill = id === undefined && skills.length === 1 ? skills[0] : skills.find((each) => each.id === id);
  return !outcome.parts.some(hasContent) || (skill !== undefined && isScanning(skill));
}

export function alertIfViolation({ url, options }: LinkParts, error: unknown, taskId?: string): void {
  if (!hasCode(error, "STREAM_VIOLATION") && !hasCode(error, "STREAM_CUT")) return;
  options.alert?.({
    type: "stream_violation",
    subject: url,
    message: error.message,
    action: "Discard what this call gave. Check the agent, and every proxy on the way to it.",
    details: { task_id: taskId },
  });
}
