export type { ArtifactOptions, ArtifactUpdate, ArtifactWriter } from "./engine/artifact-writer.js";
export type { ConversationEntry, ConversationOptions } from "./engine/conversation.js";
export type { Outcome } from "./engine/outcome.js";
export { type Skill, type SkillResult, skill } from "./engine/skill.js";
export type { StepFunction, StepOptions } from "./engine/steps.js";
export type { StatusOptions, TaskContext } from "./engine/task-context.js";
export { allOf, anyOf, dangerouslyAllowAnyone } from "./identity/auth.js";
export type { Auth, Caller } from "./identity/contract.js";
export { hashPassword } from "./identity/passwords.js";
export { apiKeys } from "./identity/schemes/api-keys.js";
export { basicAuth } from "./identity/schemes/basic.js";
export { introspection } from "./identity/schemes/introspection.js";
export { type JwtOptions, jwt } from "./identity/schemes/jwt.js";
export {
  type LocalIssuerOptions,
  type LocalTokenOptions,
  localIssuer,
  mintLocalToken,
} from "./identity/schemes/local-issuer.js";
export { mutualTls } from "./identity/schemes/mutual-tls.js";
export { auth0, entra, keycloak, okta } from "./identity/schemes/presets.js";
export { spiffeJwt, spiffeX509 } from "./identity/schemes/spiffe.js";
export type * from "./protocol/card-types.js";
export { A2AError, type ErrorCode } from "./protocol/errors.js";
export { SKILL_EXTENSION } from "./protocol/extensions.js";
export type { Content } from "./protocol/parts.js";
export type * from "./protocol/types.js";
export { type Agent, defineAgent, type PolicyQuestion } from "./server/define-agent.js";
export type { Limits } from "./server/limits.js";
export type { PushOptions } from "./server/push.js";
export { type ServeOptions, type Server, serve } from "./server/serve.js";
export { type OpenSite, openSite, type SiteOptions } from "./server/site.js";
export type { StoreProvider } from "./store/contract.js";
export { postgres, sqlite, storeAt } from "./store/providers.js";
