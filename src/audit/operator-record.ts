import { hostname } from "node:os";
import type { AuditRecord } from "../store/audit-contract.js";

/** The record of something that an operator did to `target`. The name is what their shell says, and proves nothing. */
export function operatorRecord(method: string, target: string): AuditRecord {
  const caller = `${process.env.USER ?? process.env.USERNAME ?? "operator"}@${hostname()}`;
  const ts = new Date().toISOString();
  return { ts, direction: "in", caller, callee: target, method, outcome: "ok", auth_scheme: "store-access" };
}
