import { isDeepStrictEqual } from "node:util";
import { Outcome } from "../../engine/outcome.js";
import type { Skill } from "../../engine/skill.js";
import type { StatusOptions, TaskContext } from "../../engine/task-context.js";
import { hasCode } from "../../protocol/errors.js";
import { isPaused, isSettled } from "../../protocol/states.js";
import type { Message, Metadata, StreamResponse, Task, TaskState, TaskStatus } from "../../protocol/types.js";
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
      const outcome = await execute(await sdk, executor, task);
      if (isPaused(outcome.state))
        task.state = { state: outcome.state, asked: Boolean(outcome.content?.parts?.length) };
      return outcome;
    },
  };
}

/** The SDK gives an executor the task in the status that it paused in, and executors branch on that. */
async function asPaused(task: TaskContext): Promise<Task> {
  const now = await task.snapshot();
  const { state = now.status.state, asked } = task.state as { state?: TaskState; asked?: boolean };
  // The history ends with the question, if there was one, and then its answer.
  return { ...now, status: { ...now.status, state, message: asked ? now.history?.at(-2) : undefined } };
}

async function execute(sdk: Sdk, executor: Executor, task: TaskContext): Promise<Outcome> {
  const { id: taskId, contextId, message, metadata, caller } = task;
  const earlier = task.turn > 1 ? await asPaused(task) : undefined;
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
    /** Stands only if the executor finishes with no later status. */
    let stillPaused: Outcome | undefined;
    const finished = (): void =>
      stillPaused
        ? resolve(stillPaused)
        : reject(new Error("The executor finished without ending or pausing its task"));
    bus.on("finished", finished);
    bus.on("event", (published) => {
      if (outcome) return;
      try {
        const event = sdk.readEvent(published);
        const ending = apply(task, event, earlier);
        const repeats = "task" in event && isSameStatus(event.task.status, earlier?.status);
        if (!("artifactUpdate" in event)) stillPaused = repeats ? ending : undefined;
        outcome = repeats ? undefined : ending;
        if (outcome) resolve(outcome);
      } catch (error) {
        reject(error);
      }
    });
    executor.execute(context as never, bus as never).then(() => sdk.endsOnReturn && finished(), reject);
  });
}

function isSameStatus({ state, message }: TaskStatus, other: TaskStatus | undefined): boolean {
  return state === other?.state && message?.messageId === other.message?.messageId;
}

/** Gives an outcome if the event ends the turn. */
function apply(task: TaskContext, event: StreamResponse, earlier: Task | undefined): Outcome | undefined {
  if ("message" in event) return task.reply(event.message.parts, extrasOf(event.message));
  if ("statusUpdate" in event) return applyStatus(task, event.statusUpdate.status, event.statusUpdate.metadata);
  if ("artifactUpdate" in event) return void task.publish(event.artifactUpdate);
  const { artifacts = [], status, metadata } = event.task;
  // Executors often publish the task that they were given, and what it held is no news.
  for (const artifact of artifacts) {
    if (!earlier?.artifacts?.some((old) => isDeepStrictEqual(old, artifact))) void task.publish({ artifact });
  }
  return applyStatus(task, { ...status, message: status.message ?? lastWord(event.task, earlier) }, metadata);
}

/** The history is ours to write, so an answer that an executor gives only there becomes the status message. */
function lastWord({ history }: Task, earlier: Task | undefined): Message | undefined {
  const last = history?.at(-1);
  const isNew = !earlier?.history?.some(({ messageId }) => messageId === last?.messageId);
  return last?.role === "ROLE_AGENT" && isNew ? last : undefined;
}

function extrasOf(message: Message | undefined): StatusOptions {
  return { messageMetadata: message?.metadata, messageExtensions: message?.extensions };
}

function applyStatus(
  task: TaskContext,
  { state, message }: TaskStatus,
  metadata: Metadata | undefined,
): Outcome | undefined {
  const options = { metadata, ...extrasOf(message) };
  return isSettled(state)
    ? new Outcome(state, { ...options, parts: message?.parts })
    : void task.progress(message?.parts, options);
}
