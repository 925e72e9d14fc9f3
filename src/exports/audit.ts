export type { Alert, AlertRecord, AlertType } from "../audit/alert.js";
export { type CallObserver, type ObserveCallsOptions, observeCalls } from "../server/observer-calls.js";
export type { AuditRecord } from "../store/audit-contract.js";
