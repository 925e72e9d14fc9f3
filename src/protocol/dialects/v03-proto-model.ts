// The data model in the ProtoJSON of the 0.3 proto, with the fields that its later revisions added.

import type { AgentCard } from "../card-types.js";
import { camelCase, isObject } from "../proto-json.js";
import type * as a2a from "../types.js";
import { defined, type Fields, fieldsOf, mapList, onObject } from "./fields.js";
import * as tagged from "./tagged-model.js";

/** ProtoJSON lets a sender use the proto's own field names. */
export function camelCased(value: unknown): Fields {
  const fields = fieldsOf(value);
  for (const name in fields) {
    if (name.includes("_")) return Object.fromEntries(Object.entries(fields).map(([key, it]) => [camelCase(key), it]));
  }
  return fields;
}

const onMessage = (convert: (fields: Fields) => unknown): ((value: unknown) => unknown) =>
  onObject((fields) => convert(camelCased(fields)));

function encodePart(part: a2a.Part): Fields {
  if ("text" in part) return { text: part.text, metadata: part.metadata };
  if ("data" in part) {
    const { data, metadata } = tagged.wrapData(part.data, part.metadata);
    return { data: { data }, metadata };
  }
  const content = "raw" in part ? { fileWithBytes: part.raw } : { fileWithUri: part.url };
  return { file: { ...content, mimeType: part.mediaType, name: part.filename }, metadata: part.metadata };
}

/** The first official SDKs sent the tagged parts of JSON-RPC over REST too. */
const decodePart = onObject((part) => {
  const { text, file, data, metadata } = part;
  if (part.kind != null) return tagged.decodePart(part);
  const { fileWithBytes: raw, fileWithUri: url, mimeType: mediaType, name: filename } = camelCased(file);
  const content = isObject(data) ? tagged.unwrapData(data.data ?? {}, metadata) : { metadata };
  return defined({ text, raw, url, mediaType, filename, ...content });
});

export function encodeMessage({ parts, ...message }: a2a.Message): Fields {
  return { ...message, content: parts.map(encodePart) };
}

export const decodeMessage = onObject(({ content, parts, ...message }) => ({
  ...message,
  role: tagged.decodeRole(message.role),
  parts: mapList(content ?? parts, decodePart),
}));

function encodeStatus({ state, message, timestamp }: a2a.TaskStatus): Fields {
  const spelled = state === "TASK_STATE_CANCELED" ? "TASK_STATE_CANCELLED" : state;
  return { state: spelled, message: message && encodeMessage(message), timestamp };
}

const decodeStatus = onObject(({ state, message, update, timestamp }) =>
  defined({
    state: state === "TASK_STATE_CANCELLED" ? "TASK_STATE_CANCELED" : tagged.decodeState(state),
    message: decodeMessage(message ?? update),
    timestamp,
  }),
);

function encodeArtifact(artifact: a2a.Artifact): Fields {
  return { ...artifact, parts: artifact.parts.map(encodePart) };
}

const decodeArtifact = onObject((artifact) => ({ ...artifact, parts: mapList(artifact.parts, decodePart) }));

export function encodeTask(task: a2a.Task): Fields {
  const { status, artifacts, history } = task;
  return {
    ...task,
    status: encodeStatus(status),
    artifacts: artifacts?.map(encodeArtifact),
    history: history?.map(encodeMessage),
  };
}

export const decodeTask = onObject((task) => ({
  ...task,
  status: decodeStatus(task.status),
  artifacts: mapList(task.artifacts, decodeArtifact),
  history: mapList(task.history, decodeMessage),
}));

export function encodeEvent(event: a2a.StreamResponse, final?: boolean): Fields {
  if ("task" in event) return { task: encodeTask(event.task) };
  if ("message" in event) return { message: encodeMessage(event.message) };
  if ("statusUpdate" in event) {
    return { statusUpdate: { ...event.statusUpdate, status: encodeStatus(event.statusUpdate.status), final } };
  }
  return { artifactUpdate: { ...event.artifactUpdate, artifact: encodeArtifact(event.artifactUpdate.artifact) } };
}

const decodeStatusUpdate = onObject((update) => ({ ...update, status: decodeStatus(update.status) }));
const decodeArtifactUpdate = onObject((update) => ({ ...update, artifact: decodeArtifact(update.artifact) }));

export const decodeEvent = onMessage(({ task, message, msg, statusUpdate, artifactUpdate }) =>
  defined({
    task: decodeTask(task),
    message: decodeMessage(message ?? msg),
    statusUpdate: decodeStatusUpdate(statusUpdate),
    artifactUpdate: decodeArtifactUpdate(artifactUpdate),
  }),
);

const CARD_FIELDS = `protocolVersion name description url preferredTransport additionalInterfaces provider version
  documentationUrl defaultInputModes defaultOutputModes supportsAuthenticatedExtendedCard iconUrl`.split(/\s+/);

/** From the card as 0.3 JSON-RPC publishes it. Its signatures are over that shape, so they are left out. */
export function encodeCard(published: object): Fields {
  const card = published as Fields & AgentCard;
  const { streaming, pushNotifications, extensions } = card.capabilities;
  const wrapped = (scheme: object): object =>
    Object.fromEntries(Object.entries(scheme).filter(([name]) => name.endsWith("SecurityScheme")));
  const schemes = Object.entries(card.securitySchemes ?? {}).map(([name, scheme]) => [name, wrapped(scheme)]);
  return {
    ...Object.fromEntries(CARD_FIELDS.map((name) => [name, card[name]])),
    capabilities: { streaming, pushNotifications, extensions },
    securitySchemes: Object.fromEntries(schemes),
    security: card.securityRequirements,
    skills: card.skills.map(({ securityRequirements, ...skill }) => ({ ...skill, security: securityRequirements })),
  };
}
