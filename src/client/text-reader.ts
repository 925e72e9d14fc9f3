import { textOf } from "../protocol/parts.js";
import type { Artifact, Message, StreamResponse, TaskStatus } from "../protocol/types.js";

export interface TextOptions {
  /**
   * Called when the agent starts an artifact again after some of its text was given, as it may after a crash.
   * What it returns comes next in the text. By default that is a line that says so.
   */
  onReplace?: (artifact: Artifact) => string | undefined;
}

const REPLACED = "\n[The agent withdrew the text of this artifact and started it again.]\n";

/** Turns a run's events into text that can be printed as it comes. A new line parts one artifact from the next. */
export class TextReader {
  readonly #onReplace: NonNullable<TextOptions["onReplace"]>;
  /** The text given for each artifact. */
  readonly #given = new Map<string, string>();
  #lastArtifact: string | undefined;
  #lastPiece = "";
  #hasFilesOrData = false;

  /** `earlier` are the artifacts of the task's earlier turns, whose text is not given again. */
  constructor({ onReplace = () => REPLACED }: TextOptions = {}, earlier: readonly Artifact[] = []) {
    this.#onReplace = onReplace;
    for (const { artifactId, parts } of earlier) this.#given.set(artifactId, textOf(parts));
  }

  /** The new text in an event, which may be none. */
  read(event: StreamResponse): string {
    if ("artifactUpdate" in event) return this.#artifact(event.artifactUpdate.artifact, event.artifactUpdate.append);
    if ("message" in event) return messageText(event.message);
    if ("statusUpdate" in event) return this.#lastWord(event.statusUpdate.status);
    const pieces = (event.task.artifacts ?? []).map((artifact) => this.#artifact(artifact, false));
    return pieces.join("") + this.#lastWord(event.task.status);
  }

  #artifact(artifact: Artifact, append = false): string {
    const { artifactId } = artifact;
    const given = this.#given.get(artifactId) ?? "";
    let text = "";
    for (const part of artifact.parts) {
      if ("text" in part) text += part.text;
      else this.#hasFilesOrData = true;
    }
    this.#given.set(artifactId, append ? given + text : text);
    if (append) return this.#give(artifactId, text);
    // Many agents send an artifact again, whole, each time that it grows.
    if (text.startsWith(given)) return this.#give(artifactId, text.slice(given.length));
    return this.#give(artifactId, (this.#onReplace(artifact) ?? "") + text);
  }

  #give(artifactId: string, text: string): string {
    if (!text) return "";
    const parted =
      this.#lastArtifact === undefined || this.#lastArtifact === artifactId || this.#lastPiece.endsWith("\n");
    this.#lastArtifact = artifactId;
    this.#lastPiece = text;
    return parted ? text : `\n${text}`;
  }

  /** Some agents answer only in the status message. */
  #lastWord({ state, message }: TaskStatus): string {
    const answers = state === "TASK_STATE_COMPLETED" && this.#lastArtifact === undefined && !this.#hasFilesOrData;
    return answers && message ? messageText(message) : "";
  }
}

function messageText({ parts }: Message): string {
  return textOf(parts, "\n");
}
