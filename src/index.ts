export type { Grant, GrantNeed } from "./delegation/grant.js";
export type { GrantRules } from "./delegation/grant-verifier.js";
export { entraOnBehalfOf, localExchange, tokenExchange } from "./delegation/token-exchange.js";
export type { ArtifactOptions, ArtifactUpdate, ArtifactWriter } from "./engine/artifact-writer.js";
export type { ChildOptions } from "./engine/authority/children.js";
export { type PeerAgent, type PeerOptions, peer } from "./engine/authority/peer-agent.js";
export type { CredentialNeed } from "./engine/authority/requests.js";
export type { ConversationEntry, ConversationOptions } from "./engine/conversation.js";
export type { Outcome } from "./engine/outcome.js";
export { type Skill, type SkillResult, skill } from "./engine/skill.js";
export type { StepFunction, StepOptions } from "./engine/steps.js";
export type { StatusOptions, TaskContext } from "./engine/task-context.js";
export * from "./exports/client.js";
export { allOf, anyOf, dangerouslyAllowAnyone } from "./identity/auth.js";
export type { Auth, Caller } from "./identity/contract.js";
export { hashPassword } from "./identity/passwords.js";
export { type ApiKeyOptions, apiKeys } from "./identity/schemes/api-keys.js";
export { type BasicAuthOptions, basicAuth } from "./identity/schemes/basic.js";
export { type IntrospectionOptions, introspection } from "./identity/schemes/introspection.js";
export { type JwtOptions, jwt } from "./identity/schemes/jwt.js";
export {
  type LocalIssuerOptions,
  type LocalTokenOptions,
  localIssuer,
  mintLocalToken,
} from "./identity/schemes/local-issuer.js";
export { type MutualTlsOptions, mutualTls } from "./identity/schemes/mutual-tls.js";
export { auth0, type EntraOptions, entra, keycloak, okta } from "./identity/schemes/presets.js";
export { type SpiffeOptions, spiffeJwt, spiffeX509 } from "./identity/schemes/spiffe.js";
export type * from "./protocol/card-types.js";
export { SKILL_EXTENSION } from "./protocol/extensions.js";
export type { Content } from "./protocol/parts.js";
export type * from "./protocol/types.js";
export { type Agent, defineAgent, type PolicyQuestion } from "./server/define-agent.js";
export { type Executor, fromExecutor } from "./server/executor/from-executor.js";
export type { Limits } from "./server/limits.js";
export type { PagesOptions } from "./server/pages/options.js";
export type { PushOptions } from "./server/push.js";
export { type ServeOptions, type Server, serve } from "./server/serve.js";
export { type OpenSite, openSite, type SiteOptions } from "./server/site.js";
export type { StoreProvider } from "./store/contract.js";
export { postgres, sqlite, storeAt } from "./store/providers.js";
