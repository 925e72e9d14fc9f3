import { textOf } from "../protocol/parts.js";
import { TaskReducer } from "../protocol/reducer.js";
import { isSettled } from "../protocol/states.js";
import type { Part } from "../protocol/types.js";
import type { Owner, StoredEvent, TaskRow, TaskStore } from "../store/contract.js";

/** In the shape that chat models take. */
export interface ConversationEntry {
  role: "user" | "assistant";
  /** The text parts. Files and data are only in `parts`. */
  content: string;
  parts: Part[];
}

export interface ConversationOptions {
  /** The newest entries are kept. Default 100. */
  maxEntries?: number;
  /** Of text in all. Default 200,000. The oldest entry that is kept may lose its beginning. */
  maxCharacters?: number;
}

const MAX_READ_BYTES = 32 * 1024 * 1024;

interface DatedEntry extends ConversationEntry {
  time: number;
}

/** The owner's earlier turns in a task's context, oldest first. The turn under way is left out. */
export async function readConversation(
  tasks: TaskStore,
  owner: Owner,
  current: TaskRow,
  { maxEntries = 100, maxCharacters = 200_000 }: ConversationOptions,
): Promise<ConversationEntry[]> {
  const query = { contextId: current.contextId, limit: maxEntries + 1, maxBytes: MAX_READ_BYTES };
  const page = await tasks.list(owner, { ...query, artifacts: true, hidden: true });
  const entries = page.tasks
    .sort((a, b) => a.row.key - b.row.key)
    .flatMap(({ row, events }) => entriesOf(row.key === current.key ? beforeLastTurn(events) : events))
    .sort((a, b) => a.time - b.time);

  const kept: ConversationEntry[] = [];
  let room = maxCharacters;
  for (const { role, content, parts } of entries.reverse()) {
    if (kept.length >= maxEntries || room <= 0) break;
    kept.push({ role, content: content.slice(-room), parts });
    room -= content.length;
  }
  return kept.reverse();
}

function beforeLastTurn(events: StoredEvent[]): StoredEvent[] {
  return events.slice(
    0,
    Math.max(
      0,
      events.findLastIndex(({ input }) => input),
    ),
  );
}

/**
 * Each turn gives the caller's message, then the artifacts that it began, then the agent's last word. A role follows
 * from the place in the log, never from what a message claims.
 */
function entriesOf([first, ...events]: StoredEvent[]): DatedEntry[] {
  if (!first) return [];
  const reducer = new TaskReducer(JSON.parse(first.json).task);
  const { task } = reducer;
  const entries: (() => DatedEntry)[] = [];
  let time = Date.parse(task.status.timestamp as string);
  const add = (role: DatedEntry["role"], separator: string, partsOf: () => Part[]): void => {
    const at = time;
    entries.push(() => ({ time: at, role, content: textOf(partsOf(), separator), parts: partsOf() }));
  };
  add("user", "\n", () => task.history?.[0]?.parts ?? []);
  for (const { kind, json, input } of events) {
    const artifacts = task.artifacts?.length ?? 0;
    reducer.apply(JSON.parse(json), kind === "text");
    const { state, message, timestamp } = task.status;
    if (input) {
      const { parts } = JSON.parse(input);
      time = Date.parse(timestamp as string);
      add("user", "\n", () => parts);
    } else if (kind === "status" && message && isSettled(state)) {
      add("assistant", "\n", () => message.parts);
    } else if (task.artifacts?.[artifacts]) {
      // Later events still extend or replace it, so it is read at the end.
      add("assistant", "", () => task.artifacts?.[artifacts]?.parts ?? []);
    }
  }
  return entries.map((entry) => entry());
}
