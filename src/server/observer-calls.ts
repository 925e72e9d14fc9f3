import type { Logger } from "pino";
import type { AlertSink } from "../audit/alert.js";
import { defaultLog } from "../audit/log.js";
import type { AuditRecord } from "../store/audit-contract.js";
import type { StoreProvider } from "../store/contract.js";
import type { ObserverOptions } from "./observer.js";
import { Storages } from "./storages.js";

export interface ObserveCallsOptions extends ObserverOptions {
  /** This program's name, which becomes the `caller` of its records. */
  name: string;
  store: StoreProvider;
  log?: Logger;
}

export interface CallObserver {
  /** To be spread into the options of `connect`. */
  readonly hooks: { alert: AlertSink; audit: (record: AuditRecord) => void };
  readonly metricsUrl: string | undefined;
  close(): Promise<void>;
}

/** Gives a program that calls agents the audit log, the alerts and the metrics that a server has. */
export async function observeCalls(options: ObserveCallsOptions): Promise<CallObserver> {
  const storages = new Storages(options, options.log ?? defaultLog());
  const { observer } = await storages.open(options.store).catch(async (error) => {
    await storages.close();
    throw error;
  });
  let closing: Promise<void> | undefined;
  return {
    hooks: { alert: observer.alert, audit: (record) => observer.outbound({ ...record, caller: options.name }) },
    metricsUrl: observer.metricsUrl,
    close: () => (closing ??= storages.close()),
  };
}
