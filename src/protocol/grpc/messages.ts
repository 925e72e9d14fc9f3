// The field numbers of A2A's protobuf messages, in 1.0 and in 0.3.

import { TASK_STATES } from "../types.js";
import type { Schema } from "./schema.js";

const Role = ["ROLE_UNSPECIFIED", "ROLE_USER", "ROLE_AGENT"];

const SHARED = {
  Empty: {},
  Task: {
    1: "id",
    2: "contextId",
    3: "status TaskStatus",
    4: "artifacts Artifact[]",
    5: "history Message[]",
    6: "metadata Struct",
  },
  TaskStatus: { 1: "state TaskState", 2: "message Message", 3: "timestamp Timestamp" },
  Message: {
    1: "messageId",
    2: "contextId",
    3: "taskId",
    4: "role Role",
    5: "parts Part[]",
    6: "metadata Struct",
    7: "extensions string[]",
    8: "referenceTaskIds string[]",
  },
  ArtifactUpdate: {
    1: "taskId",
    2: "contextId",
    3: "artifact Artifact",
    4: "append bool",
    5: "lastChunk bool",
    6: "metadata Struct",
  },
  SendResponse: { 1: "task Task", 2: "message Message" },
  StreamResponse: {
    1: "task Task",
    2: "message Message",
    3: "statusUpdate StatusUpdate",
    4: "artifactUpdate ArtifactUpdate",
  },
  ConfigList: { 1: "configs TaskConfig[]", 2: "nextPageToken" },

  Provider: { 1: "url", 2: "organization" },
  Extension: { 1: "uri", 2: "description", 3: "required bool", 4: "params Struct" },
  Signature: { 1: "protected", 2: "signature", 3: "header Struct" },
  Requirement: { 1: "schemes Scopes{}" },
  Scopes: { 1: "list string[]" },
  Scheme: {
    1: "apiKeySecurityScheme ApiKey",
    2: "httpAuthSecurityScheme HttpAuth",
    3: "oauth2SecurityScheme OAuth",
    4: "openIdConnectSecurityScheme OpenId",
    5: "mtlsSecurityScheme MutualTls",
  },
  ApiKey: { 1: "description", 2: "location", 3: "name" },
  HttpAuth: { 1: "description", 2: "scheme", 3: "bearerFormat" },
  OAuth: { 1: "description", 2: "flows Flows", 3: "oauth2MetadataUrl" },
  OpenId: { 1: "description", 2: "openIdConnectUrl" },
  MutualTls: { 1: "description" },
  Flows: {
    1: "authorizationCode CodeFlow",
    2: "clientCredentials TokenFlow",
    3: "implicit ImplicitFlow",
    4: "password TokenFlow",
    5: "deviceCode DeviceFlow",
  },
  CodeFlow: { 1: "authorizationUrl", 2: "tokenUrl", 3: "refreshUrl", 4: "scopes string{}", 5: "pkceRequired bool" },
  TokenFlow: { 1: "tokenUrl", 2: "refreshUrl", 3: "scopes string{}" },
  ImplicitFlow: { 1: "authorizationUrl", 2: "refreshUrl", 3: "scopes string{}" },
  DeviceFlow: { 1: "deviceAuthorizationUrl", 2: "tokenUrl", 3: "refreshUrl", 4: "scopes string{}" },
};

const CARD = {
  1: "name",
  2: "description",
  4: "provider Provider",
  5: "version",
  6: "documentationUrl",
  7: "capabilities Capabilities",
  8: "securitySchemes Scheme{}",
  10: "defaultInputModes string[]",
  11: "defaultOutputModes string[]",
  12: "skills Skill[]",
};
const CAPABILITIES = { 1: "streaming bool", 2: "pushNotifications bool", 3: "extensions Extension[]" };
const SKILL = {
  1: "id",
  2: "name",
  3: "description",
  4: "tags string[]",
  5: "examples string[]",
  6: "inputModes string[]",
  7: "outputModes string[]",
};

export const V1: Schema = {
  package: "lf.a2a.v1",
  enums: { Role, TaskState: TASK_STATES },
  messages: {
    ...SHARED,
    Part: { 1: "text", 2: "raw bytes", 3: "url", 4: "data Value", 5: "metadata Struct", 6: "filename", 7: "mediaType" },
    Artifact: {
      1: "artifactId",
      2: "name",
      3: "description",
      4: "parts Part[]",
      5: "metadata Struct",
      6: "extensions string[]",
    },
    StatusUpdate: { 1: "taskId", 2: "contextId", 3: "status TaskStatus", 4: "metadata Struct" },
    TaskConfig: { 1: "tenant", 2: "id", 3: "taskId", 4: "url", 5: "token", 6: "authentication Authentication" },
    Authentication: { 1: "scheme", 2: "credentials" },

    Send: { 1: "tenant", 2: "message Message", 3: "configuration Configuration", 4: "metadata Struct" },
    Configuration: {
      1: "acceptedOutputModes string[]",
      2: "taskPushNotificationConfig TaskConfig",
      3: "historyLength int32",
      4: "returnImmediately bool",
    },
    GetTask: { 1: "tenant", 2: "id", 3: "historyLength int32" },
    CancelTask: { 1: "tenant", 2: "id", 3: "metadata Struct" },
    Subscribe: { 1: "tenant", 2: "id" },
    ListTasks: {
      1: "tenant",
      2: "contextId",
      3: "status TaskState",
      4: "pageSize int32",
      5: "pageToken",
      6: "historyLength int32",
      7: "statusTimestampAfter Timestamp",
      8: "includeArtifacts bool",
    },
    TaskList: { 1: "tasks Task[]", 2: "nextPageToken", 3: "pageSize int32", 4: "totalSize int32" },
    OneConfig: { 1: "tenant", 2: "taskId", 3: "id" },
    ListConfigs: { 1: "taskId", 2: "pageSize int32", 3: "pageToken", 4: "tenant" },
    GetCard: { 1: "tenant" },

    Card: {
      ...CARD,
      3: "supportedInterfaces Interface[]",
      9: "securityRequirements Requirement[]",
      13: "signatures Signature[]",
      14: "iconUrl",
    },
    Interface: { 1: "url", 2: "protocolBinding", 3: "tenant", 4: "protocolVersion" },
    Capabilities: { ...CAPABILITIES, 4: "extendedAgentCard bool" },
    Skill: { ...SKILL, 8: "securityRequirements Requirement[]" },
  },
};

export const V03: Schema = {
  package: "a2a.v1",
  enums: { Role, TaskState: TASK_STATES.map((state) => state.replace("CANCELED", "CANCELLED")) },
  messages: {
    ...SHARED,
    Message: { ...SHARED.Message, 5: "content Part[]" },
    Part: { 1: "text", 2: "file File", 3: "data Data", 4: "metadata Struct" },
    File: { 1: "fileWithUri", 2: "fileWithBytes bytes", 3: "mimeType", 4: "name" },
    Data: { 1: "data Struct" },
    Artifact: {
      1: "artifactId",
      3: "name",
      4: "description",
      5: "parts Part[]",
      6: "metadata Struct",
      7: "extensions string[]",
    },
    StatusUpdate: { 1: "taskId", 2: "contextId", 3: "status TaskStatus", 4: "final bool", 5: "metadata Struct" },
    TaskConfig: { 1: "name", 2: "pushNotificationConfig Config" },
    Config: { 1: "id", 2: "url", 3: "token", 4: "authentication Authentication" },
    Authentication: { 1: "schemes string[]", 2: "credentials" },

    Send: { 1: "message Message", 2: "configuration Configuration", 3: "metadata Struct" },
    Configuration: {
      1: "acceptedOutputModes string[]",
      2: "pushNotification Config",
      3: "historyLength int32",
      4: "blocking bool",
    },
    GetTask: { 1: "name", 2: "historyLength int32" },
    Named: { 1: "name" },
    CreateConfig: { 1: "parent", 2: "configId", 3: "config TaskConfig" },
    ListConfigs: { 1: "parent", 2: "pageSize int32", 3: "pageToken" },

    Card: {
      ...CARD,
      3: "url",
      9: "security Requirement[]",
      13: "supportsAuthenticatedExtendedCard bool",
      14: "preferredTransport",
      15: "additionalInterfaces Interface[]",
      16: "protocolVersion",
      17: "signatures Signature[]",
      18: "iconUrl",
    },
    Interface: { 1: "url", 2: "transport" },
    Capabilities: CAPABILITIES,
    Skill: { ...SKILL, 8: "security Requirement[]" },
  },
};

/** The details of an error, which travel in the `grpc-status-details-bin` trailer. */
export const RPC: Schema = {
  package: "google.rpc",
  messages: {
    Status: { 1: "code int32", 2: "message", 3: "details Any[]" },
    ErrorInfo: { 1: "reason", 2: "domain", 3: "metadata string{}" },
    BadRequest: { 1: "fieldViolations Violation[]" },
    Violation: { 1: "field", 2: "description" },
    RetryInfo: { 1: "retryDelay Duration" },
  },
};
