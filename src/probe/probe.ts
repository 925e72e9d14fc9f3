import { addHeaders } from "../client/attempt.js";
import { withCardCredential } from "../client/discovery/card-credential.js";
import { type Inspection, inspect } from "../client/discovery/inspect.js";
import { badConfiguration } from "../protocol/errors.js";
import { resolveLimits } from "../protocol/limits.js";
import { isLoopbackHost } from "../protocol/loopback.js";
import { Budget } from "./budget.js";
import { CHECKS, type CheckId } from "./catalogue.js";
import { checkChallenges, checkExtendedCard, checkRefused } from "./checks/authentication.js";
import * as card from "./checks/card.js";
import { checkErrorLeaks } from "./checks/error-leaks.js";
import { checkInterface } from "./checks/interface.js";
import {
  checkContextIsolation,
  checkListIsolation,
  checkTaskIsolation,
  withBothIdentities,
} from "./checks/isolation.js";
import { checkStreamEnd, checkStreamEvents } from "./checks/streams.js";
import { checkTaskIds } from "./checks/task-ids.js";
import { tlsVersion } from "./checks/tls-version.js";
import { checkWebhookAddress, checkWebhookDelivery } from "./checks/webhooks.js";
import { type Listener, openListener } from "./listener.js";
import { DEFAULT_PROBE_LIMITS, type ProbeOptions } from "./options.js";
import { type Place, placesOf } from "./places.js";
import {
  type CheckResult,
  notRun,
  type ProbeReport,
  passed,
  reportOf,
  resultOf,
  unlessBlocked,
  type Verdict,
  warned,
} from "./report.js";
import { Secrets } from "./secrets.js";
import { Session } from "./session.js";
import type { Target } from "./target.js";

type Verdicts = Verdict | Verdict[] | Promise<Verdict | Verdict[]>;

const MAX_EVIDENCE_LINES = 20;
const MAX_LINE_LENGTH = 600;

/** The order matters: listing comes before the second identity joins the context, and both before a task is canceled. */
const INTERFACE_CHECKS: [CheckId, (session: Session) => Verdicts][] = [
  ["interface", checkInterface],
  ["stream-events", checkStreamEvents],
  ["webhook-address", checkWebhookAddress],
  ["webhook-delivery", checkWebhookDelivery],
  ["list-isolation", withBothIdentities(checkListIsolation)],
  ["task-isolation", withBothIdentities(checkTaskIsolation)],
  ["context-isolation", withBothIdentities(checkContextIsolation)],
  ["auth-missing", (session) => checkRefused(session, "missing")],
  ["auth-malformed", (session) => checkRefused(session, "malformed")],
  ["auth-forged", (session) => checkRefused(session, "forged")],
  ["auth-expired", (session) => checkRefused(session, "expired")],
  ["auth-audience", (session) => checkRefused(session, "audience")],
  ["auth-extended-card", checkExtendedCard],
  ["auth-challenge", checkChallenges],
  ["stream-end", checkStreamEnd],
  ["task-ids", checkTaskIds],
  ["error-leaks", checkErrorLeaks],
];

/** Tests an agent that you operate. Rejects only for bad options, or if the card cannot be fetched and read. */
export async function probe(url: string | URL, options: ProbeOptions = {}): Promise<ProbeReport> {
  const limits = resolveLimits(DEFAULT_PROBE_LIMITS, options.limits);
  const secrets = new Secrets();
  checkOptions(options, secrets);
  const budget = new Budget(limits, options.signal);
  const finding = withCardCredential(url, { ...options, limits: undefined });
  const inspection = await inspect(url, { ...finding, refresh: true, cardTimeoutMs: limits.requestMs });
  const places = placesOf(inspection, options);
  const { agentUrl, home, reading } = inspection;

  const listeners: Listener[] = [];
  try {
    if (reading.card.capabilities.pushNotifications && isLoopbackHost(home.hostname)) {
      const ports = options.webhookPort === undefined ? [0] : [options.webhookPort, 0];
      for (const port of ports) listeners.unshift(await openListener(port));
    }
    const [strangeListener, allowedListener] = listeners;
    const target = {
      url: agentUrl,
      card: reading.card,
      options,
      limits,
      budget,
      secrets,
      strangeListener,
      allowedListener,
    };
    const results = await probeCard(target, inspection, places);
    for (const place of places) results.push(...(await probeInterface(target, place)));
    return reportOf(
      agentUrl,
      results.map((result) => publishable(result, secrets)),
      budget.used,
    );
  } finally {
    for (const listener of listeners) listener.close();
  }
}

function checkOptions({ skip = [], headers }: ProbeOptions, secrets: Secrets): void {
  const unknown = skip.find((id) => !Object.hasOwn(CHECKS, id));
  if (unknown !== undefined) {
    throw badConfiguration(`${unknown} is not a check. The checks are: ${Object.keys(CHECKS).join(", ")}.`);
  }
  for (const [name, value] of Object.entries(addHeaders({}, headers))) {
    if (name === "authorization") {
      throw badConfiguration(
        "Headers go with every request, those that test for no credential too. Use auth (--auth).",
      );
    }
    if (value.length >= 8) secrets.add({ [name]: value });
  }
}

async function probeCard(target: Target, inspection: Inspection, places: Place[]): Promise<CheckResult[]> {
  const checks: [CheckId, () => Verdicts][] = [
    ["card-tls", () => card.cardTls(inspection)],
    ["tls-version", () => tlsVersion(inspection.home, target.limits.requestMs)],
    ["card-origin", () => card.cardOrigin(places)],
    ["card-security", () => card.cardSecurity(inspection)],
    ["card-secrets", () => card.cardSecrets(inspection)],
    ["card-signature", () => card.cardSignature(inspection)],
    ["card-injection", () => card.cardInjection(inspection)],
    ["card-structure", () => card.cardStructure(inspection)],
  ];
  const results = [];
  for (const [id, check] of checks) results.push(...(await run(target, id, undefined, check)));
  return results;
}

async function probeInterface(target: Target, { label, endpoint }: Place): Promise<CheckResult[]> {
  if ("status" in endpoint) return INTERFACE_CHECKS.map(([id]) => resultOf(id, endpoint, label));
  const session = new Session(target, endpoint);
  const results = [];
  try {
    for (const [id, check] of INTERFACE_CHECKS) results.push(...(await run(target, id, label, () => check(session))));
  } finally {
    const left = await target.budget.undo().finally(() => session.close());
    const verdict = left?.length ? warned(...left) : passed(`Tasks started and ended: ${session.seen.tasks.length}`);
    results.push(resultOf("cleanup", left ? verdict : notRun("The probe started nothing"), label));
  }
  return results;
}

async function run(
  { options }: Target,
  id: CheckId,
  where: string | undefined,
  check: () => Verdicts,
): Promise<CheckResult[]> {
  if (options.skip?.includes(id)) return [resultOf(id, notRun("Skipped on request"), where)];
  options.onCheck?.(id, where);
  return [await unlessBlocked(check)].flat().map((verdict) => resultOf(id, verdict, where));
}

/** With no secret, and of bounded size. */
function publishable(result: CheckResult, secrets: Secrets): CheckResult {
  const clean = (line: string): string => secrets.redact(line).slice(0, MAX_LINE_LENGTH);
  const evidence = result.evidence.slice(0, MAX_EVIDENCE_LINES).map(clean);
  const more = result.evidence.length - evidence.length;
  if (more > 0) evidence.push(`And ${more} more`);
  return { ...result, evidence, ...(result.interface && { interface: clean(result.interface) }) };
}
