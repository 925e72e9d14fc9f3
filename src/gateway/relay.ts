import type { Logger } from "pino";
import { isEnding } from "../client/run-result.js";
import type { Forwarded, RelayOptions } from "../engine/authority/children.js";
import { Outcome } from "../engine/outcome.js";
import type { TaskContext } from "../engine/task-context.js";
import type { Said } from "../engine/turn-input.js";
import { A2AError, hasCode } from "../protocol/errors.js";
import type { Message, StreamResponse, Task } from "../protocol/types.js";
import { Copier, contentOf } from "./copier.js";
import { failedCall, unreadFile, withoutInsides } from "./failures.js";
import type { Files } from "./files.js";
import type { Ids } from "./ids.js";
import type { Mask } from "./mask.js";
import type { GatewayOptions } from "./options.js";
import { passesThrough } from "./public-card.js";
import type { Upstream } from "./upstream.js";
import type { UpstreamPeer } from "./upstream-peer.js";

const DEFAULT_START_MS = 120_000;

export interface RelayParts {
  options: GatewayOptions;
  upstream: Upstream;
  peer: UpstreamPeer;
  ids: Ids;
  files: Files;
  mask: Mask;
  log: Logger;
}

/**
 * One run of the gateway's handler. The upstream's task is a child task, so the engine re-attaches to it, passes its
 * questions up and the answers down, and cancels it.
 */
export class Relay {
  readonly #parts: RelayParts;
  readonly #task: TaskContext<unknown>;
  readonly #copier: Copier;
  #attached = false;
  #unreadFile = false;

  constructor(parts: RelayParts, task: TaskContext<unknown>) {
    this.#parts = parts;
    this.#task = task;
    this.#copier = new Copier(task);
  }

  async run(): Promise<Outcome> {
    const task = this.#task;
    const { options, upstream, peer, log } = this.#parts;
    try {
      const relaying: RelayOptions = {
        startMs: options.upstream.startMs ?? DEFAULT_START_MS,
        grant: options.upstream.actor === undefined ? undefined : task.grant,
        forward: (said, isAnswer) => this.#forward(said, isAnswer),
        onEvent: (event) => this.#onEvent(event),
      };
      // The content only names the call. What is sent comes from `forward`.
      const result = await task.call("upstream", peer, "", relaying);
      if (result.task) return await this.#end(result.task);
      return new Outcome("TASK_STATE_COMPLETED", contentOf(result.message), "reply");
    } catch (error) {
      task.signal.throwIfAborted();
      if (error instanceof A2AError && error.task && isEnding(error)) return this.#end(error.task);
      const taskLog = log.child({ taskId: task.id });
      if (this.#unreadFile) return unreadFile(error, taskLog);
      if (hasCode(error, "CONNECTION_FAILED")) upstream.problem = error;
      return failedCall(error, taskLog);
    }
  }

  async #forward({ message, metadata, extensions, acceptedOutputModes }: Said, isAnswer: boolean): Promise<Forwarded> {
    const { ids, files } = this.#parts;
    this.#copier.isNew = !isAnswer;
    this.#unreadFile = true;
    const parts = await files.forUpstream(message.parts);
    this.#unreadFile = false;
    const mapped: Message = {
      ...message,
      parts,
      contextId: await ids.context(this.#task),
      referenceTaskIds: message.referenceTaskIds && (await ids.tasks(this.#task, message.referenceTaskIds)),
    };
    return {
      request: { message: mapped, metadata, configuration: acceptedOutputModes && { acceptedOutputModes } },
      extensions: extensions.filter(passesThrough),
    };
  }

  #onEvent(event: StreamResponse): Promise<void> | undefined {
    if (!this.#attached) {
      this.#attached = true;
      const { ids } = this.#parts;
      const contextId = "task" in event ? event.task.contextId : "message" in event && event.message.contextId;
      if (contextId) ids.rememberContext(this.#task, contextId);
      if ("task" in event) ids.rememberTask(this.#task, event.task.id);
    }
    return this.#copier.copy(event);
  }

  async #end(theirs: Task): Promise<Outcome> {
    // The end was recorded before a crash, so no event came.
    if (!this.#attached) await this.#copier.copy({ task: theirs });
    const { mask, log } = this.#parts;
    const { state, message } = theirs.status;
    const content = contentOf(message, theirs.metadata);
    if (state === "TASK_STATE_FAILED") content.parts ??= [{ text: "The upstream agent failed, and gave no reason." }];
    return new Outcome(state, state === "TASK_STATE_COMPLETED" ? content : withoutInsides(content, mask, log));
  }
}
