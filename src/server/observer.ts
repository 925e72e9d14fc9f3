import type { Logger } from "pino";
import type { AlertSink } from "../audit/alert.js";
import { AlertHub } from "../audit/alert-hub.js";
import type { AlertWebhook, AlertWebhookOptions } from "../audit/alert-webhook.js";
import { Checkpointer } from "../audit/checkpoint.js";
import { Floods } from "../audit/floods.js";
import { Routine } from "../audit/routine.js";
import { endTrace } from "../audit/tracing.js";
import { TrafficRecorder } from "../audit/traffic.js";
import type { SigningKey, SigningKeys } from "../identity/signing-keys.js";
import { stateName } from "../protocol/states.js";
import { TASK_STATES, type TaskState } from "../protocol/types.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { Store } from "../store/contract.js";
import type { Hop } from "./hop.js";
import { checkObserverOptions, type ObserverOptions } from "./observer-options.js";
import { ProbeDetector } from "./observer-probing.js";
import { DEFAULT_THRESHOLDS, RateDetector } from "./observer-rates.js";

export type { ObserverOptions };

interface ObserverContext {
  store: Store;
  keys: SigningKeys;
  log: Logger;
}

/** Turns what a server does into audit records, alerts and metrics. There is one for each open store. */
export interface Observer {
  readonly alert: AlertSink;
  readonly metricsUrl: string | undefined;
  /** Once for each request, just before its answer. It never rejects. */
  inbound(hop: Hop): Promise<void> | undefined;
  outbound(record: AuditRecord): void;
  /** A turn ended in `state`, or a task was put in it from outside its turn. */
  taskSettled(agent: string, state: TaskState): void;
  /** Call it before closing the store. */
  close(): Promise<void>;
}

const STATE_NAMES = new Map(TASK_STATES.map((state) => [state, stateName(state)]));

export async function openObserver(options: ObserverOptions, context: ObserverContext): Promise<Observer> {
  const { store, keys, log } = context;
  checkObserverOptions(options);
  const { onAlert } = options.alerts ?? {};
  const { onCheckpoint, checkpointMs = 60_000 } = options.audit ?? {};
  const thresholds = { ...DEFAULT_THRESHOLDS, ...options.alerts?.thresholds };
  const webhook = await openWebhook(options.alerts?.webhook, keys);
  const metrics = options.metrics && (await (await import("./observer-metrics.js")).openMetrics(options.metrics, log));

  const listeners = [onAlert, webhook?.send.bind(webhook)].filter((listener) => listener !== undefined);
  const hub = new AlertHub(store.entries, log, listeners);
  const alert: AlertSink = (raised) => {
    metrics?.alert(raised.type);
    hub.raise(raised);
  };
  const rates = new RateDetector(thresholds, alert);
  const probes = new ProbeDetector(store, thresholds, alert);
  const floods = new Floods();
  const traffic = new TrafficRecorder(store.entries);
  const signingKey = async (): Promise<SigningKey> => (await keys.get()).es256;
  const checkpoints = new Checkpointer(store.audit, signingKey, log, onCheckpoint);

  let lastAppend: Promise<void> | undefined;
  function append(record: AuditRecord): Promise<void> {
    lastAppend = store.audit.append(record).catch((error: Error) => {
      metrics?.auditFailed();
      log.error({ record, reason: error.message }, "The store did not take this audit record");
    });
    return lastAppend;
  }

  let closing: Promise<void> | undefined;
  // They finish in this order, since each can leave work for a later one.
  const routines = [
    new Routine("look up refused tasks", 250, log, () => probes.classify()),
    new Routine("store alerts", 1000, log, () => hub.flush()),
    new Routine("store traffic totals", 2000, log, () => traffic.flush()),
    new Routine("sum up refusals", 1000, log, async () => {
      for (const summary of floods.take(closing ? Number.POSITIVE_INFINITY : Date.now())) void append(summary);
      await lastAppend;
    }),
    new Routine("make an audit checkpoint", checkpointMs, log, () => checkpoints.publish()),
  ];

  async function close(): Promise<void> {
    for (const routine of routines) await routine.finish();
    await Promise.all([webhook?.close(), metrics?.close()]);
  }

  return {
    alert,
    metricsUrl: metrics?.url,
    inbound(hop): Promise<void> | undefined {
      const { audit, error } = hop;
      const ms = performance.now() - hop.startedAt;
      traffic.request(audit.outcome, ms);
      metrics?.inbound(hop, ms);
      rates.see(hop);
      if (error) probes.see(hop);
      endTrace(hop.trace, audit);
      if (hop.committed) return audit.outbound_urls && append(inlineRegistration(audit));
      const costless = error && (audit.caller === "anonymous" || error.code === "RATE_LIMITED");
      return costless && floods.absorb(audit) ? undefined : append(audit);
    },
    outbound(record): void {
      metrics?.outbound(record);
      void append(record);
    },
    taskSettled(agent, state): void {
      const name = STATE_NAMES.get(state) as string;
      traffic.taskSettled(name);
      metrics?.taskSettled(agent, name);
    },
    close: () => (closing ??= close()),
  };
}

/** A webhook that came inside a message gets the record that it would have had on its own. */
function inlineRegistration({ message_sha256: _, content_type_tags: __, ...send }: AuditRecord): AuditRecord {
  return { ...send, method: "CreateTaskPushNotificationConfig", outcome: "ok" };
}

async function openWebhook(
  options: AlertWebhookOptions | undefined,
  keys: SigningKeys,
): Promise<AlertWebhook | undefined> {
  if (!options) return undefined;
  const { AlertWebhook } = await import("../audit/alert-webhook.js");
  return new AlertWebhook(options, async () => (await keys.get()).ed25519.privateKey);
}
