// What each operation does. Every one gets the owner with its request, and passes it to every store call.

import { auditedUrl } from "../audit/request-fields.js";
import { answerNow, answerWhenSettled, streamMessage, streamTask } from "../engine/answers.js";
import type { EventStream } from "../engine/event-stream.js";
import { listTasks } from "../engine/list-tasks.js";
import { readLog, type TaskLog } from "../engine/read-log.js";
import type { OperationName, RequestOf, ResultOf, StreamingOperation } from "../protocol/operations.js";
import { limitHistory } from "../protocol/reducer.js";
import type { Task } from "../protocol/types.js";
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
    const log = await readHeld(admitted, await taskIdOf(admitted, id));
    return limitHistory(log.task(), historyLength);
  },

  ListTasks(admitted, request) {
    const { agent, owner, hop } = admitted;
    hop.audit.session_id = request.contextId;
    return listTasks(agent.hosting.store.tasks, owner, request, (bytes) => holdRead(admitted, bytes));
  },

  async CancelTask(admitted, request) {
    const { agent, owner, hop } = admitted;
    const id = await taskIdOf(admitted, request.id);
    hop.committed = await agent.engine.cancel(owner, id, hop.audit, (skill) => subjectOf(admitted, skill));
    return currentTask(admitted, id);
  },

  async SubscribeToTask(admitted, { id }) {
    const { agent, owner, hop } = admitted;
    const lastEventId = hop.exchange.header("last-event-id");
    const from = lastEventId ? Number(lastEventId) : undefined;
    return streamTask(agent.engine.runtime, owner, await readHeld(admitted, await taskIdOf(admitted, id), from), from);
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
function holdRead({ agent, owner, hop }: Admitted, bytes: number): void {
  hop.read = agent.hosting.rooms.reads.take(owner.id, bytes);
}

async function readHeld(admitted: Admitted, id: string, from?: number): Promise<TaskLog> {
  const log = await readLog(admitted.agent.hosting.store.tasks, admitted.owner, id, from);
  admitted.hop.audit.session_id = log.row.contextId;
  holdRead(admitted, log.bytes);
  return log;
}

/** For the answer to a change, which must not be refused once it is made. */
async function currentTask({ agent, owner, hop }: Admitted, id: string): Promise<Task> {
  const log = await readLog(agent.hosting.store.tasks, owner, id);
  hop.audit.session_id = log.row.contextId;
  return log.task();
}

async function withTaskId<Request extends { taskId?: string }>(admitted: Admitted, request: Request): Promise<Request> {
  return { ...request, taskId: await taskIdOf(admitted, request.taskId ?? "") };
}
