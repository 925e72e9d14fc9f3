// What JSON-RPC 0.3 and the preview share: tagged parts, lower-case enums and nested push configs.

import { isObject } from "../proto-json.js";
import { stateName } from "../states.js";
import { type Part, type Role, TASK_STATES, type TaskPushNotificationConfig, type TaskState } from "../types.js";
import { defined, type Fields, fieldsOf, onObject } from "./fields.js";

/** Before 1.0, data had to be an object. The official SDKs wrap any other value, and mark the part with this key. */
const WRAPPED = "data_part_compat";

export function wrapData(data: unknown, metadata: Fields | undefined): Fields {
  return isObject(data) ? { data, metadata } : { data: { value: data }, metadata: { ...metadata, [WRAPPED]: true } };
}

export function unwrapData(data: unknown, metadata: unknown): Fields {
  if (!isObject(metadata) || metadata[WRAPPED] !== true || !isObject(data) || !("value" in data)) {
    return defined({ data, metadata });
  }
  const { [WRAPPED]: _, ...rest } = metadata;
  return Object.keys(rest).length > 0 ? { data: data.value, metadata: rest } : { data: data.value };
}

export function encodePart(part: Part, tag: "kind" | "type"): Fields {
  const { metadata } = part;
  if ("text" in part) return { [tag]: "text", text: part.text, metadata };
  if ("data" in part) return { [tag]: "data", ...wrapData(part.data, metadata) };
  const content = "raw" in part ? { bytes: part.raw } : { uri: part.url };
  return { [tag]: "file", file: { ...content, name: part.filename, mimeType: part.mediaType }, metadata };
}

/** Peers leave the tag out, so the content decides when there is none. */
export const decodePart = onObject((part) => {
  const { text, file, data, metadata } = part;
  const tag = part.kind ?? part.type ?? (text != null ? "text" : file != null ? "file" : "data");
  if (tag === "text") return defined({ text, metadata });
  if (tag === "data") return unwrapData(data ?? undefined, metadata);
  if (tag !== "file") return {};
  const { bytes, uri, name, mimeType, mime_type } = fieldsOf(file);
  return defined({ raw: bytes, url: uri, filename: name, mediaType: mimeType ?? mime_type, metadata });
});

export function encodeRole(role: Role): string {
  return role === "ROLE_USER" ? "user" : "agent";
}

export function decodeRole(role: unknown): unknown {
  return role === "user" ? "ROLE_USER" : role === "agent" ? "ROLE_AGENT" : role;
}

const STATE_NAMES = new Map(
  TASK_STATES.map((state) => [state, state === "TASK_STATE_UNSPECIFIED" ? "unknown" : stateName(state)]),
);
const STATES = new Map<unknown, TaskState>([...STATE_NAMES].map(([state, name]) => [name, state]));
STATES.set("cancelled", "TASK_STATE_CANCELED");

export function encodeState(state: TaskState): string | undefined {
  return STATE_NAMES.get(state);
}

export function decodeState(state: unknown): unknown {
  return STATES.get(state) ?? state;
}

/** The config without its task, which the older dialects name outside it. */
export function encodePushConfig({ id, url, token, authentication: auth }: TaskPushNotificationConfig): Fields {
  return { id, url, token, authentication: auth && { schemes: [auth.scheme], credentials: auth.credentials } };
}

const decodeAuthentication = onObject(({ schemes, credentials }) => {
  const scheme = Array.isArray(schemes) ? schemes[0] : schemes;
  return scheme == null && !credentials ? undefined : defined({ scheme, credentials });
});

export function decodePushConfig(config: unknown, taskId?: unknown): Fields {
  const { id, url, token, authentication } = fieldsOf(config);
  return defined({ taskId, id, url, token, authentication: decodeAuthentication(authentication) });
}

/** `blocking` as `returnImmediately`. Anything but a boolean is left for validation. */
export function negated(flag: unknown): unknown {
  return typeof flag === "boolean" ? !flag : flag;
}
