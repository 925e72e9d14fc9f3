import type { RunResult } from "../client/run-result.js";
import type { Channels } from "../content/channels.js";
import type { Grant, GrantNeed } from "../delegation/grant.js";
import type { Caller } from "../identity/contract.js";
import type { Content } from "../protocol/parts.js";
import type { Message, Metadata, Task } from "../protocol/types.js";
import type { ArtifactOptions, ArtifactUpdate, ArtifactWriter } from "./artifact-writer.js";
import type { ChildOptions } from "./authority/children.js";
import type { PeerAgent } from "./authority/peer-agent.js";
import type { CredentialNeed } from "./authority/requests.js";
import type { ConversationEntry, ConversationOptions } from "./conversation.js";
import type { Outcome } from "./outcome.js";
import type { StepFunction, StepOptions } from "./steps.js";

export interface StatusOptions {
  /** Is merged into the task's metadata. */
  metadata?: Metadata;
  /** Goes on the status message. */
  messageMetadata?: Metadata;
  /** The URIs of the extensions that the status message uses. */
  messageExtensions?: string[];
}

/** What a handler gets for one turn. It never holds the caller's credential. */
export interface TaskContext<Data = undefined> {
  readonly id: string;
  readonly contextId: string;
  readonly skill: string;
  /** Counts the caller's messages to this task, from 1. */
  readonly turn: number;
  /** More than 1 when a resumable turn runs again after a crash. */
  readonly attempt: number;
  readonly caller: Caller;
  /** The same opaque string for all callers who share their tasks, and for no others. */
  readonly owner: string;
  /** Aborted on a cancel, at the deadline, at shutdown, and when the turn has ended. */
  readonly signal: AbortSignal;

  /** This turn's text, files and data, each on its own channel. */
  readonly input: Channels;
  /** The latest data part, as the skill's `data` schema parsed it. */
  readonly data: Data;
  readonly message: Message;
  /** The request's metadata, which is apart from the message's. */
  readonly metadata: Metadata;
  /** The extensions that the caller activated. */
  readonly extensions: readonly string[];
  readonly acceptedOutputModes: readonly string[] | undefined;
  /** JSON that is stored when the turn pauses, for the next turn. */
  state: Record<string, unknown>;

  /** The owner's earlier turns in this context, oldest first. */
  conversation(options?: ConversationOptions): Promise<ConversationEntry[]>;
  /** The tasks in the message's `referenceTaskIds`. */
  references(): Promise<Task[]>;
  /** This task as it is stored, with all that the turn has written so far, and its last `historyLength` messages. */
  snapshot(options?: { historyLength?: number }): Promise<Task>;

  /** The same name gives the same writer within a turn. */
  artifact(name: string, options?: ArtifactOptions): ArtifactWriter;
  /** Sends an artifact update as it is, for a handler that relays another source's events. */
  publish(update: ArtifactUpdate): Promise<void>;
  /** Tells the caller that work goes on. The note is not kept in the history. */
  progress(content?: Content, options?: StatusOptions): Promise<void>;
  /** Runs `fn` once for this task, name and input. Later calls, in any turn, get its recorded JSON result. */
  step<Result>(name: string, input: unknown, fn: StepFunction<Result>, options?: StepOptions): Promise<Result>;

  /** Runs a child task on one of the skill's `calls`, as a step. If the child pauses, so does this task. */
  call(name: string, peer: PeerAgent, content: Content, options?: ChildOptions): Promise<RunResult>;

  /** Spends a grant on this action, if the caller presented one that covers it. Act only if it gives one. */
  useGrant(need: GrantNeed): Promise<Grant | undefined>;
  /** The grant that was spent last, such as the one for the skill's own `grant`. */
  readonly grant: Grant | undefined;
  /** A credential that was supplied to this task, for this name and origin. */
  credential(need: CredentialNeed): string | undefined;

  // Return one of these to end the turn.
  complete(content?: Content, options?: StatusOptions): Outcome;
  /** A plain message and no task, if the skill has `mayReply` and the task was not announced. Else as `complete`. */
  reply(content: Content, options?: Omit<StatusOptions, "metadata">): Outcome;
  needInput(question?: Content, options?: StatusOptions): Outcome;
  /** Once it is approved, this turn runs again from its start, and `useGrant` gives the grant. */
  needApproval(need: GrantNeed): Promise<Outcome>;
  /** Once it is supplied, this turn runs again from its start, and `credential` gives it. */
  needCredential(need: CredentialNeed): Promise<Outcome>;
  reject(reason?: Content, options?: StatusOptions): Outcome;
  /** Unlike a thrown error's message, `reason` is shown to the caller. */
  fail(reason?: Content, options?: StatusOptions): Outcome;
}
