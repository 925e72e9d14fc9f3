import { invalidParams } from "../protocol/errors.js";
import { limitHistory } from "../protocol/reducer.js";
import type { ListTasksRequest, ListTasksResponse } from "../protocol/types.js";
import type { Owner, TaskQuery, TaskStore } from "../store/contract.js";
import { sizeOfEvents } from "../store/database.js";
import { foldTask } from "./task-log.js";

const DEFAULT_PAGE_SIZE = 50;
const MAX_PAGE_BYTES = 8 * 1024 * 1024;

export async function listTasks(
  tasks: TaskStore,
  owner: Owner,
  request: ListTasksRequest,
  admit: (bytes: number) => void,
): Promise<ListTasksResponse> {
  const { contextId, status, pageToken, statusTimestampAfter, historyLength } = request;
  const { pageSize = DEFAULT_PAGE_SIZE, includeArtifacts = false } = request;
  const page = await tasks.list(owner, {
    contextId,
    state: status === "TASK_STATE_UNSPECIFIED" ? undefined : status,
    updatedSince: statusTimestampAfter === undefined ? undefined : Date.parse(statusTimestampAfter),
    after: pageToken === undefined ? undefined : await readCursor(tasks, owner, pageToken),
    limit: pageSize,
    maxBytes: MAX_PAGE_BYTES,
    artifacts: includeArtifacts,
  });
  admit(page.tasks.reduce((bytes, { events }) => bytes + sizeOfEvents(events), 0));
  const last = page.more ? page.tasks.at(-1)?.row : undefined;
  return {
    tasks: page.tasks.map(({ events }) => {
      const task = limitHistory(foldTask(events), historyLength);
      if (includeArtifacts) task.artifacts ??= [];
      return task;
    }),
    nextPageToken: last ? Buffer.from(`${last.updatedAt} ${last.id}`).toString("base64url") : "",
    pageSize,
    totalSize: page.total,
  };
}

/** A cursor names a task by its id. The store's key would tell the caller how many tasks others have made. */
async function readCursor(tasks: TaskStore, owner: Owner, token: string): Promise<TaskQuery["after"]> {
  const [, time, id] = /^(\d{1,15}) ([\da-f-]{36})$/.exec(Buffer.from(token, "base64url").toString()) ?? [];
  if (!id) throw invalidParams({ field: "pageToken", description: "is not a token that ListTasks returned" });
  // If that task was deleted since, the page starts with the tasks of the same millisecond, and none is skipped.
  return { updatedAt: Number(time), key: (await tasks.find(owner, id))?.key ?? Number.MAX_SAFE_INTEGER };
}
