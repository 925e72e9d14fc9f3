// How the contract's values appear in the tables.

import { hash } from "node:crypto";
import { TASK_STATES, type TaskState } from "../protocol/types.js";
import type { NewEvent, Owner, StoredEvent, TaskRow } from "./contract.js";
import { fromStored, toStored } from "./stored-text.js";

/** A state is stored as its protobuf number. */
export const STATE_CODES = Object.fromEntries(TASK_STATES.map((state, code) => [state, code])) as Record<
  TaskState,
  number
>;
export const TERMINAL_CODES = "(3, 4, 5, 7)";

export const KIND_CODES: Record<NewEvent["kind"], number> = { task: 0, status: 1, artifact: 2, text: 3 };
const KINDS = Object.keys(KIND_CODES) as NewEvent["kind"][];

/** An event's key is its task's key shifted left by 28 bits, plus its `seq`. One task's events lie together. */
export function eventKey(task: string, seq: string | number): string {
  return `((${task} << 28) | ${seq})`;
}
export const MAX_SEQ = 2 ** 28 - 1;
export const EVENTS_OF_TASK = `e.key BETWEEN ${eventKey("t.key", 1)} AND ${eventKey("t.key", "t.seq")}`;

export const TASK_COLUMNS =
  "t.key, t.id, t.context_id, t.skill, t.state, t.updated_at, t.seq, t.epoch, t.turn, t.attempt, t.hidden";

export interface TaskColumns extends Pick<TaskRow, "key" | "id" | "skill" | "seq" | "epoch" | "turn" | "attempt"> {
  context_id: string;
  state: number;
  updated_at: number;
  hidden: number;
}

export function toTaskRow(columns: TaskColumns): TaskRow {
  return {
    key: columns.key,
    id: fromStored(columns.id),
    contextId: fromStored(columns.context_id),
    skill: fromStored(columns.skill),
    state: TASK_STATES[columns.state] as TaskState,
    updatedAt: columns.updated_at,
    seq: columns.seq,
    epoch: columns.epoch,
    turn: columns.turn,
    attempt: columns.attempt,
    hidden: columns.hidden === 1,
  };
}

export const EVENT_COLUMNS = `e.key & ${MAX_SEQ} AS seq, e.kind, e.json, e.input`;

export interface EventColumns {
  seq: number;
  kind: number;
  json: string;
  input: string | null;
}

export function toEvent({ seq, kind, json, input }: EventColumns): StoredEvent {
  const event: StoredEvent = { seq, kind: KINDS[kind] as NewEvent["kind"], json };
  if (input !== null) event.input = input;
  return event;
}

export interface OwnerColumns {
  agent: string;
  owner_id: string;
}

export function toOwner(columns: OwnerColumns): Owner {
  return { agent: fromStored(columns.agent), id: fromStored(columns.owner_id) };
}

/** 132 bits of SHA-256. Names of any length become index keys of one length. */
export function nameTag(...names: string[]): string {
  return hash("sha256", JSON.stringify(names), "base64url").slice(0, 22);
}

export interface StoredOwner {
  /** What every query matches on. */
  tag: string;
  agent: string;
  id: string;
}

const owners = new WeakMap<Owner, StoredOwner>();

export function storedOwner(owner: Owner): StoredOwner {
  return owners.getOrInsertComputed(owner, newStoredOwner);
}

function newStoredOwner({ agent, id }: Owner): StoredOwner {
  return { tag: nameTag(agent, id), agent: toStored(agent), id: toStored(id) };
}
