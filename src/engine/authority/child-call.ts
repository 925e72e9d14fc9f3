import { randomUUID } from "node:crypto";
import type { SendOptions } from "../../client/options.js";
import type { Peer } from "../../client/peer.js";
import { isTransient } from "../../client/retry.js";
import type { RunResult } from "../../client/run-result.js";
import type { Grant } from "../../delegation/grant.js";
import { narrowGrant } from "../../delegation/issue-grant.js";
import { GRANT_HEADER } from "../../protocol/authorization.js";
import { A2AError, hasCode, isWireCode } from "../../protocol/errors.js";
import type { Content } from "../../protocol/parts.js";
import { isTerminal } from "../../protocol/states.js";
import type { AuditRecord } from "../../store/audit-contract.js";
import type { Turn } from "../turn.js";
import { type Attached, attach } from "./attach.js";
import { cancelChild } from "./background.js";
import { CHILD_PREFIX, type Child, SUBJECT_RECORD } from "./child-records.js";
import type { Forwarded, RelayOptions } from "./children.js";
import type { PeerAgent } from "./peer-agent.js";
import { answerRecord, type ChildAnswer } from "./pending.js";
import type { Requests } from "./requests.js";

const REFUSALS = [
  "PERMISSION_DENIED",
  "INVALID_PARAMS",
  "UNSUPPORTED_OPERATION",
  "CONTENT_TYPE_NOT_SUPPORTED",
] as const;

/** A quick agent's whole answer arrives within this time. A relay then commits it once, and not event by event. */
const GATHER_MS = 2;

export interface Call {
  record: string;
  name: string;
  peer: PeerAgent;
  content: Content;
  options: RelayOptions;
}

/** One child task: it is started once, found again by later runs, and given the caller's answers. */
export class ChildCall {
  /** For the caller, if the child did not take its answer. */
  refusal: string | undefined;
  readonly #turn: Turn;
  readonly #requests: Requests;
  readonly #call: Call;
  /** The audit records of a send that is under way. They share a commit with its first events. */
  #held: AuditRecord[] | undefined;

  constructor(turn: Turn, requests: Requests, call: Call) {
    this.#turn = turn;
    this.#requests = requests;
    this.#call = call;
    // A relay spends no commit before it sends: that the turn was started before says that it may have sent.
    if (call.options.forward && turn.row.attempt > 1 && !this.stored) this.record({});
  }

  get stored(): Child | undefined {
    const json = this.#turn.records.get(this.#call.record);
    return json === undefined ? undefined : JSON.parse(json);
  }

  record(known: Omit<Child, "peer">): void {
    this.#turn.record(this.#call.record, JSON.stringify({ peer: this.#call.peer.key, ...known } satisfies Child));
  }

  audit(record: AuditRecord): void {
    if (this.#held && record.outcome === "ok") this.#held.push(record);
    else this.#turn.runtime.observer.outbound(record);
  }

  /**
   * Follows the child until it ends or pauses, and is in `starting` until its id is recorded. A send that is under way
   * is never cut, or its child would be lost.
   */
  async follow(peer: Peer, starting: Set<Promise<unknown>>): Promise<RunResult> {
    const turn = this.#turn;
    const controller = new AbortController();
    const stop = (): void => controller.abort(turn.signal.reason);
    const start = this.#start(peer, controller.signal);
    starting.add(start);
    const { run, events, next } = await start.finally(() => starting.delete(start));
    turn.signal.addEventListener("abort", stop);
    try {
      turn.signal.throwIfAborted();
      for (let read = await next(); !read.done; read = await next()) await this.#call.options.onEvent?.(read.value);
      return await run.settled();
    } catch (error) {
      // A read may be under way, and the events cannot be closed before it ends.
      controller.abort(error);
      if (turn.over && run.taskId) void this.#cancelIfOrphaned(peer, run.taskId);
      throw error;
    } finally {
      turn.signal.removeEventListener("abort", stop);
      await events.return();
    }
  }

  async #start(peer: Peer, signal: AbortSignal): Promise<Attached> {
    const turn = this.#turn;
    const { name, record } = this.#call;
    const { grant: _grant, idempotent, onEvent: _onEvent, forward: _forward, ...sending } = this.#call.options;
    const { caller, secrets, trace } = turn.input;
    const options = { ...sending, signal, trace, timeoutMs: turn.skill.turnMs ?? turn.runtime.limits.turnMs };
    const child = this.stored;
    if (child && !child.taskId && !peer.deduplicates && !idempotent) {
      turn.fail(
        `The call "${name}" was interrupted, and may or may not have reached its agent. It was not sent again.`,
      );
    }
    try {
      const attached = await (child?.taskId ? this.#reattach(peer, child.taskId, options) : this.#send(peer, options));
      const { taskId } = attached.run;
      turn.record(SUBJECT_RECORD, JSON.stringify({ caller, secrets }));
      if (!child?.taskId && taskId) this.record({ taskId });
      return attached;
    } catch (error) {
      // A refusal proves that no child exists, so the handler may call again.
      if (!child && error instanceof A2AError && isWireCode(error.code) && error.code !== "TIMEOUT")
        turn.record(record, null);
      throw error;
    }
  }

  async #send(peer: Peer, options: SendOptions): Promise<Attached> {
    const { record, content } = this.#call;
    const { grant, forward } = this.#call.options;
    const headers = grant ? { ...options.headers, [GRANT_HEADER]: await this.#narrow(grant) } : options.headers;
    const sending = { ...options, headers, messageId: record.slice(CHILD_PREFIX.length) };
    if (forward) return this.#forward(peer, await forward(this.#turn.input, false), sending);
    this.record({});
    await this.#turn.commit();
    return attach(peer.send(content, sending));
  }

  async #forward(peer: Peer, { request, extensions }: Forwarded, options: SendOptions): Promise<Attached> {
    const turn = this.#turn;
    if (turn.over) throw turn.signal.reason;
    const { messageId = randomUUID(), taskId, historyLength } = options;
    const whole = { ...request, message: { ...request.message, messageId, taskId } };
    if (historyLength !== undefined) whole.configuration = { ...request.configuration, historyLength };
    if (!taskId || peer.card.capabilities.streaming) {
      const held: AuditRecord[] = [];
      this.#held = held;
      return attach(peer.forward(whole, { ...options, extensions }), GATHER_MS).finally(() => {
        this.#held = undefined;
        for (const record of held) this.audit(record);
      });
    }
    // A poll cannot tell a new question from the one that was just answered, so an answer waits for the turn's end.
    const run = peer.forward(whole, { ...options, extensions, signal: turn.signal, startMs: undefined });
    await run.settled();
    return attach(run);
  }

  /** Passes the caller's answer down, if this is the child that asked. */
  async #reattach(peer: Peer, taskId: string, options: SendOptions): Promise<Attached> {
    const turn = this.#turn;
    const { record } = this.#call;
    const { forward } = this.#call.options;
    const sealed = turn.records.get(answerRecord(record));
    if (!sealed) return attach(peer.subscribe(taskId, options));
    const { authorization, said }: ChildAnswer = JSON.parse(turn.runtime.store.keyring.open(sealed, record));
    // It is passed down at most once. If a crash loses it, the child's question goes up again.
    await turn.save(answerRecord(record), null);
    try {
      if (authorization) await peer.call("AuthorizeTask", { id: taskId, ...authorization });
      // The answer's own stream is followed, since a subscription could still find the question that it answers.
      // The parent keeps its own history, and the child's would come back longer with each answer.
      const sending = { ...options, taskId, contextId: undefined, referenceTaskIds: undefined, historyLength: 0 };
      if (said && forward) return await this.#forward(peer, await forward(said, true), sending);
      if (said && this.stored?.awaitsAuthorization && said.message.parts.some((part) => !("text" in part))) {
        // Data or a file would replace what the handler checked and sent, and go out under this agent's authority.
        throw new A2AError("UNSUPPORTED_OPERATION", "Only text is passed on now. For other input, start a new task.");
      }
      if (said) return await attach(peer.send(said.message.parts, { ...sending, metadata: said.message.metadata }));
    } catch (err) {
      if (!isTransient(err) && !REFUSALS.some((code) => hasCode(err, code))) throw err;
      // A relay shows none of its upstream's errors, and an error of the way there names the child's address.
      const { code, message } = err as A2AError;
      this.refusal = `The answer was not taken. ${forward || isTransient(err) ? `The reason: ${code}.` : message}`;
      turn.runtime.log.warn(
        { err, taskId: turn.row.id },
        "A child task may not have taken the answer that was passed down",
      );
    }
    return attach(peer.subscribe(taskId, options));
  }

  async #narrow(grant: Grant): Promise<string> {
    const { url, keys } = this.#turn.runtime.authority;
    const { actor } = this.#call.peer;
    if (!actor) throw new TypeError("To pass a grant on, give the peer an `actor`: this agent's name there");
    const signer = { issuer: url, ...(await keys.get()).es256 };
    const terms = { presenter: actor, action: grant.action, object: grant.object };
    return narrowGrant(signer, this.#requests.tokenOf(grant), terms);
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
}
