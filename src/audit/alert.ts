export const ALERT_TYPES = [
  "card_drift",
  "new_sensitive_skill",
  "cross_tenant_read",
  "task_probing",
  "blocked_webhook",
  "empty_completion",
  "card_injection",
  "stream_violation",
  "auth_failure_rate",
  "extended_card_volume",
] as const;

export type AlertType = (typeof ALERT_TYPES)[number];

export interface Alert {
  type: AlertType;
  /** The peer or caller that it is about. Alerts with the same type and subject are duplicates. */
  subject: string;
  /** Tells apart alerts about one subject that are no duplicates, such as two different changes of a card. */
  variant?: string;
  /** What happened. */
  message: string;
  /** What to do about it. */
  action: string;
  details?: Record<string, unknown>;
}

/** Takes an alert without blocking, and never throws. */
export type AlertSink = (alert: Alert) => void;

/** An alert as it is stored, logged and sent. */
export interface AlertRecord extends Alert {
  /** Ids sort by time. */
  id: string;
  /** ISO 8601, of the first time that it happened. */
  ts: string;
  /** How often it happened, and when last, within the hour after `ts`. */
  count: number;
  last_ts: string;
  acknowledged_ts?: string;
  /** When its change of a card was last put aside in the console. */
  dismissed_ts?: string;
}
