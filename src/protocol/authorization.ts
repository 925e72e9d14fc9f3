// Our extension for in-task authorization (specification 7.6). docs/delegation.md gives its format.

import * as z from "zod";
import { isObject } from "./proto-json.js";
import type { Part, Task, TaskRequest } from "./types.js";

export const AUTHORIZATION_EXTENSION = "urn:a2a-legate:authorization:v1";

/** Holds grants, separated by commas. */
export const GRANT_HEADER = "a2a-grant";

const common = {
  id: z.string(),
  /** The URL of the agent that asks. It is not the one that was called when the request came up a chain. */
  agent: z.string(),
  taskId: z.string(),
  expiresAt: z.string(),
  description: z.string().optional(),
  /** A page on which a person can answer. */
  url: z.string().optional(),
};

const requestSchema = z.discriminatedUnion("type", [
  z.object({
    ...common,
    type: z.literal("approval"),
    action: z.string(),
    object: z.string(),
    arguments: z.unknown().optional(),
    /** The `act.sub` that the grant must have. Its `aud` is `agent`. */
    presenter: z.string(),
  }),
  z.object({
    ...common,
    type: z.literal("credential"),
    name: z.string(),
    /** Where the credential will be used. */
    origin: z.string(),
    /** A JWT of the asking agent that holds the key to encrypt the credential to. */
    key: z.string(),
  }),
  /** The caller's own token ran out. An answer with no content, made with a fresh token, is enough. */
  z.object({ ...common, type: z.literal("token") }),
]);

/** What a task in AUTH_REQUIRED waits for. */
export type AuthorizationRequest = z.infer<typeof requestSchema>;
export type ApprovalRequest = AuthorizationRequest & { type: "approval" };
export type CredentialRequest = AuthorizationRequest & { type: "credential" };

export interface AuthorizationAnswer {
  grant?: string;
  /** In the clear, which only the agent that asks accepts. */
  credential?: string;
  /** A JWE for the request's key. */
  encryptedCredential?: string;
  decline?: boolean;
}

export interface AuthorizeTaskRequest extends TaskRequest, AuthorizationAnswer {
  requestId: string;
}

/** What the task waits for, if it says so in our extension. Every field is the agent's claim. */
export function authorizationRequestOf({ status }: Pick<Task, "status">): AuthorizationRequest | undefined {
  if (status.state !== "TASK_STATE_AUTH_REQUIRED") return undefined;
  return requestSchema.safeParse(status.message?.metadata?.[AUTHORIZATION_EXTENSION]).data;
}

/** A grant as a data part, for a client that cannot set headers. */
export function grantPart(grant: string): Part {
  return { data: { [AUTHORIZATION_EXTENSION]: { grant } } };
}

/** The content of a part that claims to be a grant, which may be anything. */
export function grantIn(part: Part): { grant?: unknown } | undefined {
  if (!("data" in part) || !isObject(part.data) || !(AUTHORIZATION_EXTENSION in part.data)) return undefined;
  return Object(part.data[AUTHORIZATION_EXTENSION]);
}
