export { type Authorization, authorize } from "../client/authorization.js";
export { type Capability, cardDigest, issueCapability } from "../delegation/capability.js";
export { type GrantRules, GrantVerifier } from "../delegation/grant-verifier.js";
export {
  type GrantSigner,
  type GrantTerms,
  issueGrant,
  localGrantSigner,
  type NarrowTerms,
  narrowGrant,
} from "../delegation/issue-grant.js";
export {
  type AuthorizationRequest,
  authorizationRequestOf,
  GRANT_HEADER,
  grantPart,
} from "../protocol/authorization.js";
