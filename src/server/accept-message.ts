import { auditedTypes, auditedUrl } from "../audit/request-fields.js";
import type { Accepted, Incoming } from "../engine/intake.js";
import { checkData } from "../engine/skill-data.js";
import { digestOf } from "../protocol/digest.js";
import { invalidParams, taskNotFound } from "../protocol/errors.js";
import type { SendMessageRequest } from "../protocol/types.js";
import type { TaskRow } from "../store/contract.js";
import { type Admitted, authorizeSkill, pushOf } from "./admitted.js";
import { checkInputModes, chooseSkill } from "./choose-skill.js";
import { hasSecrets, secretsOf, withoutGrants } from "./delegated.js";
import { DEFAULT_DEDUPLICATE_MS } from "./limits.js";

/** Authorizes a message for its skill, checks it against that skill, and stores it. */
export async function acceptMessage(admitted: Admitted, sent: SendMessageRequest): Promise<Accepted> {
  const { request, inParts } = withoutGrants(sent);
  const { agent, hop, caller, owner, operation, alias, extensions } = admitted;
  const { definition, access, engine, hosting } = agent;
  const { message, configuration, metadata } = request;
  const { audit } = hop;
  const digest = digestOf(message);
  const pushConfig = configuration?.taskPushNotificationConfig;
  audit.message_sha256 = digest;
  audit.content_type_tags = auditedTypes(message.parts);
  audit.task_id = message.taskId;
  audit.session_id = message.contextId;
  const target = pushConfig && auditedUrl(pushConfig);
  if (target) audit.outbound_urls = [target];

  const task =
    alias === undefined && message.taskId === undefined ? undefined : await findTask(admitted, message.taskId);
  const skillId = task?.skill ?? (await chooseSkill(admitted, request));
  const { skill, runnable } = await authorizeSkill(admitted, skillId);
  if (definition.policy) await access.askPolicy({ caller, operation, request, skill: skillId });

  checkInputModes(definition, skill, message.parts);
  if (skill.data) await checkData(skill.data, message.parts, task === undefined);
  if (message.referenceTaskIds) await checkReferences(admitted, message.referenceTaskIds);
  if (definition.standIn) await definition.standIn.admit(request);

  const { deduplicateMs = DEFAULT_DEDUPLICATE_MS } = definition;
  const incoming: Incoming = {
    owner,
    skill: runnable,
    input: {
      caller,
      message,
      metadata,
      extensions,
      acceptedOutputModes: configuration?.acceptedOutputModes,
      trace: hop.trace?.context,
      secrets: hasSecrets(admitted, runnable, inParts) ? await secretsOf(admitted, runnable, inParts) : undefined,
    },
    authorization: hop.exchange.header("authorization"),
    // A preview message has no id, so a repeat cannot be told from a new one.
    digest: deduplicateMs === false || alias !== undefined ? undefined : digest,
    duplicateSince: Date.now() - (deduplicateMs || 0),
    alias,
    // A preview client can read only a task, and a webhook needs one to report on.
    announce:
      alias !== undefined ||
      pushConfig !== undefined ||
      (operation === "SendMessage" && configuration?.returnImmediately === true),
    webhook: pushConfig && (await pushOf(admitted).admit(admitted, pushConfig, task?.id)),
    audit,
  };
  const accepted = await (task ? engine.intake.continue(incoming, task) : engine.intake.start(incoming));
  hop.committed = accepted.turn !== undefined;
  const { held } = hop;
  if (held && accepted.turn) {
    held.users++;
    accepted.turn.whenStopped(() => hosting.rooms.requests.release(held));
  }
  audit.task_id = accepted.row.id;
  audit.session_id = accepted.row.contextId;
  return accepted;
}

/** An alias that is not known yet names a new task. An id must be known. */
async function findTask({ agent, owner, alias }: Admitted, id = ""): Promise<TaskRow | undefined> {
  const { tasks } = agent.hosting.store;
  if (alias !== undefined) return tasks.findByAlias(owner, alias);
  const row = await tasks.find(owner, id);
  if (!row) throw taskNotFound(id);
  return row;
}

async function checkReferences({ agent, owner }: Admitted, ids: readonly string[]): Promise<void> {
  const { store, limits } = agent.hosting;
  if (ids.length > limits.referencedTasks) {
    const description = `names more than ${limits.referencedTasks} tasks (limits.referencedTasks)`;
    throw invalidParams({ field: "message.referenceTaskIds", description });
  }
  for (const id of ids) if (!(await store.tasks.find(owner, id))) throw taskNotFound(id);
}
