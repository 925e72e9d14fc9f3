// What the library takes as functions of the caller, written as data.

import * as z from "zod";
import type { Caller } from "../../identity/contract.js";
import { OPERATIONS, type OperationName } from "../../protocol/operations.js";
import type { Agent, PolicyQuestion } from "../../server/define-agent.js";
import { flag, text, texts } from "./fields.js";

export const operationNames = z.enum(["read", "write", ...(Object.keys(OPERATIONS) as OperationName[])]);

export const ownerSchema: z.ZodType<Agent["owner"]> = z
  .union(
    [z.enum(["caller", "subject", "tenant"]), z.strictObject({ claim: text })],
    "expected caller, subject, tenant, or an object with a claim",
  )
  .transform((by) => (caller: Caller) => {
    if (by === "caller") return undefined;
    const value = typeof by === "string" ? caller[by] : caller.claims[by.claim];
    return typeof value === "string" ? value : undefined;
  })
  .describe("Who shares tasks. A caller without the tenant or claim shares with nobody");

const ruleSchema = z
  .strictObject({
    issuers: texts,
    subjects: texts,
    tenants: texts,
    clients: texts,
    claims: z.record(text, z.union([text, z.number(), flag])),
    operations: z.array(operationNames),
  })
  .partial()
  .refine((rule) => Object.keys(rule).length > 0, "a rule with no condition would allow everyone");

function matches(rule: z.output<typeof ruleSchema>, { caller, operation }: PolicyQuestion): boolean {
  const among = (list: readonly unknown[] | undefined, value: unknown): boolean => list?.includes(value) ?? true;
  return (
    among(rule.issuers, caller.issuer) &&
    among(rule.subjects, caller.subject) &&
    among(rule.tenants, caller.tenant) &&
    among(rule.clients, caller.client) &&
    (among(rule.operations, operation) || among(rule.operations, OPERATIONS[operation].access)) &&
    Object.entries(rule.claims ?? {}).every(([name, value]) => [caller.claims[name]].flat().includes(value))
  );
}

export const allowSchema: z.ZodType<Agent["policy"]> = z
  .array(ruleSchema)
  .transform((rules) => (question: PolicyQuestion) => rules.some((rule) => matches(rule, question)))
  .describe("A request must meet every condition of one rule");
