import type { TaskState } from "../protocol/types.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { Owner, TaskRow } from "../store/contract.js";
import type { Runtime } from "./runtime.js";
import { type StatusContent, statusChange } from "./task-log.js";

/**
 * Puts a task in a terminal state from outside its turn. Moving the epoch on fences whichever turn holds the lease.
 * False if the task changed since `row` was read.
 */
export async function endTask(
  { agent, store, followers, observer }: Runtime,
  owner: Owner,
  row: TaskRow,
  state: TaskState,
  content?: StatusContent,
  audit?: AuditRecord,
): Promise<boolean> {
  const { event, set } = statusChange(row, state, content);
  const seq = await store.tasks.change(owner, {
    key: row.key,
    epoch: row.epoch,
    lease: "release",
    events: [event],
    set: { ...set, hidden: false },
    clearRecords: true,
    audit,
  });
  if (seq === undefined) return false;
  followers.publish(row.key, [{ ...event, seq }]);
  observer.taskSettled(agent, state);
  return true;
}
