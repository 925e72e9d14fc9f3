import { type ChannelOptions, Channels } from "../content/channels.js";
import { hasContent } from "../protocol/completion-contract.js";
import { A2AError, type ErrorCode } from "../protocol/errors.js";
import { textOf } from "../protocol/parts.js";
import { isPaused, stateName } from "../protocol/states.js";
import type { Artifact, Message, Part, Task, TaskState } from "../protocol/types.js";
import type { Evidence } from "./receipt.js";
import { joinText } from "./text-runs.js";

/**
 * Where a run stands. Its channels hold the artifacts' content, with each artifact's chunks of text joined. With no
 * such content, they hold the agent's message.
 */
export class RunResult extends Channels {
  /** A direct reply counts as completed. */
  readonly state: TaskState;
  /** Undefined for a direct reply. */
  readonly task: Task | undefined;
  /** The direct reply, or the message of the task's status. */
  readonly message: Message | undefined;
  readonly artifacts: readonly Artifact[];
  /** The verified receipt and what it covers, from an agent that signs. */
  readonly evidence: Evidence | undefined;
  readonly #options: ChannelOptions;

  constructor(
    task: Task | undefined,
    reply: Message | undefined,
    evidence: Evidence | undefined,
    options: ChannelOptions,
  ) {
    const message = reply ?? task?.status.message;
    const artifacts = task?.artifacts ?? [];
    const parts = contentOf(artifacts);
    super(message && !parts.some(hasContent) ? message.parts : parts, options);
    this.state = task?.status.state ?? "TASK_STATE_COMPLETED";
    this.task = task;
    this.message = message;
    this.artifacts = artifacts;
    this.evidence = evidence;
    this.#options = options;
  }

  get taskId(): string | undefined {
    return this.task?.id;
  }

  get contextId(): string | undefined {
    return this.task?.contextId ?? this.message?.contextId;
  }

  /** What the agent asks, while the task waits for its caller. */
  get question(): Channels | undefined {
    return isPaused(this.state) ? new Channels(this.message?.parts ?? [], this.#options) : undefined;
  }

  /** The content of the artifact with this name or id. */
  artifact(name: string): Channels | undefined {
    const found = this.artifacts.findLast((artifact) => artifact.name === name || artifact.artifactId === name);
    return found && new Channels(contentOf([found]), this.#options);
  }
}

function contentOf(artifacts: readonly Artifact[]): Part[] {
  const content: Part[] = [];
  for (const { parts } of artifacts) {
    const mediaType = parts[0] && "text" in parts[0] ? parts[0].mediaType : undefined;
    for (const run of parts.length === 1 ? parts : joinText(parts)) {
      content.push(typeof run === "string" ? { text: run, ...(mediaType && { mediaType }) } : run);
    }
  }
  return content;
}

const ENDINGS: Partial<Record<TaskState, ErrorCode>> = {
  TASK_STATE_FAILED: "TASK_FAILED",
  TASK_STATE_REJECTED: "TASK_REJECTED",
  TASK_STATE_CANCELED: "TASK_CANCELED",
};

/** Whether the error is that of a task which ended without completing. */
export function isEnding({ code }: A2AError): boolean {
  return Object.values(ENDINGS).includes(code);
}

const MAX_QUOTE = 2000;

/** Why a task that has ended or paused has no result. The message quotes the agent. */
export function notCompleted(task: Task): A2AError {
  const { state, message } = task.status;
  const said = message ? textOf(message.parts, "\n").slice(0, MAX_QUOTE) : "";
  const standing = isPaused(state) ? "is paused as" : "ended as";
  const text = `Task ${task.id} ${standing} ${stateName(state)}${said && `: ${said}`}`;
  return new A2AError(ENDINGS[state] ?? "TASK_PAUSED", text, { task });
}
