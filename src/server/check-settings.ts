// Types do not reach a JavaScript author, and a misspelt option must never be a protection that is silently off.

import * as z from "zod";
import type { GrantRules } from "../delegation/grant-verifier.js";
import type { Skill } from "../engine/skill.js";
import { badConfiguration, describeViolations } from "../protocol/errors.js";
import { OPERATIONS } from "../protocol/operations.js";
import { toViolations } from "../protocol/proto-json.js";
import type { Agent } from "./define-agent.js";
import { DEFAULT_DEDUPLICATE_MS } from "./limits.js";
import { pagesSchema } from "./pages/options.js";
import type { ServeOptions } from "./serve.js";

const text = z.string().min(1);
const texts = z.array(text).optional();
const flag = z.boolean().optional();
const other = z.unknown().optional();
const having = (member: string, expected: string): z.ZodType =>
  z.custom((value) => (value as Record<string, unknown> | undefined)?.[member] !== undefined, expected);
const auth = having("alternatives", "expected jwt({ issuer, audience }), localIssuer() or another scheme");
const store = having("open", "expected sqlite(path) or postgres(url)").optional();
const standardSchema = having(
  "~standard",
  "expected a Standard Schema, such as one of zod, valibot or arktype",
).optional();
const scopes = z.array(z.string().regex(/^[!#-[\]-~]+$/, "a scope has no spaces, quotes or backslashes")).optional();
const modes = z
  .array(z.string().regex(/^[^\s/]+\/[^\s/]/, "expected a media type such as text/plain"))
  .min(1)
  .optional();
const segments = z.string().regex(/^(?!.*\.\.)[\w./-]*$/, "expected letters, digits, dashes, single dots and slashes");

const skillSchema = z.strictObject({
  name: text.optional(),
  description: text,
  tags: texts,
  examples: texts,
  inputModes: modes,
  outputModes: modes,
  data: standardSchema,
  produces: z
    .strictObject({ artifacts: z.int().min(0).optional(), mediaType: text.optional(), schema: standardSchema })
    .optional(),
  scopes,
  auth: auth.optional(),
  grant: z.function().optional(),
  calls: z.array(having("open", "expected peer(url, { auth })")).optional(),
  extended: flag,
  resumable: flag,
  mayReply: flag,
  turnMs: z.int32().positive().optional(),
  run: z.function(),
} satisfies Record<keyof Skill, z.ZodType>);

const agentSchema = z.strictObject({
  name: text,
  description: text,
  id: text.optional(),
  version: text.optional(),
  provider: z.strictObject({ url: z.url(), organization: text }).optional(),
  documentationUrl: z.url().optional(),
  iconUrl: z.url().optional(),
  auth,
  store,
  skills: z
    .record(text, skillSchema)
    .refine((skills) => Object.values(skills).some(({ extended }) => !extended), "needs a skill for the public card"),
  route: z.function().optional(),
  inputModes: modes,
  outputModes: modes,
  extensions: z
    .array(z.strictObject({ uri: text, description: text.optional(), required: flag, params: other }))
    .optional(),
  extendedCard: z.function().optional(),
  owner: z.function().optional(),
  scopes: z.partialRecord(z.enum(["read", "write", ...Object.keys(OPERATIONS)]), scopes).optional(),
  policy: z.function().optional(),
  deduplicateMs: z.union([z.int().min(0), z.literal(false)]).optional(),
  retentionMs: z.int().positive().optional(),
  grants: z
    .strictObject({
      issuers: z.array(z.union([text, z.strictObject({ issuer: text, jwksUri: text })])).optional(),
      delegates: texts,
      audience: z.union([text, texts]).optional(),
      approvers: texts,
      maxDepth: z.int().min(0).optional(),
      maxLifetimeMs: z.int().positive().optional(),
      dangerouslyAllowSelfApproval: flag,
    } satisfies Record<keyof GrantRules, z.ZodType>)
    .optional(),
  pages: pagesSchema.optional(),
  push: z.looseObject({}, "expected an object").optional(),
  fileGuard: having("request", "expected an OutboundGuard").optional(),
  standIn: other,
  olderVersions: flag,
  path: segments.optional(),
  tenant: z
    .string()
    .regex(/^[\w-][\w.-]*$/, "expected letters, digits, '-', '_' and '.'")
    .optional(),
} satisfies Record<keyof Agent, z.ZodType>);

const port = z.int().min(0).max(65_535).optional();

/** Each feature checks what is inside its own option. */
const optionsSchema = z.strictObject({
  url: other,
  port,
  host: text.optional(),
  grpcPort: port,
  grpcUrl: text.optional(),
  tls: other,
  store,
  dataDir: text.optional(),
  limits: other,
  cors: texts,
  log: having("child", "expected a pino logger").optional(),
  alerts: other,
  audit: other,
  metrics: other,
  dangerouslyAllowPlainHttp: flag,
} satisfies Record<keyof ServeOptions, z.ZodType>);

export function checkOptions(options: ServeOptions): void {
  checkSettings(optionsSchema, options, "The server's options are invalid.");
}

export function checkDefinition(definition: Agent): void {
  checkSettings(agentSchema, definition, "The agent's definition is invalid.");
  const { retentionMs, deduplicateMs = DEFAULT_DEDUPLICATE_MS, grants, pages, skills } = definition;
  if (retentionMs !== undefined && retentionMs < (deduplicateMs || 0)) {
    throw badConfiguration(
      `retentionMs must be at least deduplicateMs (${deduplicateMs}), or a repeated message would run twice.`,
    );
  }
  if (!grants && !pages?.approvers && Object.values(skills).some(({ grant }) => grant)) {
    throw badConfiguration(
      "A skill needs a grant, so the agent needs `grants` or `pages.approvers` to say whose count.",
    );
  }
}

export function checkSettings(schema: z.ZodType, settings: unknown, lead: string): void {
  const { error } = schema.safeParse(settings);
  if (error) throw badConfiguration(`${lead} ${describeViolations(toViolations(error.issues))}`);
}
