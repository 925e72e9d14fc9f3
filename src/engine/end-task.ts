import type { TaskState } from "../protocol/types.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { Owner, TaskRow } from "../store/contract.js";
import { cancelOpenChildren, type StoredSubject } from "./authority/child-records.js";
import type { Runtime } from "./runtime.js";
import { type StatusContent, statusChange } from "./task-log.js";

/**
 * Puts a task in a terminal state from outside its turn. Moving the epoch on fences whichever turn holds the lease.
 * False if the task changed since `row` was read.
 */
export async function endTask(
  runtime: Runtime,
  owner: Owner,
  row: TaskRow,
  state: TaskState,
  content?: StatusContent,
  audit?: AuditRecord,
  ender?: StoredSubject,
): Promise<boolean> {
  const { agent, store, followers, observer, skills } = runtime;
  if (skills.get(row.skill)?.calls.length)
    await cancelOpenChildren(runtime, owner, row, await store.tasks.records(owner, row.key), ender);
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
