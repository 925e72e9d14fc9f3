import type { Dispatcher } from "undici";
import type { AlertSink } from "../audit/alert.js";
import type { TraceContext } from "../audit/tracing.js";
import type { OutboundGuard } from "../net/guard.js";
import type { CompletionContract } from "../protocol/completion-contract.js";
import type { Metadata, TaskPushNotificationConfig } from "../protocol/types.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { Credential } from "./credentials/credential.js";
import type { DiscoverOptions } from "./discovery/discover.js";
import type { ClientLimits } from "./limits.js";

export interface ConnectOptions extends Omit<DiscoverOptions, "cardHeaders"> {
  auth?: Credential | readonly Credential[] | undefined;
  /** For every request. */
  headers?: Readonly<Record<string, string>> | undefined;
  /** The URIs of extensions to activate on every request. */
  extensions?: readonly string[] | undefined;
  limits?: Partial<ClientLimits> | undefined;
  alert?: AlertSink | undefined;
  /** Gets a record of each request once its outcome is known. It must not throw. */
  audit?: ((record: AuditRecord) => void) | undefined;
  /** For the files that results name by URL. */
  guard?: OutboundGuard | undefined;
  /** Carries the HTTP requests, for instance through a proxy. It takes the place of `tls`. */
  dispatcher?: Dispatcher | undefined;
  /** Takes answers without the receipts that the card promises, so tampering on the way goes unseen. */
  dangerouslyIgnoreReceipts?: boolean | undefined;
}

export interface CallOptions {
  /** Stops waiting, and rejects with the signal's reason. It does not cancel a task. */
  signal?: AbortSignal | undefined;
  /** In place of `limits.requestMs` for a call, and of `limits.runMs` for a run. */
  timeoutMs?: number | undefined;
  headers?: Readonly<Record<string, string>> | undefined;
  extensions?: readonly string[] | undefined;
  /** The parent of the request's span. */
  trace?: TraceContext | undefined;
}

export interface FollowOptions extends CallOptions {
  /** A run ends when the task ends or pauses ("settled", the default), or only when it ends. */
  until?: "settled" | "terminal" | undefined;
  /** For the agent's first answer to the message. By default it has the whole run's time. */
  startMs?: number | undefined;
  /** What the completed task must hold, besides what the card declares for the skill. */
  expect?: CompletionContract | undefined;
  /** The id of a skill in the card. */
  skill?: string | undefined;
}

export interface SendOptions extends FollowOptions {
  taskId?: string | undefined;
  contextId?: string | undefined;
  /** Random by default. Give your own to send a message again after a restart. */
  messageId?: string | undefined;
  /** Of the message. */
  metadata?: Metadata | undefined;
  referenceTaskIds?: string[] | undefined;
  acceptedOutputModes?: string[] | undefined;
  historyLength?: number | undefined;
  push?: TaskPushNotificationConfig | undefined;
}
