import { randomUUID } from "node:crypto";
import type { SendOptions } from "../../client/options.js";
import type { Peer } from "../../client/peer.js";
import type { Run } from "../../client/run.js";
import { notCompleted, RunResult } from "../../client/run-result.js";
import type { Grant } from "../../delegation/grant.js";
import { narrowGrant } from "../../delegation/issue-grant.js";
import { hasExpired } from "../../delegation/token-exchange.js";
import { authorizationRequestOf, GRANT_HEADER } from "../../protocol/authorization.js";
import { digestOf } from "../../protocol/digest.js";
import { A2AError, hasCode, isWireCode } from "../../protocol/errors.js";
import { type Content, toParts } from "../../protocol/parts.js";
import { isPaused, isTerminal } from "../../protocol/states.js";
import type { SendMessageRequest, StreamResponse, Task } from "../../protocol/types.js";
import { Outcome } from "../outcome.js";
import type { Turn } from "../turn.js";
import type { Said } from "../turn-input.js";
import { cancelChild } from "./background.js";
import { CHILD_PREFIX, type Child, type Parent, reachPeer, SUBJECT_RECORD } from "./child-records.js";
import type { PeerAgent } from "./peer-agent.js";
import { answerRecord, type ChildAnswer, PENDING_RECORD, type Pending } from "./pending.js";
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
  /** For a turn that only relays: makes what is sent from the turn's message, and from each answer to the child. */
  forward?(said: Said, isAnswer: boolean): Promise<Forwarded>;
}

export interface Forwarded {
  /** Its message's `messageId` and `taskId` are replaced. */
  request: SendMessageRequest;
  /** To activate. */
  extensions: readonly string[];
}

/** A run whose agent has answered. */
interface Attached {
  run: Run;
  events: AsyncGenerator<StreamResponse, void>;
  first: IteratorResult<StreamResponse, void>;
}

interface Call {
  record: string;
  name: string;
  peer: PeerAgent;
  content: Content;
  options: ChildOptions;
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

  call(name: string, peer: PeerAgent, content: Content, options: ChildOptions): Promise<RunResult> {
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
    // A relay spends no commit before it sends: that the turn was started before says that it may have sent.
    if (call.options.forward && turn.row.attempt > 1 && !turn.records.has(call.record))
      turn.record(call.record, JSON.stringify({ peer: call.peer.key } satisfies Child));
    try {
      const end = this.#stored(call)?.end ?? (await this.#follow(call));
      if (end.task && end.task.status.state !== "TASK_STATE_COMPLETED") throw notCompleted(end.task);
      return new RunResult(end.task, end.message, undefined, { guard: turn.runtime.channels.guard });
    } catch (error) {
      const needsToken = call.peer.exchange && hasExpired(turn.input.caller) && hasCode(error, "UNAUTHENTICATED");
      if (needsToken) return this.#pause(() => this.#requests.needFreshToken());
      throw error;
    }
  }

  async #follow(call: Call): Promise<NonNullable<Child["end"]>> {
    const turn = this.#turn;
    await call.peer.exchange?.tokenFor({
      caller: turn.input.caller,
      token: () => openSecrets(turn.runtime.store.keyring, turn.owner, turn.input.secrets).token,
    });
    const peer = (await reachPeer(turn.runtime, this.#parent, call.peer.key)) as Peer;
    for (let renewed = false; ; renewed = true) {
      await this.#pausing;
      const { task, message } = await this.#attach(call, peer);
      if (task && isPaused(task.status.state)) {
        const request = authorizationRequestOf(task);
        if (request?.type !== "token" || renewed) return this.#pause(() => this.#relay(call, task));
        // It was our exchanged token that ran out, and the caller's own may still be good.
        await peer.call("AuthorizeTask", { id: task.id, requestId: request.id });
        continue;
      }
      const end = task ? { task: { ...task, history: undefined } } : { message };
      turn.record(call.record, JSON.stringify({ peer: call.peer.key, taskId: task?.id, end } satisfies Child));
      return end;
    }
  }

  /** Follows the child until it ends or pauses. A send that is under way is never cut, or its child would be lost. */
  async #attach(call: Call, peer: Peer): Promise<RunResult> {
    const turn = this.#turn;
    const controller = new AbortController();
    const stop = (): void => controller.abort(turn.signal.reason);
    const starting = this.#start(call, peer, controller.signal);
    this.#starting.add(starting);
    const { run, events, first } = await starting.finally(() => this.#starting.delete(starting));
    turn.signal.addEventListener("abort", stop);
    try {
      turn.signal.throwIfAborted();
      for (let next = first; !next.done; next = await events.next()) await call.options.onEvent?.(next.value);
      return await run.settled();
    } catch (error) {
      if (turn.over && run.taskId) void this.#cancelIfOrphaned(peer, run.taskId);
      throw error;
    } finally {
      turn.signal.removeEventListener("abort", stop);
      await events.return();
    }
  }

  async #start(call: Call, peer: Peer, signal: AbortSignal): Promise<Attached> {
    const turn = this.#turn;
    const { grant: _grant, idempotent, onEvent: _onEvent, forward: _forward, ...sending } = call.options;
    const options = {
      ...sending,
      signal,
      trace: turn.input.trace,
      timeoutMs: turn.skill.turnMs ?? turn.runtime.limits.turnMs,
    };
    const child = this.#stored(call);
    if (child && !child.taskId && !peer.deduplicates && !idempotent) {
      turn.fail(
        `The call "${call.name}" was interrupted, and may or may not have reached its agent. It was not sent again.`,
      );
    }
    try {
      const attached = await (child?.taskId
        ? this.#reattach(call, peer, child.taskId, options)
        : this.#send(call, peer, options));
      const { taskId } = attached.run;
      const { caller, secrets } = turn.input;
      turn.record(SUBJECT_RECORD, JSON.stringify({ caller, secrets }));
      if (!child?.taskId && taskId)
        turn.record(call.record, JSON.stringify({ peer: call.peer.key, taskId } satisfies Child));
      return attached;
    } catch (error) {
      // A refusal proves that no child exists, so the handler may call again.
      if (!child && error instanceof A2AError && isWireCode(error.code) && error.code !== "TIMEOUT")
        turn.record(call.record, null);
      throw error;
    }
  }

  async #send(call: Call, peer: Peer, options: SendOptions): Promise<Attached> {
    const { record, peer: agent, content } = call;
    const { grant, forward } = call.options;
    const headers = grant ? { ...options.headers, [GRANT_HEADER]: await this.#narrow(grant, agent) } : options.headers;
    const sending = { ...options, headers, messageId: record.slice(CHILD_PREFIX.length) };
    if (forward) return this.#forward(peer, await forward(this.#turn.input, false), sending);
    await this.#turn.save(record, JSON.stringify({ peer: agent.key } satisfies Child));
    return attach(peer.send(content, sending));
  }

  #forward(peer: Peer, { request, extensions }: Forwarded, options: SendOptions): Promise<Attached> {
    if (this.#turn.over) throw this.#turn.signal.reason;
    const { messageId = randomUUID(), taskId } = options;
    const message = { ...request.message, messageId, taskId };
    return attach(peer.forward({ ...request, message }, { ...options, extensions }));
  }

  /** Passes the caller's answer down, if this is the child that asked. */
  async #reattach(call: Call, peer: Peer, taskId: string, options: SendOptions): Promise<Attached> {
    const turn = this.#turn;
    const { record } = call;
    const { forward } = call.options;
    const sealed = turn.records.get(answerRecord(record));
    if (!sealed) return attach(peer.subscribe(taskId, options));
    const { authorization, said }: ChildAnswer = JSON.parse(turn.runtime.store.keyring.open(sealed, record));
    // It is passed down at most once. If a crash loses it, the child's question goes up again.
    await turn.save(answerRecord(record), null);
    try {
      if (authorization) await peer.call("AuthorizeTask", { id: taskId, ...authorization });
      // The answer's own stream is followed, since a subscription could still find the question that it answers.
      const sending = { ...options, taskId, contextId: undefined, referenceTaskIds: undefined };
      if (said && forward) return await this.#forward(peer, await forward(said, true), sending);
      if (said) return await attach(peer.send(said.message.parts, { ...sending, metadata: said.message.metadata }));
    } catch (error) {
      const isRefusal = (
        ["PERMISSION_DENIED", "INVALID_PARAMS", "UNSUPPORTED_OPERATION", "CONTENT_TYPE_NOT_SUPPORTED"] as const
      ).some((code) => hasCode(error, code));
      if (!isRefusal) throw error;
      turn.runtime.log.info(
        { err: error, taskId: turn.row.id },
        "A child task refused the answer that was passed down",
      );
    }
    return attach(peer.subscribe(taskId, options));
  }

  async #narrow(grant: Grant, peer: PeerAgent): Promise<string> {
    const { url, keys } = this.#turn.runtime.authority;
    if (!peer.actor) throw new TypeError("To pass a grant on, give the peer an `actor`: this agent's name there");
    const signer = { issuer: url, ...(await keys.get()).es256 };
    return narrowGrant(signer, this.#requests.tokenOf(grant), {
      presenter: peer.actor,
      action: grant.action,
      object: grant.object,
    });
  }

  /** The child's question becomes the parent's. A job wakes the parent if the child is answered directly. */
  async #relay({ record, peer, options }: Call, task: Task): Promise<Outcome> {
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
      });
    }
    const content = {
      parts: message?.parts,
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

  /** The parent may have ended before this child's id was stored, and then no job knows of the child. */
  async #cancelIfOrphaned(peer: Peer, taskId: string): Promise<void> {
    const { runtime, owner, row } = this.#turn;
    try {
      await this.#turn.stoppedWriting();
      const state = (await runtime.store.tasks.find(owner, row.id))?.state;
      if (!state || isTerminal(state)) await cancelChild(peer, taskId);
    } catch (error) {
      runtime.log.warn({ err: error, taskId: row.id }, "A child task could not be canceled");
    }
  }

  #stored({ record }: Call): Child | undefined {
    const json = this.#turn.records.get(record);
    return json === undefined ? undefined : JSON.parse(json);
  }
}

async function attach(run: Run): Promise<Attached> {
  const events = run.events();
  return { run, events, first: await events.next() };
}
