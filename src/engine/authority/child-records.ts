import type { Peer } from "../../client/peer.js";
import type { Caller } from "../../identity/contract.js";
import type { Message, Task } from "../../protocol/types.js";
import type { Owner, TaskRow } from "../../store/contract.js";
import type { Runtime } from "../runtime.js";
import { openSecrets, renewedInput } from "./turn-secrets.js";

export const CHILD_PREFIX = "child:";
/** For whom the children were started, so that any replica can cancel them. */
export const SUBJECT_RECORD = "subject";

/** Written before the child's message is sent. */
export interface Child {
  peer: string;
  /** Absent until the peer has answered. */
  taskId?: string;
  /** When it last paused, it was for a request that no message answers. */
  awaitsAuthorization?: boolean;
  /** Once the child has ended. */
  end?: { task?: Task; message?: Message };
}

export interface StoredSubject {
  caller: Caller;
  secrets?: string;
}

/** All that is needed to reach a task's children without its turn. */
export interface Parent extends StoredSubject {
  owner: Owner;
  id: string;
  contextId: string;
  skill: string;
}

function openChildren(records: ReadonlyMap<string, string>): Child[] {
  const children = [...records].flatMap(([name, json]): Child[] =>
    name.startsWith(CHILD_PREFIX) ? [JSON.parse(json)] : [],
  );
  return children.filter(({ taskId, end }) => taskId && !end);
}

/** Undefined if the skill no longer has that peer. */
export function reachPeer(runtime: Runtime, parent: Parent, key: string): Promise<Peer> | undefined {
  const { owner, caller, secrets, id: taskId, contextId } = parent;
  const token = (): string | undefined => openSecrets(runtime.store.keyring, owner, secrets).token;
  const peer = runtime.skills.get(parent.skill)?.calls.find((one) => one.key === key);
  return peer?.open({ runtime, caller, token, taskId, contextId });
}

/**
 * Call it just before a task ends, in whatever state: its children must not outlive it. `ender` is the caller who ends
 * it, whose token is valid when the stored one may not be.
 */
export function cancelOpenChildren(
  runtime: Runtime,
  owner: Owner,
  row: TaskRow,
  records: ReadonlyMap<string, string>,
  ender?: StoredSubject,
): Promise<void> | undefined {
  const subject = records.get(SUBJECT_RECORD);
  const children = subject ? openChildren(records) : [];
  if (!subject || children.length === 0) return undefined;
  const stored: StoredSubject = JSON.parse(subject);
  const { caller, secrets } = ender ? renewedInput(runtime.store.keyring, owner, stored, ender) : stored;
  const parent: Parent = { caller, secrets, owner, id: row.id, contextId: row.contextId, skill: row.skill };
  return runtime.jobs.start({ type: "cancel", parent, epoch: row.epoch, children, since: Date.now() });
}
