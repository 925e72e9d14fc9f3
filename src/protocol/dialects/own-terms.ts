// A request is validated in the shape of 1.0, but its sender knows the fields by the names of its own dialect.

import { type A2AError, invalidParams } from "../errors.js";
import type { Version } from "./dialect.js";

type Terms = readonly (readonly [RegExp, string])[];

const TAGGED: Terms = [
  [/\]\.raw$/, "].file.bytes"],
  [/\]\.url$/, "].file.uri"],
  [/\]\.filename$/, "].file.name"],
  [/\]\.mediaType$/, "].file.mimeType"],
  [/"ROLE_USER"\|"ROLE_AGENT"/, '"user"|"agent"'],
  [/text, raw, url, data/, "text, file.bytes, file.uri, data"],
];

const TERMS: Partial<Record<Version, Terms>> = {
  "0.3": [
    ...TAGGED,
    [/\.returnImmediately$/, ".blocking"],
    [/\.taskPushNotificationConfig/, ".pushNotificationConfig"],
  ],
  "0.1": [
    ...TAGGED,
    [/^configuration\./, ""],
    [/^taskPushNotificationConfig/, "pushNotification"],
    [/message\.contextId/, "sessionId"],
    [/message\.taskId/, "id"],
  ],
};

/** The error as a JSON-RPC client of that version can act on it. */
export function inOwnTerms(error: A2AError, version: Version): A2AError {
  const terms = TERMS[version];
  if (!terms || error.code !== "INVALID_PARAMS" || !error.violations) return error;
  const say = (text: string): string => terms.reduce((said, [ours, theirs]) => said.replace(ours, theirs), text);
  return invalidParams(
    ...error.violations.map(({ field, description }) => ({ field: say(field), description: say(description) })),
  );
}
