import type { Version } from "../../protocol/dialects/dialect.js";
import type { TaskPushNotificationConfig } from "../../protocol/types.js";
import type { Owner } from "../../store/contract.js";
import type { Keyring } from "../../store/keyring.js";
import type { NewWebhook, Webhook } from "../../store/webhook-contract.js";
import { laneOf } from "./lanes.js";

/** A config, and what a delivery must know of the request that registered it. */
export interface Registration extends Pick<TaskPushNotificationConfig, "url" | "token" | "authentication"> {
  version: Version;
  /** The name that a preview client gave the task. */
  alias?: string;
  /** The caller's tenant, which picks the allow-list. */
  tenant?: string;
  /** The caller's readable name. */
  caller: string;
}

/** The stored id of a task's default config, which callers know by the task's id. */
export const DEFAULT_CONFIG = "";

export function configIdOf({ id, taskId }: Pick<Webhook, "id" | "taskId">): string {
  return id === DEFAULT_CONFIG ? taskId : id;
}

export function sealRegistration(keyring: Keyring, owner: Owner, id: string, registration: Registration): NewWebhook {
  const lane = laneOf(owner, new URL(registration.url));
  return { id, lane, config: keyring.seal(JSON.stringify(registration), sealContext(owner, id)) };
}

export function openRegistration(keyring: Keyring, { owner, id, config }: Webhook): Registration {
  return JSON.parse(keyring.open(config, sealContext(owner, id)));
}

/** A sealed config that is copied to another owner's row does not open. */
function sealContext(owner: Owner, id: string): string {
  return JSON.stringify(["webhook", owner.agent, owner.id, id]);
}
