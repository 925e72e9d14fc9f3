import { A2AError, type RunResult } from "a2a-legate";

export interface Expected {
  /** A task's state, or an error's code. */
  state: string;
  saying: RegExp;
  moral: string;
}

/** Prints each scene with what the agents really answered, and counts the ones that went wrong. */
export class Narrator {
  scenes = 0;
  wrong = 0;

  constructor(readonly say: (line: string) => void) {}

  async scene(story: string, action: Promise<RunResult>, expected: Expected): Promise<RunResult | undefined> {
    this.say(`\n${++this.scenes}. ${story}`);
    const outcome = await action.catch((error) => (error instanceof A2AError ? error : Promise.reject(error)));
    const [state, text] =
      outcome instanceof A2AError ? [outcome.code, outcome.message] : [outcome.state, outcome.texts.join("\n")];
    const lines = [state.replace("TASK_STATE_", ""), ...text.split("\n").filter(Boolean)];
    for (const line of lines) this.say(`   │ ${line}`);
    const isRight = state === expected.state && expected.saying.test(text);
    if (!isRight) this.wrong++;
    this.say(isRight ? `   ✓ ${expected.moral}` : `   ✗ Expected ${expected.state}, saying ${expected.saying}`);
    return outcome instanceof A2AError ? undefined : outcome;
  }
}
