import { partsAfter } from "../client/text-runs.js";
import type { ArtifactUpdate } from "../engine/artifact-writer.js";
import type { TaskContext } from "../engine/task-context.js";
import type { StatusContent } from "../engine/task-log.js";
import { isSettled } from "../protocol/states.js";
import type { Artifact, Message, Metadata, StreamResponse, Task, TaskStatus } from "../protocol/types.js";

export function contentOf(message: Message | undefined, metadata?: Metadata): StatusContent {
  const { parts, metadata: messageMetadata, extensions: messageExtensions } = message ?? {};
  return { parts, messageMetadata, messageExtensions, metadata };
}

/** Copies an upstream task's progress and artifacts into the gateway's task. How the turn ends is left to the relay. */
export class Copier {
  /** This run sent the first message, so the gateway's holds nothing of it yet. */
  isNew = false;
  readonly #task: TaskContext<unknown>;
  /** What earlier runs copied, of the artifacts that this run has not written to. */
  #earlier: Map<string, Artifact> | undefined;

  constructor(task: TaskContext<unknown>) {
    this.#task = task;
  }

  copy(event: StreamResponse): Promise<void> | undefined {
    if ("artifactUpdate" in event) return this.#artifact(event.artifactUpdate);
    if ("statusUpdate" in event) return this.#status(event.statusUpdate.status, event.statusUpdate.metadata);
    return "task" in event ? this.#snapshot(event.task) : undefined;
  }

  async #snapshot({ status, artifacts = [], metadata }: Task): Promise<void> {
    // Until its first event, the gateway's task could still be a plain reply, and its caller does not know of it.
    const announces = this.isNew && !isSettled(status.state);
    this.#earlier = this.isNew ? undefined : byId((await this.#task.snapshot({ historyLength: 0 })).artifacts);
    this.isNew = false;
    await this.#status(status, metadata, announces);
    for (const artifact of artifacts) await this.#artifact({ artifact });
  }

  #status({ state, message }: TaskStatus, metadata?: Metadata, always = false): Promise<void> | undefined {
    if (isSettled(state) || !(message || metadata || always)) return undefined;
    const { parts, ...options } = contentOf(message, metadata);
    return this.#task.progress(parts, options);
  }

  /** After a pause or a restart the upstream shows its artifacts whole. Only what is new in them goes on. */
  #artifact(update: ArtifactUpdate): Promise<void> | undefined {
    const { artifact, append } = update;
    const earlier = this.#earlier?.get(artifact.artifactId);
    const added = earlier && !append ? partsAfter(earlier.parts, artifact.parts) : undefined;
    if (added?.length === 0 && !update.lastChunk && !update.metadata) return undefined;
    this.#earlier?.delete(artifact.artifactId);
    return this.#task.publish(
      added?.length ? { ...update, artifact: { ...artifact, parts: added }, append: true } : update,
    );
  }
}

function byId(artifacts: readonly Artifact[] = []): Map<string, Artifact> {
  return new Map(artifacts.map((artifact) => [artifact.artifactId, artifact]));
}
