// What each operation does. Every one gets the owner with its request, and passes it to every store call.

import { auditedUrl } from "../audit/request-fields.js";
import { answerNow, answerWhenSettled, readTask, streamMessage, streamTask } from "../engine/answers.js";
import type { EventStream } from "../engine/event-stream.js";
import { listTasks } from "../engine/list-tasks.js";
import { foldTask } from "../engine/task-log.js";
import type { OperationName, RequestOf, ResultOf, StreamingOperation } from "../protocol/operations.js";
import { limitHistory } from "../protocol/reducer.js";
import type { Task } from "../protocol/types.js";
import type { StoredTask } from "../store/contract.js";
import { acceptMessage } from "./accept-message.js";
import { type Admitted, pushOf, taskIdOf } from "./admitted.js";
import { authorizeTask, subjectOf } from "./delegated.js";
import { publishCard } from "./publish-card.js";

export type Handler<Name extends OperationName> = (
  admitted: Admitted,
  request: RequestOf<Name>,
) => Promise<Name extends StreamingOperation ? EventStream : ResultOf<Name>>;

export const HANDLERS: { readonly [Name in OperationName]: Handler<Name> } = {
  async SendMessage(admitted, request) {
    const accepted = await acceptMessage(admitted, request);
    const { runtime } = admitted.agent.engine;
    const { returnImmediately, historyLength } = request.configuration ?? {};
    return returnImmediately
      ? await answerNow(runtime, accepted, historyLength)
      : await answerWhenSettled(runtime, accepted, admitted.hop.exchange, historyLength);
  },

  async SendStreamingMessage(admitted, request) {
    const accepted = await acceptMessage(admitted, request);
    return streamMessage(admitted.agent.engine.runtime, accepted, request.configuration?.historyLength);
  },

  async GetTask(admitted, { id, historyLength }) {
    const { events } = await readHeld(admitted, await taskIdOf(admitted, id));
    return limitHistory(foldTask(events), historyLength);
  },

  ListTasks(admitted, request) {
    const { agent, owner, hop } = admitted;
    hop.audit.session_id = request.contextId;
    return listTasks(agent.hosting.store.tasks, owner, request, (tasks) => holdRead(admitted, tasks));
  },

  async CancelTask(admitted, request) {
    const { agent, owner, hop } = admitted;
    const id = await taskIdOf(admitted, request.id);
    hop.committed = await agent.engine.cancel(owner, id, hop.audit, (skill) => subjectOf(admitted, skill));
    return currentTask(admitted, id);
  },

  async SubscribeToTask(admitted, { id }) {
    const { agent, owner, hop } = admitted;
    const stored = await readHeld(admitted, await taskIdOf(admitted, id));
    return streamTask(agent.engine.runtime, owner, stored, hop.exchange.header("last-event-id"));
  },

  async CreateTaskPushNotificationConfig(admitted, request) {
    const target = auditedUrl(request);
    if (target) admitted.hop.audit.outbound_urls = [target];
    return pushOf(admitted).create(admitted, await withTaskId(admitted, request));
  },

  async GetTaskPushNotificationConfig(admitted, request) {
    return pushOf(admitted).get(admitted, await withTaskId(admitted, request));
  },

  async ListTaskPushNotificationConfigs(admitted, request) {
    return pushOf(admitted).list(admitted, await withTaskId(admitted, request));
  },

  async DeleteTaskPushNotificationConfig(admitted, request) {
    return pushOf(admitted).delete(admitted, await withTaskId(admitted, request));
  },

  async AuthorizeTask(admitted, request) {
    await authorizeTask(admitted, request);
    return currentTask(admitted, request.id);
  },

  async GetExtendedAgentCard({ agent, caller, dialect }) {
    return publishCard(await agent.extendedCard(caller), dialect.version, agent.hosting);
  },
};

/** What was read stays in memory until its audit record is committed. */
function holdRead({ agent, owner, hop }: Admitted, tasks: readonly StoredTask[]): void {
  let bytes = 0;
  for (const { events } of tasks) for (const { json, input } of events) bytes += json.length + (input?.length ?? 0);
  hop.read = agent.hosting.rooms.reads.take(owner.id, bytes);
}

async function readHeld(admitted: Admitted, id: string): Promise<StoredTask> {
  const stored = await readTask(admitted.agent.engine.runtime, admitted.owner, id);
  admitted.hop.audit.session_id = stored.row.contextId;
  holdRead(admitted, [stored]);
  return stored;
}

/** For the answer to a change, which must not be refused once it is made. */
async function currentTask({ agent, owner, hop }: Admitted, id: string): Promise<Task> {
  const { row, events } = await readTask(agent.engine.runtime, owner, id);
  hop.audit.session_id = row.contextId;
  return foldTask(events);
}

async function withTaskId<Request extends { taskId?: string }>(admitted: Admitted, request: Request): Promise<Request> {
  return { ...request, taskId: await taskIdOf(admitted, request.taskId ?? "") };
}
