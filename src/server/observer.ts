import type { Logger } from "pino";
import type { AlertSink } from "../audit/alert.js";
import { AlertHub, type AlertListener } from "../audit/alert-hub.js";
import type { AlertWebhook, AlertWebhookOptions } from "../audit/alert-webhook.js";
import { Checkpointer, type CheckpointOptions } from "../audit/checkpoint.js";
import { Floods } from "../audit/floods.js";
import { Routine } from "../audit/routine.js";
import { endTrace } from "../audit/tracing.js";
import { TrafficRecorder } from "../audit/traffic.js";
import type { SigningKeys } from "../identity/signing-keys.js";
import { resolveLimits } from "../protocol/limits.js";
import { stateName } from "../protocol/states.js";
import { TASK_STATES, type TaskState } from "../protocol/types.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { Store } from "../store/contract.js";
import type { Hop } from "./hop.js";
import type { Metrics, MetricsOptions } from "./observer-metrics.js";
import { ProbeDetector } from "./observer-probing.js";
import { DEFAULT_THRESHOLDS, RateDetector, type Thresholds } from "./observer-rates.js";

export interface ObserverOptions {
  alerts?: {
    /** Is called once for each alert, and not for its repeats. */
    onAlert?: AlertListener;
    webhook?: AlertWebhookOptions;
    thresholds?: Partial<Thresholds>;
  };
  audit?: CheckpointOptions;
  /** Serves Prometheus metrics on a listener of their own. */
  metrics?: MetricsOptions;
}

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
  const { onAlert, thresholds: given } = options.alerts ?? {};
  const thresholds = resolveLimits(DEFAULT_THRESHOLDS, given, "alerts.thresholds");
  const { checkpointMs } = resolveLimits(
    { checkpointMs: 60_000 },
    { checkpointMs: options.audit?.checkpointMs },
    "audit",
  );
  const webhook = await openWebhook(options.alerts?.webhook, keys);
  const { metrics, metricsUrl } = await openMetrics(options.metrics, log);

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
  const signingKey = async () => (await keys.get()).es256;
  const checkpoints = new Checkpointer(store.audit, signingKey, log, options.audit?.onCheckpoint);

  /** Commits keep their order, so this resolves after every earlier one. */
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
    metricsUrl,
    inbound(hop): Promise<void> | undefined {
      const { audit, error } = hop;
      const ms = performance.now() - hop.startedAt;
      traffic.request(audit.outcome, ms);
      metrics?.inbound(hop, ms);
      rates.see(hop);
      if (error) probes.see(hop);
      endTrace(hop.trace, audit);
      if (hop.committed) return undefined;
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

async function openWebhook(
  options: AlertWebhookOptions | undefined,
  keys: SigningKeys,
): Promise<AlertWebhook | undefined> {
  if (!options) return undefined;
  const { AlertWebhook } = await import("../audit/alert-webhook.js");
  return new AlertWebhook(options, async () => (await keys.get()).ed25519.privateKey);
}

async function openMetrics(
  options: MetricsOptions | undefined,
  log: Logger,
): Promise<{ metrics?: Metrics; metricsUrl?: string }> {
  if (!options) return {};
  const metrics = new (await import("./observer-metrics.js")).Metrics();
  const metricsUrl = await metrics.listen(options, log);
  log.info({ url: metricsUrl }, "Serving metrics");
  return { metrics, metricsUrl };
}
