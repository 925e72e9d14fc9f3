import type { AlertRecord } from "../audit/alert.js";
import { approveCard } from "../client/discovery/approve.js";
import type { DriftDetails } from "../client/discovery/card-alerts.js";
import { readPin } from "../client/discovery/lock-file.js";
import { digestOf } from "../protocol/digest.js";
import { A2AError } from "../protocol/errors.js";
import type { Drift } from "./page/shapes.js";

const ON_THE_COMMAND_LINE = "Use `legate card diff` and `legate card pin`";

/** The latest change of each agent's card, unless its pin has caught up. `alerts` come newest first. */
export function pendingDrift(alerts: readonly AlertRecord[], lockOverride: string | undefined): Drift[] {
  const latest = new Map<string, AlertRecord>();
  for (const alert of alerts) {
    const agentUrl = alert.type === "card_drift" && alert.details?.agentUrl;
    if (typeof agentUrl === "string" && !latest.has(agentUrl)) latest.set(agentUrl, alert);
  }
  return [...latest.values()].flatMap(({ id, ts, details, acknowledged_ts }): Drift[] => {
    const { agentUrl, refused, changes, complete, approval } = details as DriftDetails;
    const lockFile = lockOverride ?? approval.lockFile;
    let obstacle = complete ? undefined : `The change is too large to show in full. ${ON_THE_COMMAND_LINE}.`;
    try {
      // An alert can only update a pin that the operator made. It cannot add an agent, or name a new file.
      const pin = readPin(lockFile, agentUrl);
      if (!pin || digestOf(pin) === approval.digest) return [];
    } catch {
      obstacle = `The lock file cannot be read here. Start the console with --lock. Or: ${ON_THE_COMMAND_LINE}.`;
    }
    return acknowledged_ts && obstacle ? [] : [{ id, ts, agentUrl, refused, changes, lockFile, obstacle }];
  });
}

/** Fetches the card again, and pins it only if it is still the one that the alert showed. Gives the agent's URL. */
export async function approveDrift(
  alerts: readonly AlertRecord[],
  id: string,
  lockOverride: string | undefined,
): Promise<string> {
  const drift = pendingDrift(alerts, lockOverride).find((each) => each.id === id);
  if (!drift || drift.obstacle) {
    throw new A2AError("UNTRUSTED_PEER", drift?.obstacle ?? "That change was approved, or a later one replaced it.");
  }
  const alert = alerts.find((each) => each.id === id) as AlertRecord;
  const { digest, cardUrl, dangerouslyAllowHttp } = (alert.details as DriftDetails).approval;
  await approveCard(drift.agentUrl, {
    digest: String(digest),
    cardUrl,
    dangerouslyAllowHttp,
    lockFile: drift.lockFile,
  });
  return drift.agentUrl;
}
