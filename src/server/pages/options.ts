import * as z from "zod";
import type { Claims } from "../../identity/claims.js";
import type { Caller } from "../../identity/contract.js";
import type { OAuthClientOptions } from "../../identity/oauth-client.js";
import type { ApprovalRequest, AuthorizationRequest } from "../../protocol/authorization.js";

export interface FlowOptions extends OAuthClientOptions {
  scopes?: readonly string[];
  /** More for the authorization request, such as `acr_values` or `audience`. A `resource` goes to the token endpoint too. */
  parameters?: Readonly<Record<string, string>>;
}

export interface LoginOptions extends FlowOptions {
  /** The ID token's claim that names a person, as access tokens and lists of approvers do. The default is `sub`. */
  subjectClaim?: string;
}

export interface CredentialOptions extends FlowOptions {
  /** The provider's tokens are given only to a handler that asks for this origin. */
  origin: string;
}

export interface PagesOptions {
  /** The OpenID Connect client by which people log in. */
  login: LoginOptions;
  /** Who may approve: their subjects, or a test of the ID token's claims. Without it, there is no approval page. */
  approvers?: readonly string[] | ((claims: Claims, request: ApprovalRequest) => boolean | Promise<boolean>);
  /** The OAuth provider for each name that handlers give to `needCredential`. */
  credentials?: Readonly<Record<string, CredentialOptions>>;
  /** Whether the person who logged in is the task's caller. By default, both must have one issuer and subject. */
  isCaller?(claims: Claims, caller: Caller): boolean | Promise<boolean>;
}

const text = z.string().min(1);

const flow = {
  issuer: text,
  metadata: z.looseObject({ authorization_endpoint: text, token_endpoint: text }).optional(),
  clientId: text,
  clientSecret: text.optional(),
  privateKey: z.unknown().optional(),
  certificate: z.unknown().optional(),
  scopes: z.array(text).optional(),
  parameters: z.record(text, z.string()).optional(),
} satisfies Record<keyof FlowOptions, z.ZodType>;

export const pagesSchema = z
  .strictObject({
    login: z.strictObject({ ...flow, subjectClaim: text.optional() }),
    approvers: z.union([z.array(text).min(1), z.function()], "expected a list of subjects, or a function").optional(),
    credentials: z
      .record(z.string().regex(/^[\w-]+$/), z.strictObject({ ...flow, origin: z.url({ protocol: /^https?$/ }) }))
      .optional(),
    isCaller: z.function().optional(),
  } satisfies Record<keyof PagesOptions, z.ZodType>)
  .refine(
    ({ approvers, credentials }) => approvers || credentials,
    "needs approvers or credentials. Logging in does not make anyone an approver",
  );

/** Beneath the agent's URL. */
export const PAGE_PATH = "authorize";

/** The link at which a person answers a request, if the operator has set up a page for it. */
export function linkTo(
  { approvers, credentials = {} }: PagesOptions,
  request: AuthorizationRequest,
): string | undefined {
  const hasPage =
    request.type === "credential"
      ? Object.entries(credentials).some(
          ([name, { origin }]) => name === request.name && new URL(origin).origin === request.origin,
        )
      : request.type === "approval" && approvers !== undefined;
  return hasPage ? `${request.agent}${PAGE_PATH}?request=${request.id}` : undefined;
}
