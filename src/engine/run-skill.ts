import { emptyCompletion, isScanning } from "../audit/empty-completion.js";
import { checkCompletion } from "../protocol/completion-contract.js";
import { isPaused } from "../protocol/states.js";
import { failure, Outcome } from "./outcome.js";
import type { Runnable } from "./runtime.js";
import type { Skill } from "./skill.js";
import { dataOf, saveData } from "./skill-data.js";
import type { Turn } from "./turn.js";
import { TurnContext } from "./turn-context.js";

const COMPLETED = new Outcome("TASK_STATE_COMPLETED");

export function runnable(id: string, skill: Skill, relays: boolean): Runnable {
  const { resumable = false, mayReply = false, turnMs, calls = [] } = skill;
  const checksResult = skill.produces !== undefined || isScanning({ id, tags: skill.tags });
  return { id, resumable, mayReply, relays, turnMs, calls, run: (turn) => runSkill(skill, checksResult, turn) };
}

async function runSkill(skill: Skill, checksResult: boolean, turn: Turn): Promise<Outcome> {
  const task = new TurnContext(turn, skill.data && (await dataOf(skill.data, turn)));
  const need = skill.grant?.(task);
  const result = await (need && !(await task.useGrant(need)) ? task.needApproval(need) : skill.run(task));
  const outcome = result instanceof Outcome ? result : COMPLETED;
  if (outcome !== result) TurnContext.assertNoOutcome(task);
  if (result !== undefined && outcome !== result) void task.artifact("result").add(result as string);
  if (outcome.state !== "TASK_STATE_FAILED") TurnContext.endArtifacts(task);

  if (isPaused(outcome.state)) {
    TurnContext.saveState(task);
    if (skill.data) saveData(turn);
  } else if (checksResult && outcome.state === "TASK_STATE_COMPLETED" && (skill.produces || outcome.kind !== "reply")) {
    const fault = await checkCompletion(skill.produces ?? {}, (await task.snapshot({ historyLength: 0 })).artifacts);
    const { agent, observer } = turn.runtime;
    if (fault) observer.alert(emptyCompletion({ agent, skill: task.skill, taskId: task.id, fault }));
    if (fault && skill.produces) return failure(`The skill finished, but ${fault}.`);
  }
  return outcome;
}
