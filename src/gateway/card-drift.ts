import type { Alert } from "../audit/alert.js";
import { listPaths } from "../client/discovery/card-alerts.js";
import { diffPins, listNewSensitive, MAX_LISTED } from "../client/discovery/drift.js";
import type { Pin } from "../client/discovery/lock-file.js";
import { digestOf } from "../protocol/digest.js";

/** What to raise when an upstream with no pin shows another card than it did last. */
export function driftAlerts(upstream: string, before: Pin, after: Pin): Alert[] {
  const changes = diffPins(before, after);
  if (changes.length === 0) return [];
  const shared = {
    subject: upstream,
    variant: digestOf([before, after]),
    action: "Check that the change was meant. To have changes wait for approval, pin the card with `legate card pin`.",
    details: { upstream, changes: changes.slice(0, MAX_LISTED).map(({ kind, path }) => ({ kind, path })) },
  };
  const message = `The card of the upstream ${upstream} changed in ${listPaths(changes)}`;
  const alerts: Alert[] = [{ type: "card_drift", message, ...shared }];
  const ids = listNewSensitive(before.card, after.card);
  if (ids)
    alerts.push({ type: "new_sensitive_skill", message: `The upstream ${upstream} now offers ${ids}`, ...shared });
  return alerts;
}
