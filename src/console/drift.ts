import type { AlertRecord } from "../audit/alert.js";
import { approveCard } from "../client/discovery/approve.js";
import type { DriftDetails } from "../client/discovery/card-alerts.js";
import { inspect } from "../client/discovery/inspect.js";
import { readPin } from "../client/discovery/lock-file.js";
import { digestOf } from "../protocol/digest.js";
import { A2AError } from "../protocol/errors.js";
import type { Drift } from "./page/shapes.js";

const ON_THE_COMMAND_LINE = "Use `legate card diff` and `legate card pin`";

/** The change last seen of each agent's card, unless its pin has caught up or it was dismissed since. `alerts` come newest first. */
export function pendingDrift(alerts: readonly AlertRecord[], lockOverride: string | undefined): Drift[] {
  const latest = new Map<string, AlertRecord>();
  for (const alert of alerts) {
    const agentUrl = alert.type === "card_drift" && alert.details?.agentUrl;
    // A card that returns to an earlier change repeats the earlier alert.
    if (typeof agentUrl === "string" && alert.last_ts > (latest.get(agentUrl)?.last_ts ?? ""))
      latest.set(agentUrl, alert);
  }
  return [...latest.values()].flatMap(({ id, ts, last_ts, details, acknowledged_ts, dismissed_ts = "" }): Drift[] => {
    if (dismissed_ts >= last_ts) return [];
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

/** Fetches the card again, and pins it only if that makes the changes that the alert showed. Gives the agent's URL. */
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
  const options = { cardUrl, dangerouslyAllowHttp, lockFile: drift.lockFile, refresh: true };
  // The alert is only a row in the database, and the pin may have changed since it was raised.
  const { changes, current } = await inspect(drift.agentUrl, options);
  if (digestOf(current) !== digest || digestOf(changes) !== digestOf(drift.changes)) {
    throw new A2AError("UNTRUSTED_PEER", `The change is no longer the one that was reviewed. ${ON_THE_COMMAND_LINE}.`);
  }
  await approveCard(drift.agentUrl, { ...options, digest });
  return drift.agentUrl;
}
