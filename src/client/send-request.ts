import { randomUUID } from "node:crypto";
import { SKILL_EXTENSION } from "../protocol/extensions.js";
import { type Content, toParts } from "../protocol/parts.js";
import type { Message, SendMessageRequest } from "../protocol/types.js";
import type { SendOptions } from "./options.js";

export function sendRequest(content: Content, options: SendOptions): SendMessageRequest {
  const { messageId = randomUUID(), taskId, contextId, referenceTaskIds, metadata, skill } = options;
  const message: Message = { messageId, role: "ROLE_USER", parts: toParts(content) };
  if (taskId) message.taskId = taskId;
  if (contextId) message.contextId = contextId;
  if (referenceTaskIds) message.referenceTaskIds = referenceTaskIds;
  if (skill) message.metadata = { ...metadata, [SKILL_EXTENSION]: skill };
  else if (metadata) message.metadata = metadata;
  const { acceptedOutputModes, historyLength, push } = options;
  if (!acceptedOutputModes && historyLength === undefined && !push) return { message };
  return { message, configuration: { acceptedOutputModes, historyLength, taskPushNotificationConfig: push } };
}
