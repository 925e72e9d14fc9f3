import { isDeepStrictEqual } from "node:util";
import { Outcome } from "../../engine/outcome.js";
import type { Skill } from "../../engine/skill.js";
import type { TaskContext } from "../../engine/task-context.js";
import { hasCode } from "../../protocol/errors.js";
import { isSettled } from "../../protocol/states.js";
import type { Metadata, StreamResponse, Task, TaskStatus } from "../../protocol/types.js";
import { loadSdk, type Sdk } from "./sdk.js";

/** An AgentExecutor of `@a2a-js/sdk` 0.2, 0.3 or 1.x. */
export interface Executor {
  execute(requestContext: never, eventBus: never): Promise<void>;
  cancelTask(taskId: string, eventBus: never): Promise<void>;
}

/** A skill that runs an executor of the official SDK unchanged. */
export function fromExecutor(
  executor: Executor,
  settings: Partial<Omit<Skill<undefined>, "run" | "data">> = {},
): Skill<undefined> {
  let sdk: Promise<Sdk> | undefined;
  return {
    description: "Handles every message",
    inputModes: ["*/*"],
    mayReply: true,
    ...settings,
    async run(task) {
      sdk ??= loadSdk();
      return execute(await sdk, executor, task);
    },
  };
}

async function execute(sdk: Sdk, executor: Executor, task: TaskContext): Promise<Outcome> {
  const { id: taskId, contextId, message, metadata, caller } = task;
  const earlier = task.turn > 1 ? await task.snapshot() : undefined;
  const context = sdk.newContext({
    request: { message, metadata, configuration: { acceptedOutputModes: task.acceptedOutputModes?.slice() } },
    taskId,
    contextId,
    task: earlier,
    references: message.referenceTaskIds && (await task.references()),
    user: { isAuthenticated: caller.schemes.length > 0, userName: caller.subject },
    extensions: [...task.extensions],
  });
  const bus = sdk.newBus();
  task.signal.addEventListener("abort", async () => {
    // The task is canceled already, so whatever the executor makes of it changes nothing.
    if (hasCode(task.signal.reason, "TASK_CANCELED"))
      await Promise.allSettled([(async () => executor.cancelTask(taskId, bus as never))()]);
  });

  return new Promise((resolve, reject) => {
    let outcome: Outcome | undefined;
    const unfinished = (): void => reject(new Error("The executor finished without ending or pausing its task"));
    bus.on("finished", unfinished);
    bus.on("event", (event) => {
      try {
        outcome ??= apply(task, sdk.readEvent(event), earlier);
        if (outcome) resolve(outcome);
      } catch (error) {
        reject(error);
      }
    });
    executor.execute(context as never, bus as never).then(() => sdk.endsOnReturn && unfinished(), reject);
  });
}

/** Gives an outcome if the event ends the turn. */
function apply(task: TaskContext, event: StreamResponse, earlier: Task | undefined): Outcome | undefined {
  if ("message" in event) return task.reply(event.message.parts, { messageMetadata: event.message.metadata });
  if ("statusUpdate" in event) return applyStatus(task, event.statusUpdate.status, event.statusUpdate.metadata);
  if ("artifactUpdate" in event) return void task.publish(event.artifactUpdate);
  const { artifacts = [], status, metadata } = event.task;
  // Executors often publish the task that they were given, and what it held is no news.
  for (const artifact of artifacts) {
    if (!earlier?.artifacts?.some((old) => isDeepStrictEqual(old, artifact))) void task.publish({ artifact });
  }
  return applyStatus(task, status, metadata);
}

function applyStatus(
  task: TaskContext,
  { state, message }: TaskStatus,
  metadata: Metadata | undefined,
): Outcome | undefined {
  const options = { metadata, messageMetadata: message?.metadata };
  return isSettled(state)
    ? new Outcome(state, { ...options, parts: message?.parts })
    : void task.progress(message?.parts, options);
}
