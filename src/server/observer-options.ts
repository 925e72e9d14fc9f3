import * as z from "zod";
import type { AlertListener } from "../audit/alert-hub.js";
import type { AlertWebhookOptions } from "../audit/alert-webhook.js";
import type { CheckpointOptions } from "../audit/checkpoint.js";
import { checkSettings } from "./check-settings.js";
import type { MetricsOptions } from "./observer-metrics.js";
import { DEFAULT_THRESHOLDS, type Thresholds } from "./observer-rates.js";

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

export function checkObserverOptions({ alerts, audit, metrics }: ObserverOptions): void {
  if (alerts === undefined && audit === undefined && metrics === undefined) return;
  const positive = z.int32().positive();
  const webhook = z.strictObject({
    url: z.string(),
    headers: z
      .record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[ -~]*$/, "expected printable ASCII"))
      .optional(),
    dangerouslyAllowHttp: z.boolean().optional(),
  });
  const thresholds = z.partialRecord(z.enum(Object.keys(DEFAULT_THRESHOLDS)), positive);
  const schema = z.object({
    alerts: z.strictObject({ onAlert: z.function(), webhook, thresholds }).partial(),
    audit: z.strictObject({ onCheckpoint: z.function(), checkpointMs: positive }).partial(),
    metrics: z.strictObject({ port: z.int().min(0).max(65_535), host: z.string().min(1).optional() }),
  });
  checkSettings(schema.partial(), { alerts, audit, metrics }, "The options are invalid.");
}
