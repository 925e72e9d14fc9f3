// What is enforced on callers. The file sets it for all upstreams, and an upstream may replace any one setting.

import * as z from "zod";
import { DEFAULT_PUSH_LIMITS } from "../../engine/push/limits.js";
import { AllowList } from "../../net/allow-list.js";
import { OutboundGuard } from "../../net/guard.js";
import { badConfiguration } from "../../protocol/errors.js";
import { PushGuards } from "../../server/push-guards.js";
import type { GatewayOptions } from "../options.js";
import { authSchema } from "./auth.js";
import { allowSchema, operationNames, ownerSchema } from "./callers.js";
import { count, fileIn, flag, limitsLike, made, milliseconds, text, texts, whole } from "./fields.js";
import { oauthClientFields } from "./oauth-client.js";

const destinations = z.array(made(text, (entry) => new AllowList([entry]) && entry));

const jsonSchema = made(z.record(z.string(), z.unknown()), (schema) => {
  try {
    return z.fromJSONSchema(schema);
  } catch (error) {
    throw badConfiguration(`This JSON Schema cannot be enforced: ${(error as Error).message}`);
  }
});

const grants = z
  .strictObject({
    issuers: z.array(z.union([text, z.strictObject({ issuer: text, jwksUri: text })])),
    delegates: texts,
    audience: z.union([text, texts]),
    approvers: texts,
    maxDepth: whole(0),
    maxLifetimeMs: milliseconds,
    dangerouslyAllowSelfApproval: flag,
  } satisfies Record<keyof NonNullable<GatewayOptions["grants"]>, z.ZodType>)
  .partial();

const grant = z
  .strictObject({
    action: text,
    object: text,
    description: text.optional(),
    approvers: texts.optional(),
    issuers: texts.optional(),
  })
  .transform((need): GatewayOptions["grant"] => (task) => ({ ...need, arguments: task.message.parts }))
  .describe("The approval that each task needs before the upstream hears of it");

export interface Rules
  extends Partial<
    Pick<
      GatewayOptions,
      | "auth"
      | "owner"
      | "scopes"
      | "grants"
      | "grant"
      | "pages"
      | "push"
      | "inputModes"
      | "outputModes"
      | "data"
      | "produces"
      | "turnMs"
      | "deduplicateMs"
      | "retentionMs"
      | "olderVersions"
      | "extendedCard"
    >
  > {
  allow?: GatewayOptions["policy"];
  files?: Pick<GatewayOptions, "fileGuard" | "inlineFiles">;
}

export function ruleFields(folder: string): z.ZodRawShape {
  const network = { allow: destinations, proxy: text, ca: fileIn(folder) };
  const push = z.strictObject({
    ...network,
    tenants: z.record(text, destinations),
    dangerouslyAllowAnyPublicHost: flag,
    limits: limitsLike(DEFAULT_PUSH_LIMITS),
  });
  const login = z.strictObject({
    ...oauthClientFields(folder),
    scopes: texts.optional(),
    parameters: z.record(text, z.string()).optional(),
    subjectClaim: text.optional(),
  });
  const files = z.strictObject({ ...network, inline: flag });
  const fields: { [Name in keyof Rules]-?: z.ZodType<Rules[Name]> } = {
    auth: authSchema(folder),
    owner: ownerSchema,
    scopes: z.partialRecord(operationNames, texts),
    allow: allowSchema,
    grants,
    grant,
    pages: z.strictObject({ login, approvers: texts.min(1) }).describe("A web page on which people give `grant`"),
    push: made(push.partial(), (options) => {
      const { limits: _, ...targets } = options;
      return new PushGuards(targets) && options;
    }).describe("Where callers' webhooks may point"),
    files: made(files.partial(), ({ inline, ...guard }) => ({
      fileGuard: new OutboundGuard(guard),
      inlineFiles: inline,
    })).describe("Where the URLs of file parts may point"),
    inputModes: texts.min(1),
    outputModes: texts.min(1),
    data: jsonSchema.describe("The JSON Schema of the data part that a task starts with"),
    produces: z.strictObject({ artifacts: whole(0), mediaType: text, schema: jsonSchema }).partial(),
    turnMs: milliseconds,
    deduplicateMs: z.union([whole(0), z.literal(false)]),
    retentionMs: count,
    olderVersions: flag,
    extendedCard: flag,
  };
  const named = Object.entries(fields).map(([id, schema]) => [id, schema.meta({ ...schema.meta(), id }).optional()]);
  return Object.fromEntries(named);
}
