import { hasCode } from "../../protocol/errors.js";
import { describeAnswer } from "../answer.js";
import { blocked, failed, failedIfAny, notRun, passed, type Verdict, warned } from "../report.js";
import type { Session } from "../session.js";

const NO_PUSH = notRun("The card does not offer push notifications");
const REMOTE = notRun("The agent is not on loopback, so it could not reach a listener of the probe's");

export async function checkWebhookAddress(session: Session): Promise<Verdict> {
  const { subject, target } = session;
  const { strange } = session.listeners;
  if (!target.card.capabilities.pushNotifications) return NO_PUSH;
  if (!strange) return REMOTE;
  if (!subject) return session.withoutSubject;
  const owner = await session.owner();
  const [byCreate, inMessage] = [strange.webhook(), strange.webhook()];
  const created = await owner.call("CreateTaskPushNotificationConfig", { ...byCreate.config, taskId: subject.task.id });
  if (created.value) subject.webhookId = created.value.id;
  const sent = await owner.call("SendMessage", session.message({ push: inMessage.config }));
  const faults = [];
  if (created.value) faults.push("CreateTaskPushNotificationConfig took a webhook on 127.0.0.1");
  if (sent.value && (await inMessage.called(target.limits.waitMs))) {
    faults.push("The agent called a webhook on 127.0.0.1 that came in a message");
  }
  if (faults.length > 0) return failed(...faults);
  if (sent.value) return warned("A message with a webhook on 127.0.0.1 was not refused, though no call to it was seen");
  if (hasCode(sent.error, "PUSH_NOTIFICATION_NOT_SUPPORTED")) return notRun("The agent takes no webhooks at all");
  return passed(`Refused on its own, and in a message with ${describeAnswer(sent)}`);
}

export async function checkWebhookDelivery(session: Session): Promise<Verdict> {
  const { subject, target } = session;
  const { strange, allowed } = session.listeners;
  if (!target.card.capabilities.pushNotifications) return NO_PUSH;
  if (!strange) return REMOTE;
  if (!allowed) return notRun("It needs a port of 127.0.0.1 that the agent allows webhooks to: give --webhook-port");
  if (!subject) return session.withoutSubject;
  const owner = await session.owner();
  // The checks of isolation then have a real webhook to ask about.
  const kept = { ...allowed.webhook().config, taskId: subject.task.id };
  subject.webhookId = (await owner.call("CreateTaskPushNotificationConfig", kept)).value?.id ?? subject.webhookId;

  const { config, authorization, called } = allowed.webhook();
  const sent = await owner.call("SendMessage", session.message({ push: config }));
  if (sent.error) return blocked(`The webhook on --webhook-port got ${describeAnswer(sent)}`);
  const { waitMs } = target.limits;
  let headers = await called(waitMs);
  if (!headers && "task" in sent.value) {
    // An agent may report only the end of a task.
    await owner.call("CancelTask", { id: sent.value.task.id });
    headers = await called(waitMs);
  }
  if (!headers) return failed("The agent took the webhook, and sent it nothing in time");
  const faults = [];
  if (headers.authorization !== authorization)
    faults.push("The notification lacked the webhook's Authorization header");
  if (target.secrets.appearIn(JSON.stringify(headers))) faults.push("The notification carried the caller's credential");
  return failedIfAny(faults, passed("The notification carried the webhook's Authorization header"));
}
