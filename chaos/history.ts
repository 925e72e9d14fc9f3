import type { StreamResponse, Task } from "a2a-legate";

/** The text of a message: what its turn is to do. */
export interface Script {
  chunks: number;
  gapMs: number;
  asks: boolean;
}

export interface NumberedEvent {
  seq: number;
  event: StreamResponse;
}

/** What was seen from outside the store during a run. */
export interface History {
  /** Each answer that named a task for a message, however often that was sent. */
  accepted: { messageId: string; taskId: string }[];
  /** Each Task in an answer. */
  tasks: Task[];
  /** What each connection carried. `after` is the Last-Event-ID that it asked to continue from. */
  streams: { taskId: string; after?: number; events: NumberedEvent[] }[];
  /** `taskId turn`, each time that a handler began. */
  starts: string[];
  /** Answers that no fault excuses. */
  surprises: string[];
}

/** What the store holds after a run. */
export interface Stored {
  tasks: Map<string, { resumable: boolean; state: string; events: (NumberedEvent & { messageId?: string })[] }>;
  /** For each writer, the numbers of its audit records in order, and the number that its head gives. */
  audit: { seqs: number[]; head: number }[];
  /** What ListTasks gives as the total, summed over owners. */
  total: number;
}

export const TERMINAL = /^TASK_STATE_(COMPLETED|FAILED|CANCELED|REJECTED)$/;
export const SETTLED = /^TASK_STATE_(COMPLETED|FAILED|CANCELED|REJECTED|INPUT_REQUIRED)$/;

export function statusOf(event: StreamResponse): Task["status"] | undefined {
  if ("task" in event) return event.task.status;
  return "statusUpdate" in event ? event.statusUpdate.status : undefined;
}

export function taskIdOf(event: StreamResponse): string {
  if ("task" in event) return event.task.id;
  if ("statusUpdate" in event) return event.statusUpdate.taskId;
  return "artifactUpdate" in event ? event.artifactUpdate.taskId : "";
}
