// Checks for the data model. Requests to our server and answers from peers go through the same ones.

import * as z from "zod";
import { protoBool, protoEnum, protoInt, protoList, protoMessage, protoStruct } from "./proto-json.js";
import {
  type Artifact,
  type ListTasksResponse,
  type Message,
  type Part,
  type SendMessageResponse,
  type StreamResponse,
  TASK_STATES,
  type Task,
  type TaskPushNotificationConfig,
  type TaskStatus,
} from "./types.js";

export const MAX_ID_LENGTH = 512;

export const idSchema: z.ZodType<string> = z.string().max(MAX_ID_LENGTH);

const text = z.string().optional();
const metadata = protoStruct.optional();
const strings = protoList(z.string()).optional();

/** Either base64 alphabet, padded or not. Line breaks are allowed, as the `base64` command writes them. */
const bytes = z.string().transform((raw, context) => {
  const canonical = Buffer.from(raw, "base64").toString("base64");
  if (canonical === raw) return raw;
  const digits = raw.replace(/[\r\n]/g, "").replace(/={1,2}$/, "");
  if (digits.length % 4 !== 1 && /^[\w+/-]*$/.test(digits)) return canonical;
  context.issues.push({ code: "custom", message: "expected base64", input: raw });
  return z.NEVER;
});

/** A protobuf `oneof`: exactly one of `names` is set. */
function oneOf<Result>(schema: z.ZodType<object>, names: readonly string[]): z.ZodType<Result> {
  const hasOne = (value: object): boolean => names.filter((name) => name in value).length === 1;
  return schema.refine(hasOne, `expected exactly one of ${names.join(", ")}`) as z.ZodType<Result>;
}

const partFields = protoMessage({
  text,
  raw: bytes.optional(),
  url: z
    .string()
    .refine((url) => URL.canParse(url), "expected an absolute URL")
    .optional(),
  data: z.unknown().optional(),
  metadata,
  filename: text,
  mediaType: text,
}).overwrite((part) => {
  // `data: null` beside other content is an unset field. Alone, it is the JSON value null.
  if (part.data === null && ("text" in part || "raw" in part || "url" in part)) delete part.data;
  return part;
});

export const partSchema: z.ZodType<Part> = oneOf(partFields, ["text", "raw", "url", "data"]);

export const messageSchema: z.ZodType<Message> = protoMessage({
  messageId: idSchema,
  contextId: idSchema.optional(),
  taskId: idSchema.optional(),
  role: protoEnum(["ROLE_USER", "ROLE_AGENT"], 1),
  parts: protoList(partSchema, 1),
  metadata,
  extensions: strings,
  referenceTaskIds: protoList(idSchema).optional(),
});

export const artifactSchema: z.ZodType<Artifact> = protoMessage({
  artifactId: z.string(),
  name: text,
  description: text,
  // Peers close a chunked artifact with an empty chunk.
  parts: protoList(partSchema).default(() => []),
  metadata,
  extensions: strings,
});

const statusSchema: z.ZodType<TaskStatus> = protoMessage({
  state: protoEnum(TASK_STATES).default("TASK_STATE_UNSPECIFIED"),
  message: messageSchema.optional(),
  timestamp: text,
});

const contextId = idSchema.default("");

export const taskSchema: z.ZodType<Task> = protoMessage({
  id: idSchema,
  contextId,
  status: statusSchema,
  artifacts: protoList(artifactSchema).optional(),
  history: protoList(messageSchema).optional(),
  metadata,
});

const answers = { task: taskSchema.optional(), message: messageSchema.optional() };

export const sendResponseSchema: z.ZodType<SendMessageResponse> = oneOf(protoMessage(answers), ["task", "message"]);

export const streamResponseSchema: z.ZodType<StreamResponse> = oneOf(
  protoMessage({
    ...answers,
    statusUpdate: protoMessage({ taskId: idSchema, contextId, status: statusSchema, metadata }).optional(),
    artifactUpdate: protoMessage({
      taskId: idSchema,
      contextId,
      artifact: artifactSchema,
      append: protoBool.optional(),
      lastChunk: protoBool.optional(),
      metadata,
    }).optional(),
  }),
  ["task", "message", "statusUpdate", "artifactUpdate"],
);

export const taskListSchema: z.ZodType<ListTasksResponse> = protoMessage({
  tasks: protoList(taskSchema).default(() => []),
  nextPageToken: z.string().default(""),
  pageSize: protoInt(0).default(0),
  totalSize: protoInt(0).default(0),
});

export const pushConfigSchema: z.ZodType<TaskPushNotificationConfig> = protoMessage({
  tenant: text,
  id: idSchema.optional(),
  taskId: idSchema.optional(),
  url: z.string(),
  token: text,
  authentication: protoMessage({ scheme: z.string(), credentials: text }).optional(),
});
