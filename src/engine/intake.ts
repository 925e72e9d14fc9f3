import { A2AError, invalidParams, taskNotFound } from "../protocol/errors.js";
import { isPaused, isTerminal, stateName } from "../protocol/states.js";
import type { Message, Task } from "../protocol/types.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { Attachments, Creation, Owner, TaskRow } from "../store/contract.js";
import type { NewWebhook } from "../store/webhook-contract.js";
import { answerFor, PENDING_RECORD, pendingOf } from "./authority/pending.js";
import { renewedInput } from "./authority/turn-secrets.js";
import type { Leases } from "./leases.js";
import { newContextId, newTaskId } from "./new-ids.js";
import type { Runnable, Runtime } from "./runtime.js";
import type { Scheduler, Slot } from "./scheduler.js";
import { inTask, type LogEvent, statusChange, timestamp } from "./task-log.js";
import { Turn, type TurnStart } from "./turn.js";
import { INPUT_RECORD, storedInput, type TurnInput } from "./turn-input.js";

/** A message that passed every check. */
export interface Incoming {
  owner: Owner;
  skill: Runnable;
  input: TurnInput;
  /** Finds the message again, until `duplicateSince`. Absent when de-duplication is off. */
  digest?: string;
  duplicateSince: number;
  alias?: string;
  /** The caller wants a task at once, so the skill cannot answer with a plain message. */
  announce: boolean;
  authorization?: string;
  webhook?: NewWebhook;
  /** Gets the task's ids, and commits with the message. */
  audit: AuditRecord;
}

/** A message that is stored. Without `turn` it was stored before, and the audit record has not been written. */
export interface Accepted {
  owner: Owner;
  /** As it was when the message was taken. */
  row: TaskRow;
  turn?: Turn;
  /** A new task's first event. */
  first?: LogEvent;
}

/** Turns messages into committed turns. A handler runs only after its message is in the store. */
export class Intake {
  readonly #runtime: Runtime;
  readonly #scheduler: Scheduler;
  readonly #leases: Leases;

  constructor(runtime: Runtime, scheduler: Scheduler, leases: Leases) {
    this.#runtime = runtime;
    this.#scheduler = scheduler;
    this.#leases = leases;
  }

  async start(incoming: Incoming): Promise<Accepted> {
    const { owner, skill, digest, duplicateSince, alias, webhook, audit, authorization } = incoming;
    const slot = this.#scheduler.reserve(owner);
    const updatedAt = Date.now();
    const id = newTaskId(updatedAt);
    const contextId = incoming.input.message.contextId ?? newContextId();
    const hidden = skill.mayReply && !incoming.announce;
    const state = slot.immediate || hidden ? "TASK_STATE_WORKING" : "TASK_STATE_SUBMITTED";
    const attempt = slot.immediate ? 1 : 0;
    const row: TaskRow = {
      key: 0,
      id,
      contextId,
      skill: skill.id,
      state,
      updatedAt,
      seq: 1,
      epoch: 1,
      turn: 1,
      attempt,
      hidden,
    };
    const { input } = incoming;
    input.message = inTask(input.message, row);
    const task: Task = { id, contextId, status: { state, timestamp: timestamp(updatedAt) }, history: [input.message] };
    const event: LogEvent = { kind: "task", json: JSON.stringify({ task }), seq: 1 };
    const records = mayMove(skill, slot) ? new Map([[INPUT_RECORD, JSON.stringify(input)]]) : undefined;
    audit.task_id = id;
    audit.session_id = contextId;

    let created: Creation | undefined;
    try {
      created = await this.#leases.create(owner, {
        id,
        contextId,
        skill: skill.id,
        state,
        updatedAt,
        attempt,
        hidden,
        event,
        digest,
        duplicateSince,
        alias,
        records,
        webhook,
        audit,
      });
    } finally {
      if (!created || "existing" in created) slot.release();
    }
    if ("existing" in created) {
      if (created.by === "alias") throw busy(created.existing);
      return { owner, row: created.existing };
    }
    row.key = created.key;
    const start = {
      owner,
      row: { ...row },
      skill,
      input,
      records: records ?? new Map(),
      slot,
      counted: slot.immediate,
      authorization,
    };
    return { owner, row, first: event, turn: this.#begin(start) };
  }

  /** Starts the next turn of a paused task. A running task has one writer, so it refuses the message. */
  async continue(incoming: Incoming, found: TaskRow): Promise<Accepted> {
    const { owner, skill, input, digest, duplicateSince, webhook, audit, authorization } = incoming;
    const { tasks, keyring } = this.#runtime.store;
    if (input.message.contextId && input.message.contextId !== found.contextId) {
      throw invalidParams({ field: "message.contextId", description: "is not the context of message.taskId" });
    }
    input.message = inTask(input.message, found);
    audit.task_id = found.id;
    audit.session_id = found.contextId;
    for (let row: TaskRow | undefined = found; row; row = await tasks.find(owner, found.id)) {
      const earlier = digest && (await tasks.findByMessage(owner, digest, duplicateSince));
      if (earlier) return { owner, row: earlier };
      if (!isPaused(row.state)) throw busy(row);
      const stored = await tasks.records(owner, row.key);
      const waking: Waking = {
        input,
        message: input.message,
        turn: row.turn + 1,
        authorization,
        digest,
        webhook,
        audit,
      };
      const [child, earlierInput] = [pendingOf(stored)?.child, storedInput(stored)];
      if (child && earlierInput) {
        // The question was a child's. The turn runs again as it was, and passes the message down.
        const { message, metadata, extensions, acceptedOutputModes } = input;
        const said = { message, metadata, extensions, acceptedOutputModes };
        const records = new Map([answerFor(keyring, child, { said })]);
        Object.assign(waking, { input: renewedInput(keyring, owner, earlierInput, input), turn: row.turn, records });
      }
      const accepted = await this.#wake(owner, row, skill, stored, waking);
      if (accepted) return accepted;
    }
    throw taskNotFound(found.id);
  }

  /** Runs a suspended turn again, as what it waited for is here. False if the task changed since `row` was read. */
  async resume(
    owner: Owner,
    row: TaskRow,
    input: TurnInput,
    attachments: Pick<Waking, "records" | "audit">,
  ): Promise<boolean> {
    const skill = this.#runtime.skills.get(row.skill);
    const stored = await this.#runtime.store.tasks.records(owner, row.key);
    return (
      skill !== undefined &&
      (await this.#wake(owner, row, skill, stored, { ...attachments, input, turn: row.turn })) !== undefined
    );
  }

  async #wake(
    owner: Owner,
    paused: TaskRow,
    skill: Runnable,
    stored: Map<string, string>,
    waking: Waking,
  ): Promise<Accepted | undefined> {
    const { input, message, turn, authorization, digest, webhook, audit } = waking;
    const slot = this.#scheduler.reserve(owner);
    const records = new Map<string, string | null>(waking.records);
    // What the last turn left must never be taken for this one's.
    records.set(PENDING_RECORD, null).set(INPUT_RECORD, mayMove(skill, slot) ? JSON.stringify(input) : null);
    const status = statusChange(paused, "TASK_STATE_WORKING");
    const event = { ...status.event, input: message && JSON.stringify(message) };
    const set = { ...status.set, turn, attempt: slot.immediate ? 1 : 0 };
    let row: TaskRow | undefined;
    try {
      row = await this.#leases.take(owner, paused, { digest, webhook, audit, records, events: [event], set });
    } finally {
      if (!row) slot.release();
    }
    if (!row) return undefined;
    this.#runtime.followers.publish(row.key, [{ ...event, seq: row.seq }]);
    for (const [name, value] of records) {
      if (value === null) stored.delete(name);
      else stored.set(name, value);
    }
    return {
      owner,
      row,
      turn: this.#begin({
        owner,
        row: { ...row },
        skill,
        input,
        records: stored,
        slot,
        counted: slot.immediate,
        authorization,
      }),
    };
  }

  #begin(start: TurnStart): Turn {
    const turn = new Turn(this.#runtime, start);
    this.#scheduler.enter(start.slot, turn);
    return turn;
  }
}

interface Waking extends Pick<Attachments, "digest" | "webhook" | "audit"> {
  input: TurnInput;
  turn: number;
  /** For the history. */
  message?: Message;
  records?: ReadonlyMap<string, string>;
  authorization?: string;
}

/** Whether another process might have to run the turn. Only then is its input stored a second time. */
function mayMove(skill: Runnable, slot: Slot): boolean {
  return skill.resumable || !slot.immediate;
}

function busy({ id, state }: TaskRow): A2AError {
  const advice = isTerminal(state)
    ? "Start a new task with its contextId instead."
    : "Send the message again when the task asks for input.";
  const message = `The task is ${stateName(state)}, so the message was not accepted. ${advice}`;
  return new A2AError("UNSUPPORTED_OPERATION", message, { metadata: { taskId: id, state } });
}
