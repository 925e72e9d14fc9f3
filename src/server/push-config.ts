// A push config as it comes from a caller, and as it is shown to one.

import { configIdOf, type Registration } from "../engine/push/registration.js";
import { type FieldViolation, invalidParams } from "../protocol/errors.js";
import type { TaskPushNotificationConfig } from "../protocol/types.js";
import { MAX_URL_LENGTH } from "../protocol/webhook.js";
import type { Webhook } from "../store/webhook-contract.js";

const MAX_SECRET_LENGTH = 8192;

/** RFC 9110 5.6.2 */
const HTTP_TOKEN = /^[\w!#$%&'*+.^`|~-]{1,64}$/;
/** What a header carries unchanged: printable ASCII with no space at either end. */
const HEADER_VALUE = /^(?! )[ -~]*(?<! )$/;

/** Not ASCII, so that a config that is read and sent back is refused, and the mask never becomes the secret. */
const MASK = "••••";

/** Refuses, now, what could never be delivered. `root` is where the config is in the request. */
export function checkConfig({ url, token, authentication }: TaskPushNotificationConfig, root: string): void {
  const violations: FieldViolation[] = [];
  const refuse = (field: string, description: string): unknown => violations.push({ field: root + field, description });
  if (url.length > MAX_URL_LENGTH) refuse("url", `expected at most ${MAX_URL_LENGTH} characters`);
  if (authentication && !HTTP_TOKEN.test(authentication.scheme)) {
    refuse("authentication.scheme", "expected an HTTP authentication scheme, such as Bearer");
  }
  const secrets = { token, "authentication.credentials": authentication?.credentials };
  for (const [field, secret = ""] of Object.entries(secrets)) {
    if (secret.startsWith(MASK)) refuse(field, "this is the masked value; send the secret itself");
    else if (secret.length > MAX_SECRET_LENGTH || !HEADER_VALUE.test(secret)) {
      refuse(field, `expected at most ${MAX_SECRET_LENGTH} printable ASCII characters, with no space at either end`);
    }
  }
  if (violations.length > 0) throw invalidParams(...violations);
}

export function shownConfig(
  webhook: Pick<Webhook, "id" | "taskId">,
  { url, token, authentication }: Pick<Registration, "url" | "token" | "authentication">,
): TaskPushNotificationConfig {
  return {
    id: configIdOf(webhook),
    taskId: webhook.taskId,
    url,
    token: masked(token),
    authentication: authentication && {
      scheme: authentication.scheme,
      credentials: masked(authentication.credentials),
    },
  };
}

/** The end of a long secret tells its owner which one is stored. */
function masked(secret: string | undefined): string | undefined {
  return secret && MASK + (secret.length >= 24 ? secret.slice(-4) : "");
}
