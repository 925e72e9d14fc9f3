import { describeUrl } from "../../net/http.js";
import type { Store } from "../../store/contract.js";
import type { Webhook } from "../../store/webhook-contract.js";
import { configIdOf, openRegistration } from "./registration.js";

/** A given-up webhook as an operator sees it, with no credential and no query. */
export interface GivenUp {
  key: number;
  agent: string;
  taskId: string;
  configId: string;
  /** Absent when the config was sealed with a secret that the store no longer has. */
  url?: string;
  caller?: string;
  failures: number;
  lastError?: string;
  givenUpAt: string;
}

export function describeGivenUp({ keyring }: Store, webhook: Webhook): GivenUp {
  const { key, owner, taskId, failures, lastError, givenUpAt = 0 } = webhook;
  const known = { key, agent: owner.agent, taskId, configId: configIdOf(webhook) };
  const outcome = { failures, lastError, givenUpAt: new Date(givenUpAt).toISOString() };
  try {
    const { url, caller } = openRegistration(keyring, webhook);
    return { ...known, url: describeUrl(new URL(url)), caller, ...outcome };
  } catch {
    return { ...known, ...outcome };
  }
}
