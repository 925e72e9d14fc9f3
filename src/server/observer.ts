import type { Logger } from "pino";
import type { AlertSink } from "../audit/alert.js";
import type { SigningKeys } from "../identity/signing-keys.js";
import type { TaskState } from "../protocol/types.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { Store } from "../store/contract.js";
import type { Hop } from "./hop.js";

export interface ObserverOptions {
  alerts?: { onAlert?: AlertSink };
}

/** Turns what a server does into audit records, alerts and metrics. There is one for each open store. */
export interface Observer {
  readonly alert: AlertSink;
  /** Once for each request, just before its answer. It never rejects. */
  inbound(hop: Hop): Promise<void> | undefined;
  outbound(record: AuditRecord): void;
  /** A turn ended in `state`, or a task was put in it from outside its turn. */
  taskSettled(agent: string, state: TaskState): void;
  /** Call it before closing the store. */
  close(): Promise<void>;
}

export async function openObserver(
  options: ObserverOptions,
  { store, log }: { store: Store; keys: SigningKeys; log: Logger },
): Promise<Observer> {
  const append = (record: AuditRecord): Promise<void> =>
    store.audit.append(record).catch((err) => log.error({ err, record }, "An audit record could not be stored"));
  return {
    alert(alert) {
      log.warn({ alert }, alert.message);
      options.alerts?.onAlert?.(alert);
    },
    inbound: (hop) => (hop.committed ? undefined : append(hop.audit)),
    outbound: (record) => void append(record),
    taskSettled() {},
    async close() {},
  };
}
