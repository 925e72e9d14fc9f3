import type { RunResult } from "../client/run-result.js";
import { Channels } from "../content/channels.js";
import type { Grant, GrantNeed } from "../delegation/grant.js";
import type { Caller } from "../identity/contract.js";
import { describeViolations } from "../protocol/errors.js";
import type { Content } from "../protocol/parts.js";
import { quickParse, toViolations } from "../protocol/proto-json.js";
import { limitHistory } from "../protocol/reducer.js";
import { artifactSchema } from "../protocol/schemas.js";
import type { Message, Metadata, Task, TaskState } from "../protocol/types.js";
import {
  type ArtifactOptions,
  type ArtifactUpdate,
  type ArtifactWriter,
  artifactEvent,
  ChunkedArtifact,
  checkedParts,
} from "./artifact-writer.js";
import { type ChildOptions, Children } from "./authority/children.js";
import type { PeerAgent } from "./authority/peer-agent.js";
import { type CredentialNeed, Requests } from "./authority/requests.js";
import { type ConversationEntry, type ConversationOptions, readConversation } from "./conversation.js";
import { Outcome } from "./outcome.js";
import { readLog } from "./read-log.js";
import { type StepFunction, type StepOptions, Steps } from "./steps.js";
import type { StatusOptions, TaskContext } from "./task-context.js";
import { foldTask, type StatusContent } from "./task-log.js";
import { quiet, type Turn } from "./turn.js";

const STATE_RECORD = "state";

/** The handler's view of a turn. Whatever a handler does not touch is never built. */
export class TurnContext<Data> implements TaskContext<Data> {
  readonly id: string;
  readonly contextId: string;
  readonly skill: string;
  readonly turn: number;
  readonly attempt: number;
  readonly caller: Caller;
  readonly data: Data;
  readonly message: Message;
  readonly extensions: readonly string[];
  readonly acceptedOutputModes: readonly string[] | undefined;
  grant: Grant | undefined;
  readonly #turn: Turn;
  #children: Children | undefined;
  #madeRequests: Requests | undefined;
  #input: Channels | undefined;
  #state: Record<string, unknown> | undefined;
  #steps: Steps | undefined;
  #artifacts: Map<string, ArtifactWriter> | undefined;
  /** The handler asked for an ending that is no success. */
  #withheld = false;

  constructor(turn: Turn, data: Data) {
    const { row, input } = turn;
    this.id = row.id;
    this.contextId = row.contextId;
    this.skill = row.skill;
    this.turn = row.turn;
    this.attempt = row.attempt;
    this.caller = input.caller;
    this.data = data;
    this.message = input.message;
    this.extensions = input.extensions;
    this.acceptedOutputModes = input.acceptedOutputModes;
    this.#turn = turn;
  }

  get #requests(): Requests {
    this.#madeRequests ??= new Requests(this.#turn);
    return this.#madeRequests;
  }

  get owner(): string {
    return this.#turn.owner.id;
  }

  get signal(): AbortSignal {
    return this.#turn.signal;
  }

  get input(): Channels {
    this.#input ??= new Channels(this.message.parts, this.#turn.runtime.channels);
    return this.#input;
  }

  get metadata(): Metadata {
    return this.#turn.input.metadata ?? {};
  }

  get state(): Record<string, unknown> {
    this.#state ??= JSON.parse(this.#turn.records.get(STATE_RECORD) ?? "{}") as Record<string, unknown>;
    return this.#state;
  }

  set state(state: Record<string, unknown>) {
    this.#state = state;
  }

  conversation(options: ConversationOptions = {}): Promise<ConversationEntry[]> {
    const { runtime, owner, row } = this.#turn;
    return readConversation(runtime.store.tasks, owner, row, options);
  }

  async references(): Promise<Task[]> {
    const { runtime, owner } = this.#turn;
    const ids = [...new Set(this.message.referenceTaskIds)];
    const found = await Promise.all(ids.map((id) => runtime.store.tasks.read(owner, id)));
    return found.flatMap((stored) => (stored ? foldTask(stored.events) : []));
  }

  async snapshot({ historyLength }: { historyLength?: number } = {}): Promise<Task> {
    const turn = this.#turn;
    await turn.commit();
    const log = await readLog(turn.runtime.store.tasks, turn.owner, this.id);
    return structuredClone(limitHistory(log.task(), historyLength));
  }

  artifact(name: string, options: ArtifactOptions = {}): ArtifactWriter {
    this.#artifacts ??= new Map();
    let writer = this.#artifacts.get(name);
    if (!writer) {
      // A turn that runs again makes the same ids, and so replaces what it wrote before.
      writer = new ChunkedArtifact(this.#turn, this, `${this.turn}-${name}`, name, options);
      this.#artifacts.set(name, writer);
    }
    return writer;
  }

  publish({ artifact, append, lastChunk, metadata }: ArtifactUpdate): Promise<void> {
    const { data, error } = quickParse(artifactSchema, artifact);
    if (error) throw new TypeError(`Invalid artifact: ${describeViolations(toViolations(error.issues))}`);
    return this.#turn.write(artifactEvent(this, { artifact: data, append, lastChunk, metadata }));
  }

  progress(content?: Content, options?: StatusOptions): Promise<void> {
    return this.#turn.progress(statusContent(content, options));
  }

  step<Result>(name: string, input: unknown, fn: StepFunction<Result>, options: StepOptions = {}): Promise<Result> {
    this.#steps ??= new Steps(this.#turn);
    return quiet(this.#steps.run(name, input, fn, options));
  }

  call(name: string, peer: PeerAgent, content: Content, options: ChildOptions = {}): Promise<RunResult> {
    this.#children ??= new Children(this.#turn, this.#requests);
    return quiet(this.#children.call(name, peer, content, options));
  }

  async useGrant(need: GrantNeed): Promise<Grant | undefined> {
    const grant = await this.#requests.useGrant(need);
    this.grant = grant ?? this.grant;
    return grant;
  }

  credential(need: CredentialNeed): string | undefined {
    return this.#requests.credential(need);
  }

  needApproval(need: GrantNeed): Promise<Outcome> {
    this.#withheld = true;
    return this.#requests.needApproval(need);
  }

  needCredential(need: CredentialNeed): Promise<Outcome> {
    this.#withheld = true;
    return this.#requests.needCredential(need);
  }

  complete(content?: Content, options?: StatusOptions): Outcome {
    return outcome("TASK_STATE_COMPLETED", content, options);
  }

  reply(content: Content, options?: StatusOptions): Outcome {
    return new Outcome("TASK_STATE_COMPLETED", { ...options, parts: checkedParts(content) }, "reply");
  }

  needInput(question?: Content, options?: StatusOptions): Outcome {
    this.#withheld = true;
    return outcome("TASK_STATE_INPUT_REQUIRED", question, options);
  }

  reject(reason?: Content, options?: StatusOptions): Outcome {
    this.#withheld = true;
    return outcome("TASK_STATE_REJECTED", reason, options);
  }

  fail(reason?: Content, options?: StatusOptions): Outcome {
    this.#withheld = true;
    return outcome("TASK_STATE_FAILED", reason, options);
  }

  /** For a handler that returned no outcome: a forgotten `return` must not turn a refusal into a success. */
  static assertNoOutcome(context: TurnContext<unknown>): void {
    if (!context.#withheld) return;
    throw new Error(
      "The handler asked to fail, reject or pause its task, but did not return that: write `return task.fail(...)`.",
    );
  }

  /** The handler returned, so its artifacts are whole. */
  static endArtifacts(context: TurnContext<unknown>): void {
    if (context.#artifacts) for (const writer of context.#artifacts.values()) writer.end();
  }

  static saveState(context: TurnContext<unknown>): void {
    if (!context.#state) return;
    const json = JSON.stringify(context.#state);
    const { stateBytes } = context.#turn.runtime.limits;
    if (Buffer.byteLength(json) > stateBytes) {
      throw new Error(
        `task.state is larger than ${stateBytes} bytes (limits.stateBytes). Keep large results in steps.`,
      );
    }
    context.#turn.record(STATE_RECORD, json);
  }
}

function statusContent(content: Content | undefined, options: StatusOptions | undefined): StatusContent {
  return { ...options, parts: content === undefined ? undefined : checkedParts(content) };
}

function outcome(state: TaskState, content: Content | undefined, options: StatusOptions | undefined): Outcome {
  return new Outcome(state, statusContent(content, options));
}
