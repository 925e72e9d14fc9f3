export { connect } from "../client/connect.js";
export { type ClientCredentialsOptions, clientCredentials } from "../client/credentials/client-credentials.js";
export { bearer, type Credential } from "../client/credentials/credential.js";
export { savedLogin } from "../client/credentials/saved-login.js";
export { apiKey, basic, clientCertificate } from "../client/credentials/static.js";
export {
  type Directory,
  type DirectoryPeer,
  type DirectorySkill,
  type ListedSkill,
  openDirectory,
  type SkillReference,
} from "../client/directory.js";
export * from "../client/discovery/index.js";
export type { ClientLimits } from "../client/limits.js";
export type { CallOptions, ConnectOptions, FollowOptions, SendOptions } from "../client/options.js";
export type { Peer } from "../client/peer.js";
export { type Evidence, type VerifiedReceipt, verifyReceipt } from "../client/receipt.js";
export type { Run } from "../client/run.js";
export type { RunResult } from "../client/run-result.js";
export { type CompareOptions, type RepeatOptions, sendAndCompare, sendWithFallback } from "../client/second-opinion.js";
export { type TextOptions, TextReader } from "../client/text-reader.js";
export type { CompletionContract } from "../protocol/completion-contract.js";
export { A2AError, type ErrorCode } from "../protocol/errors.js";
