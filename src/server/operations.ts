// What each operation does. Every one gets the owner with its request, and passes it to every store call.

import { answerNow, answerWhenSettled, readTask, streamMessage, streamTask } from "../engine/answers.js";
import type { EventStream } from "../engine/event-stream.js";
import { listTasks } from "../engine/list-tasks.js";
import { foldTask } from "../engine/task-log.js";
import type { OperationName, RequestOf, ResultOf, StreamingOperation } from "../protocol/operations.js";
import { limitHistory } from "../protocol/reducer.js";
import type { Task } from "../protocol/types.js";
import { acceptMessage } from "./accept-message.js";
import { type Admitted, pushOf, taskIdOf } from "./admitted.js";
import { authorizeTask } from "./delegated.js";
import { publishCard } from "./publish-card.js";
import { auditedUrl } from "./push.js";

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
    return limitHistory(await currentTask(admitted, await taskIdOf(admitted, id)), historyLength);
  },

  ListTasks({ agent, owner, hop }, request) {
    hop.audit.session_id = request.contextId;
    return listTasks(agent.hosting.store.tasks, owner, request);
  },

  async CancelTask(admitted, request) {
    const { agent, owner, hop } = admitted;
    const id = await taskIdOf(admitted, request.id);
    hop.committed = await agent.engine.cancel(owner, id, hop.audit);
    return currentTask(admitted, id);
  },

  async SubscribeToTask(admitted, { id }) {
    const { agent, owner, hop } = admitted;
    const stored = await readTask(agent.engine.runtime, owner, await taskIdOf(admitted, id));
    hop.audit.session_id = stored.row.contextId;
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

async function currentTask({ agent, owner, hop }: Admitted, id: string): Promise<Task> {
  const { row, events } = await readTask(agent.engine.runtime, owner, id);
  hop.audit.session_id = row.contextId;
  return foldTask(events);
}

async function withTaskId<Request extends { taskId?: string }>(admitted: Admitted, request: Request): Promise<Request> {
  return { ...request, taskId: await taskIdOf(admitted, request.taskId ?? "") };
}
