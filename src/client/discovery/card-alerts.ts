import { LRUCache } from "lru-cache";
import type { AlertSink } from "../../audit/alert.js";
import { defaultLog } from "../../audit/log.js";
import { type Canary, findCanaries } from "../../content/canary.js";
import { type Classifier, classifyCard, type Finding, scanCard } from "../../content/scanner.js";
import { describeFaults, quote } from "../../protocol/card/fault.js";
import { digestOf } from "../../protocol/digest.js";
import { type CardChange, listNewSensitive, MAX_LISTED, refusesAgent } from "./drift.js";
import { type Inspection, type InspectOptions, signatureProblem } from "./inspect.js";
import { lockPath } from "./lock-file.js";

export interface AlertOptions {
  /** Takes card_drift, new_sensitive_skill and card_injection. By default they go to the log on standard error. */
  alert?: AlertSink | undefined;
  /** A second opinion on the card's text. It runs in the background, once for each version of a card. */
  classifier?: Classifier | undefined;
  /** Values that you planted elsewhere. One that turns up in a card raises card_injection. */
  canaries?: readonly Canary[] | undefined;
}

/** The `details` of card_drift and new_sensitive_skill: what to show, and the arguments of `approveCard`. */
export type DriftDetails = {
  agentUrl: string;
  refused: boolean;
  /** The first few, with long values left out. `legate card diff` shows everything. */
  changes: CardChange[];
  /** False if `changes` is not all that approving would pin. */
  complete: boolean;
  approval: { digest: string; lockFile: string; cardUrl?: string; dangerouslyAllowHttp?: boolean };
};

const MAX_CHANGES_BYTES = 12_000;

export const logAlert: AlertSink = ({ message, ...fields }) => {
  defaultLog().warn({ alert: fields }, message);
};

const verdicts = new WeakMap<Classifier, LRUCache<string, Promise<Finding[]>>>();

export function raiseCardAlerts(inspection: Inspection, options: AlertOptions & InspectOptions): void {
  const { alert = logAlert, classifier, canaries = [] } = options;
  const { agentUrl, published } = inspection;
  const report = (findings: Pick<Finding, "path" | "reason">[]): void => {
    if (findings.length === 0) return;
    const listed = findings.slice(0, MAX_LISTED);
    const places = describeFaults(listed.map(({ path, reason }) => ({ path: path || "its text", message: reason })));
    alert({
      type: "card_injection",
      subject: agentUrl,
      variant: digestOf(listed),
      message: `The card of ${agentUrl} may be written to steer a model. ${places}`,
      action: "Read the card with `legate card`, and keep its text from any model unless it is spotlighted.",
      details: { agentUrl, findings: listed },
    });
  };
  raiseDrift(inspection, options, alert);
  const sightings = canaries.length > 0 ? findCanaries(published, canaries) : [];
  const planted = sightings.map(({ canary }) => ({ path: "", reason: `holds the canary ${quote(canary.label)}` }));
  report(planted);
  report(scanCard(published));
  if (classifier) void classifyOnce(published, classifier).then(report);
}

export function listPaths(changes: CardChange[]): string {
  const paths = changes.slice(0, MAX_LISTED).map(({ path }) => path);
  return paths.join(", ") + (changes.length > MAX_LISTED ? ` and ${changes.length - MAX_LISTED} more` : "");
}

export function reviewAdvice(agentUrl: string): string {
  return `Review it with \`legate card diff\`, and approve it with \`legate card pin\`, for the agent ${agentUrl}`;
}

function raiseDrift(inspection: Inspection, options: InspectOptions, alert: AlertSink): void {
  const { agentUrl, pinned, current, changes } = inspection;
  if (!pinned || changes.length === 0) return;
  const forged = signatureProblem(inspection);
  const refused = forged !== undefined || changes.some(refusesAgent);
  const { cardUrl, dangerouslyAllowHttp } = options;
  const approval = {
    digest: digestOf(current),
    lockFile: lockPath(options.lockFile),
    ...(cardUrl && { cardUrl: String(cardUrl) }),
    ...(dangerouslyAllowHttp && { dangerouslyAllowHttp }),
  };
  const details: DriftDetails = { agentUrl, refused, ...abridge(changes), approval };
  const action = forged
    ? "It cannot be approved. Check the agent, and every proxy on the way to it."
    : `${reviewAdvice(agentUrl)} and the lock file ${approval.lockFile}.`;
  const shared = { subject: agentUrl, variant: approval.digest, action, details };
  const message = `The card of ${agentUrl} differs from its pin in ${listPaths(changes)}${forged ? `, and ${forged}` : ""}`;
  alert({ type: "card_drift", message: refused ? `${message}. The agent is refused` : message, ...shared });
  const ids = listNewSensitive(pinned.card, current.card);
  if (!ids) return;
  alert({ type: "new_sensitive_skill", message: `${agentUrl} now offers ${ids}, which is not routed to`, ...shared });
}

function abridge(all: CardChange[]): Pick<DriftDetails, "changes" | "complete"> {
  let room = MAX_CHANGES_BYTES;
  const fits = (change: CardChange): boolean => {
    const size = Buffer.byteLength(JSON.stringify(change));
    if (size <= room) room -= size + 1;
    else return false;
    return true;
  };
  const changes = all.flatMap((change) => [change, { kind: change.kind, path: change.path }].find(fits) ?? []);
  return { changes, complete: all.every((change, index) => change === changes[index]) };
}

function classifyOnce(card: unknown, classifier: Classifier): Promise<Finding[]> {
  const known = verdicts.get(classifier) ?? new LRUCache({ max: 1000 });
  verdicts.set(classifier, known);
  const digest = digestOf(card);
  const verdict =
    known.get(digest) ??
    classifyCard(card, classifier).catch((error: unknown) => {
      known.delete(digest);
      defaultLog().warn({ err: error }, "The card classifier failed");
      return [];
    });
  known.set(digest, verdict);
  return verdict;
}
