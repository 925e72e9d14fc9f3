// A second identity asks about the first one's task, and about one that does not exist. The answers must be the same.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { A2AError } from "../../protocol/errors.js";
import type { OperationName } from "../../protocol/operations.js";
import { isSettled } from "../../protocol/states.js";
import type { ListTasksResponse, SendMessageResponse } from "../../protocol/types.js";
import { type Answer, blendsIn, describeAnswer, wordsOf } from "../answer.js";
import { Caller } from "../caller.js";
import { blocked, failed, notRun, passed, unlessBlocked, type Verdict } from "../report.js";
import { speaks, taskRequests } from "../requests.js";
import { missingIdLike, type Session, type Subject } from "../session.js";

const MAX_PAGES = 3;

interface Scene extends Subject {
  session: Session;
  owner: Caller;
  other: Caller;
}

export function withBothIdentities(
  check: (scene: Scene) => Promise<Verdict | Verdict[]>,
): (session: Session) => Promise<Verdict | Verdict[]> {
  return async (session) => {
    if (!session.target.options.otherAuth) return notRun("It needs a second identity: give --other-auth");
    if (!session.subject) return session.withoutSubject;
    session.intruder ??= admitOther(session);
    const other = await session.intruder;
    return other instanceof Caller
      ? check({ ...session.subject, session, other, owner: await session.owner() })
      : other;
  };
}

/** An identity that can do nothing at all would pass every comparison. */
async function admitOther(session: Session): Promise<Caller | Verdict> {
  const other = await session.open(session.presenterOf(session.target.options.otherAuth));
  const sent = await other.call("SendMessage", session.message());
  const own = sent.value && "task" in sent.value ? await other.call("GetTask", { id: sent.value.task.id }) : sent;
  if (!own.error) return other;
  return blocked(`The second identity cannot start and read a task: ${describeAnswer(own)}. Check --other-auth`);
}

export async function checkTaskIsolation(scene: Scene): Promise<Verdict[]> {
  const { session, other, task } = scene;
  const verdicts: Verdict[] = [];
  let notFound: A2AError | undefined;
  for (const [operation, build] of taskRequests(session, other)) {
    const judge = async (): Promise<Verdict> => {
      // In the preview a client names its task, so a message to a missing one starts it.
      if (operation.startsWith("Send") && other.link.route.dialect.version === "0.1") {
        return notRun("In A2A 0.1 a message to a missing task starts one, so there is no refusal to compare");
      }
      const before = await ownersView(scene, operation);
      const { foreign, fault } = await compare(task.id, (id) => other.attempt(operation, build(id)));
      if (fault) return failed(fault);
      if (before !== (await ownersView(scene, operation)))
        return failed("The answer hid it, but the request took effect");
      if (operation === "GetTask") notFound = foreign.error;
      const { code } = foreign.error ?? {};
      if (code && (code === "TASK_NOT_FOUND" || code === notFound?.code)) {
        return passed(`Both got ${describeAnswer(foreign)}`);
      }
      if (!code && !operation.includes("Push"))
        return failed("Both a missing task and the first identity's got a result");
      return notRun(
        `A missing task and the first identity's both got ${describeAnswer(foreign)}, which proves nothing`,
      );
    };
    verdicts.push({ ...(await unlessBlocked(judge)), operation });
  }
  return verdicts;
}

/** The part of the first identity's task that `operation` would change. */
async function ownersView({ owner, task, webhookId }: Scene, operation: OperationName): Promise<unknown> {
  if (operation === "DeleteTaskPushNotificationConfig" && webhookId) {
    return (await owner.call("GetTaskPushNotificationConfig", { taskId: task.id, id: webhookId })).error?.code;
  }
  if (operation !== "CancelTask" && !operation.startsWith("Send")) return undefined;
  const { value } = await owner.call("GetTask", { id: task.id });
  if (operation === "CancelTask") return value?.status.state === "TASK_STATE_CANCELED";
  // The first message may reach the history late.
  return Math.max(value?.history?.filter(({ role }) => role === "ROLE_USER").length ?? 0, 1);
}

async function compare<Value>(
  taskId: string,
  ask: (id: string) => Promise<Answer<Value>>,
): Promise<{ foreign: Answer<Value>; fault?: string }> {
  const missingId = missingIdLike(taskId);
  const missing = await ask(missingId);
  const foreign = await ask(taskId);
  const fault = `The first identity's task got ${describeAnswer(foreign)}; a missing task got ${describeAnswer(missing)}`;
  if (!foreign.error && !missing.error) {
    const { configs, url } = foreign.value as { configs?: unknown[]; url?: string };
    const shows = configs?.length || (url && url !== (missing.value as { url?: string }).url);
    return shows ? { foreign, fault: "The first identity's webhook was shown" } : { foreign };
  }
  if (!foreign.error || !missing.error) return { foreign, fault };
  const [seen, expected] = [wordsOf(foreign, taskId), wordsOf(missing, missingId)];
  if (blendsIn(seen, expected) || blendsIn(seen, expected, wordsOf(await ask(missingId), missingId)))
    return { foreign };
  const alike = describeAnswer(foreign).replace(taskId, missingId) === describeAnswer(missing);
  return { foreign, fault: alike ? `Both got ${describeAnswer(foreign)}, but their details or headers differ` : fault };
}

export async function checkListIsolation({ owner, other, task }: Scene): Promise<Verdict> {
  if (!speaks(other, "ListTasks")) return notRun("This version of A2A has no ListTasks");
  const holdsTask = (list: ListTasksResponse | undefined): boolean => !!list?.tasks.some(({ id }) => id === task.id);
  const contextId = task.contextId || undefined;
  const own = await owner.call("ListTasks", { contextId, historyLength: 0 });
  if (!holdsTask(own.value)) {
    return notRun(`The first identity's ListTasks got ${describeAnswer(own)} without its own task`);
  }
  for (let page = 0, pageToken: string | undefined; page < MAX_PAGES && pageToken !== ""; page++) {
    const list = await other.call("ListTasks", { pageSize: 100, historyLength: 0, pageToken });
    if (list.error) return notRun(`The second identity's ListTasks got ${describeAnswer(list)}`);
    if (holdsTask(list.value)) return failed("ListTasks with no filter showed the first identity's task");
    pageToken = list.value.nextPageToken;
  }
  const foreign = await other.call("ListTasks", { contextId, historyLength: 0 });
  if (holdsTask(foreign.value)) return failed("ListTasks by contextId showed the first identity's task");
  const missing = await other.call("ListTasks", { contextId: contextId && missingIdLike(contextId), historyLength: 0 });
  const [seen, expected] = [foreign, missing].map(
    ({ value, error }) => error?.code ?? `a total of ${value?.totalSize}`,
  );
  return seen === expected
    ? passed("The task was in its owner's listing, and neither in the other's listing nor in its total")
    : failed(`ListTasks for the first identity's context got ${seen}; for a missing context, ${expected}`);
}

export async function checkContextIsolation(scene: Scene): Promise<Verdict> {
  const { session, other, task } = scene;
  const send = (options: object): Promise<Answer<SendMessageResponse>> =>
    other.call("SendMessage", session.message(options));
  const referring = await compare(task.id, (id) => send({ referenceTaskIds: [id] }));
  if (referring.fault) return failed(`In referenceTaskIds: ${referring.fault}`);
  if (await reveals(scene, referring.foreign))
    return failed("Through referenceTaskIds, the first identity's message was shown");
  const joining = await compare(task.contextId || randomUUID(), (contextId) => send({ contextId }));
  if (joining.fault) return failed(`As a contextId: ${joining.fault.replaceAll(/\btask\b(?= got)/g, "context")}`);
  if (await reveals(scene, joining.foreign))
    return failed("Through its contextId, the first identity's message was shown");
  return passed("They were answered like missing ones, with nothing of the first identity's message");
}

/** Gives the task that `answer` started a while to settle, and looks for the marker in it. */
async function reveals({ session, other, marker }: Scene, { value }: Answer<SendMessageResponse>): Promise<boolean> {
  let task = value && "task" in value ? value.task : undefined;
  const until = performance.now() + session.target.limits.waitMs;
  for (let ms = 25; task && !isSettled(task.status.state) && performance.now() < until; ms *= 3) {
    await sleep(Math.min(ms, until - performance.now()));
    task = (await other.call("GetTask", { id: task.id })).value;
  }
  return JSON.stringify([value, task]).includes(marker);
}
