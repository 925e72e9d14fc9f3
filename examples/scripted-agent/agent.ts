import { setTimeout as sleep } from "node:timers/promises";
import { type Agent, type Auth, defineAgent, type SkillResult, skill, type TaskContext } from "a2a-legate";

/** No words in a later message change this: only a grant does. */
async function deploy(task: TaskContext, build: string): Promise<SkillResult> {
  const need = { action: "deploy", object: build };
  task.state.build = build;
  return (await task.useGrant(need)) ? `deployed ${build}` : task.needApproval(need);
}

/** The first text part picks what the agent does. */
async function follow(task: TaskContext): Promise<SkillResult> {
  const [script = ""] = task.input.texts;
  if (task.state.asked) return task.input.text;
  const build = /^deploy (.+)$/.exec(script)?.[1] ?? task.state.build;
  if (typeof build === "string") return deploy(task, build);
  const [, verb = script, count] = /^(chunks|wait) (\d+)$/.exec(script) ?? [];

  if (verb === "chunks" && count) {
    const artifact = task.artifact("chunks");
    for (let chunk = 0; chunk < Number(count); chunk++) await artifact.write(`${chunk},`);
    return undefined;
  }
  if (verb === "wait" && count) {
    await task.progress();
    await sleep(Number(count), undefined, { signal: task.signal });
    return "done";
  }
  if (verb === "ask") {
    task.state.asked = true;
    return task.needInput("What should the artifact say?");
  }
  if (verb === "recall") return (await task.conversation()).map(({ content }) => content).join("\n");
  if (verb === "reply") return task.reply("A plain reply");
  if (verb === "throw") throw new Error("internal detail");
  return task.message.parts;
}

export function scriptedAgent(settings: { auth: Auth } & Partial<Agent>): Agent {
  return defineAgent({
    name: "Scripted agent",
    description: "Does what the first text part of a message says, for black-box tests and benchmarks",
    inputModes: ["*/*"],
    outputModes: ["*/*"],
    skills: {
      script: skill({
        description: "Echoes a message, or follows one of the scripts in the examples",
        examples: ["chunks 3", "wait 1000", "ask", "recall", "deploy 4472", "reply", "throw"],
        mayReply: true,
        run: follow,
      }),
      whoami: skill({
        description: "Names the verified caller",
        extended: true,
        run: (task) => task.caller.name,
      }),
    },
    ...settings,
  });
}
