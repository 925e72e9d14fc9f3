// A2A 1.0 in its ProtoJSON form (specification 4.1 to 4.3). Every dialect is decoded into these shapes.

export type Metadata = Record<string, unknown>;

interface PartFields {
  metadata?: Metadata;
  filename?: string;
  mediaType?: string;
}

export interface TextPart extends PartFields {
  text: string;
}

export interface RawPart extends PartFields {
  /** The file's bytes, in base64. */
  raw: string;
}

export interface UrlPart extends PartFields {
  url: string;
}

export interface DataPart extends PartFields {
  data: unknown;
}

export type Part = TextPart | RawPart | UrlPart | DataPart;

export type Role = "ROLE_USER" | "ROLE_AGENT";

export interface Message {
  messageId: string;
  contextId?: string;
  taskId?: string;
  role: Role;
  parts: Part[];
  metadata?: Metadata;
  extensions?: string[];
  referenceTaskIds?: string[];
}

export interface Artifact {
  artifactId: string;
  name?: string;
  description?: string;
  parts: Part[];
  metadata?: Metadata;
  extensions?: string[];
}

/** In the order of their protobuf numbers. Only a peer reports UNSPECIFIED, and it never counts as success. */
export const TASK_STATES = [
  "TASK_STATE_UNSPECIFIED",
  "TASK_STATE_SUBMITTED",
  "TASK_STATE_WORKING",
  "TASK_STATE_COMPLETED",
  "TASK_STATE_FAILED",
  "TASK_STATE_CANCELED",
  "TASK_STATE_INPUT_REQUIRED",
  "TASK_STATE_REJECTED",
  "TASK_STATE_AUTH_REQUIRED",
] as const;

export type TaskState = (typeof TASK_STATES)[number];

export interface TaskStatus {
  state: TaskState;
  message?: Message;
  timestamp?: string;
}

export interface Task {
  id: string;
  contextId: string;
  status: TaskStatus;
  artifacts?: Artifact[];
  history?: Message[];
  metadata?: Metadata;
}

export interface TaskStatusUpdateEvent {
  taskId: string;
  contextId: string;
  status: TaskStatus;
  metadata?: Metadata;
}

export interface TaskArtifactUpdateEvent {
  taskId: string;
  contextId: string;
  artifact: Artifact;
  append?: boolean;
  lastChunk?: boolean;
  metadata?: Metadata;
}

export type TaskUpdate = { statusUpdate: TaskStatusUpdateEvent } | { artifactUpdate: TaskArtifactUpdateEvent };

export type SendMessageResponse = { task: Task } | { message: Message };

export type StreamResponse = SendMessageResponse | TaskUpdate;

export interface TaskPushNotificationConfig {
  tenant?: string;
  id?: string;
  taskId?: string;
  url: string;
  token?: string;
  authentication?: { scheme: string; credentials?: string };
}

export interface SendMessageConfiguration {
  acceptedOutputModes?: string[];
  taskPushNotificationConfig?: TaskPushNotificationConfig;
  historyLength?: number;
  returnImmediately?: boolean;
}

/** `tenant` picks one of the agents behind an endpoint. It never sets the caller's identity. */
export interface Routed {
  tenant?: string;
}

export interface SendMessageRequest extends Routed {
  message: Message;
  configuration?: SendMessageConfiguration;
  metadata?: Metadata;
}

export interface TaskRequest extends Routed {
  id: string;
}

export interface GetTaskRequest extends TaskRequest {
  historyLength?: number;
}

export interface CancelTaskRequest extends TaskRequest {
  metadata?: Metadata;
}

export interface ListTasksRequest extends Routed {
  contextId?: string;
  status?: TaskState;
  pageSize?: number;
  pageToken?: string;
  historyLength?: number;
  statusTimestampAfter?: string;
  includeArtifacts?: boolean;
}

export interface ListTasksResponse {
  tasks: Task[];
  nextPageToken: string;
  pageSize: number;
  totalSize: number;
}

export interface PushConfigRequest extends Routed {
  taskId: string;
  /** Absent only in the older dialects, where it means the task's default config. */
  id?: string;
}

export interface ListPushConfigsRequest extends Routed {
  taskId: string;
  pageSize?: number;
  pageToken?: string;
}

export interface ListPushConfigsResponse {
  configs: TaskPushNotificationConfig[];
  nextPageToken?: string;
}
