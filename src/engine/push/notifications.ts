// What a receiver is sent for a stretch of a task's log.

import type { Dialect } from "../../protocol/dialects/dialect.js";
import { dialectFor } from "../../protocol/dialects/index.js";
import type { StoredEvent, TaskStore } from "../../store/contract.js";
import type { Webhook } from "../../store/webhook-contract.js";
import { foldTask } from "../task-log.js";
import type { Registration } from "./registration.js";

export interface Notification {
  /** The number of the event that it tells of. */
  seq: number;
  mediaType: string;
  body: string;
}

/**
 * A 1.0 receiver gets each event as it was stored. Receivers of the older dialects expect the whole task, so they get
 * it as of each status event: sending it again for every artifact chunk would cost the square of its size.
 */
export async function* notificationsFor(
  page: readonly StoredEvent[],
  { owner, taskId }: Webhook,
  { version, alias }: Registration,
  tasks: TaskStore,
): AsyncGenerator<Notification> {
  const dialect = dialectFor("JSONRPC", version) as Dialect;
  let log: StoredEvent[] | undefined;
  for (const { seq, kind, json } of page) {
    if (version === "1.0") {
      yield { seq, mediaType: "application/a2a+json", body: json };
    } else if (kind === "task" || kind === "status") {
      log ??= (await tasks.read(owner, taskId))?.events;
      if (!log) return;
      const task = dialect.encodeResult("GetTask", foldTask(log.slice(0, seq)), alias);
      yield { seq, mediaType: "application/json", body: JSON.stringify(task) };
    }
  }
}
