import type { SendOptions } from "../../client/options.js";
import { notCompleted, RunResult } from "../../client/run-result.js";
import type { Grant } from "../../delegation/grant.js";
import { mayHaveExpired } from "../../delegation/token-exchange.js";
import { authorizationRequestOf } from "../../protocol/authorization.js";
import { digestOf } from "../../protocol/digest.js";
import { A2AError, hasCode } from "../../protocol/errors.js";
import { type Content, toParts } from "../../protocol/parts.js";
import { isPaused } from "../../protocol/states.js";
import type { SendMessageRequest, StreamResponse, Task } from "../../protocol/types.js";
import { Outcome } from "../outcome.js";
import type { Turn } from "../turn.js";
import type { Said } from "../turn-input.js";
import { type Call, ChildCall } from "./child-call.js";
import { CHILD_PREFIX, type Child, type Parent } from "./child-records.js";
import type { Calling, PeerAgent } from "./peer-agent.js";
import { PENDING_RECORD, type Pending } from "./pending.js";
import type { Requests } from "./requests.js";
import { openSecrets } from "./turn-secrets.js";

export interface ChildOptions
  extends Pick<
    SendOptions,
    | "skill"
    | "expect"
    | "contextId"
    | "metadata"
    | "referenceTaskIds"
    | "acceptedOutputModes"
    | "extensions"
    | "headers"
    | "startMs"
  > {
  /** Is narrowed to the peer, and presented to it. */
  grant?: Grant;
  /** Sending it twice does no harm, so it is sent again if a crash hid whether it arrived. */
  idempotent?: boolean;
  /** Gets the child's checked events. Each time the turn attaches to the child, they start with a task or a reply. */
  onEvent?(event: StreamResponse): void | Promise<void>;
}

/** For a turn that only relays. */
export interface RelayOptions extends ChildOptions {
  /** Makes what is sent from the turn's message, and from each answer to the child. */
  forward?(said: Said, isAnswer: boolean): Promise<Forwarded>;
}

export interface Forwarded {
  /** Its message's `messageId` and `taskId` are replaced, and an answer asks for no history. */
  request: SendMessageRequest;
  /** To activate. */
  extensions: readonly string[];
}

/** The child tasks of one run of a handler. */
export class Children {
  readonly #turn: Turn;
  readonly #requests: Requests;
  readonly #parent: Parent;
  readonly #calls = new Map<string, Promise<RunResult>>();
  /** Children whose ids are not stored yet. The parent does not pause before they are. */
  readonly #starting = new Set<Promise<unknown>>();
  #pausing: Promise<never> | undefined;

  constructor(turn: Turn, requests: Requests) {
    const { owner, row, input } = turn;
    this.#turn = turn;
    this.#requests = requests;
    this.#parent = {
      owner,
      id: row.id,
      contextId: row.contextId,
      skill: row.skill,
      caller: input.caller,
      secrets: input.secrets,
    };
  }

  call(name: string, peer: PeerAgent, content: Content, options: RelayOptions): Promise<RunResult> {
    if (!this.#turn.skill.calls.includes(peer))
      throw new TypeError("task.call takes only a peer that is in the skill's `calls`");
    const record = CHILD_PREFIX + digestOf([this.#parent.id, name, peer.key, toParts(content)]);
    let result = this.#calls.get(record);
    if (!result) {
      result = this.#run({ record, name, peer, content, options }).finally(() => this.#calls.delete(record));
      this.#calls.set(record, result);
    }
    return result;
  }

  async #run(call: Call): Promise<RunResult> {
    const turn = this.#turn;
    const child = new ChildCall(turn, this.#requests, call);
    try {
      const end = child.stored?.end ?? (await this.#follow(call, child));
      if (end.task && end.task.status.state !== "TASK_STATE_COMPLETED") throw notCompleted(end.task);
      return new RunResult(end.task, end.message, undefined, { guard: turn.runtime.channels.guard });
    } catch (error) {
      const needsToken = call.peer.exchange && mayHaveExpired(turn.input.caller) && hasCode(error, "UNAUTHENTICATED");
      if (needsToken) return this.#pause(() => this.#requests.needFreshToken());
      throw error;
    }
  }

  async #follow(call: Call, child: ChildCall): Promise<NonNullable<Child["end"]>> {
    const { runtime, owner, row, input } = this.#turn;
    const calling: Calling = {
      runtime,
      caller: input.caller,
      token: () => openSecrets(runtime.store.keyring, owner, input.secrets).token,
      taskId: row.id,
      contextId: row.contextId,
      audit: (record) => child.audit(record),
    };
    await call.peer.exchange?.tokenFor(calling);
    const peer = await call.peer.open(calling);
    for (let renewed = false; ; renewed = true) {
      await this.#pausing;
      const { task, message } = await child.follow(peer, this.#starting);
      if (task && isPaused(task.status.state)) {
        const request = authorizationRequestOf(task);
        if (request?.taskId === row.id) throw new A2AError("UNTRUSTED_PEER", "A child asks in its parent's name");
        child.record({ taskId: task.id, awaitsAuthorization: request !== undefined });
        if (request?.type !== "token" || renewed) return this.#pause(() => this.#relay(call, task, child.refusal));
        // It was our exchanged token that ran out, and the caller's own may still be good.
        await peer.call("AuthorizeTask", { id: task.id, requestId: request.id });
        continue;
      }
      const end = task ? { task: { ...task, history: undefined } } : { message };
      child.record({ taskId: task?.id, end });
      return end;
    }
  }

  /** The child's question becomes the parent's. A job wakes the parent if the child is answered directly. */
  async #relay({ record, peer, options }: Call, task: Task, refusal: string | undefined): Promise<Outcome> {
    const { runtime, row } = this.#turn;
    const { state, message } = task.status;
    const pending: Pending = { child: record, request: authorizationRequestOf(task) };
    if (state === "TASK_STATE_AUTH_REQUIRED") {
      const child = { peer: peer.key, taskId: task.id };
      await runtime.jobs.start({
        type: "watch",
        parent: this.#parent,
        epoch: row.epoch + 1,
        child,
        question: message?.messageId,
        expiresAt: Date.now() + runtime.limits.authorizationMs,
      });
    }
    const content = {
      parts: refusal ? [...(message?.parts ?? []), { text: refusal }] : message?.parts,
      messageMetadata: message?.metadata,
      messageExtensions: message?.extensions,
      metadata: options.forward && task.metadata,
    };
    return new Outcome(state, content, "suspend", [PENDING_RECORD, JSON.stringify(pending)]);
  }

  /** Ends the turn whatever the handler catches. The other children go on, and the next run finds them. */
  #pause(outcome: () => Promise<Outcome>): Promise<never> {
    this.#pausing ??= Promise.allSettled(this.#starting).then(async () => {
      this.#turn.finish(await outcome());
      throw this.#turn.signal.reason;
    });
    return this.#pausing;
  }
}
