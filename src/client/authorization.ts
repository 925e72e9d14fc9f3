import type { JWK } from "jose";
import { encryptCredential } from "../delegation/credential-envelope.js";
import { getText, issuerUrl } from "../identity/issuer-metadata.js";
import { JWKS_PATH } from "../identity/signing-keys.js";
import {
  type AuthorizationRequest,
  authorizationRequestOf,
  type CredentialRequest,
} from "../protocol/authorization.js";
import { A2AError } from "../protocol/errors.js";
import type { Task } from "../protocol/types.js";
import type { Peer } from "./peer.js";

export interface Authorization {
  /** For a request for approval. */
  grant?: string;
  /** For a request for a credential. It is encrypted for the agent that asks. */
  credential?: string;
  /** The URL of the agent that you mean the credential for, when that is not the one that you called. */
  askedBy?: string;
  decline?: boolean;
}

const WANTED = { approval: "a grant", credential: "a credential", token: "a fresh token, and nothing else" };

/** Answers the request of a task in AUTH_REQUIRED. With no content, it renews the caller's token. */
export async function authorize(peer: Peer, task: Task, authorization: Authorization = {}): Promise<Task> {
  const { grant, credential, askedBy, decline } = authorization;
  const request = authorizationRequestOf(task);
  if (!request) {
    throw new A2AError(
      "UNSUPPORTED_OPERATION",
      `Task ${task.id} has no request that can be answered this way. Follow its status message`,
    );
  }
  const answering = { id: task.id, requestId: request.id };
  if (decline) return peer.call("AuthorizeTask", { ...answering, decline });
  if (!fits(request, authorization)) {
    throw new A2AError("INVALID_PARAMS", `The task asks for ${WANTED[request.type]}, so this answer was not sent`);
  }
  const encryptedCredential =
    request.type === "credential" ? await encryptFor(peer, task, request, credential as string, askedBy) : undefined;
  return peer.call("AuthorizeTask", { ...answering, grant, encryptedCredential });
}

/** No secret is sent that was not asked for. */
function fits({ type }: AuthorizationRequest, { grant, credential }: Authorization): boolean {
  return Boolean(grant) === (type === "approval") && Boolean(credential) === (type === "credential");
}

async function encryptFor(
  peer: Peer,
  task: Task,
  request: CredentialRequest,
  credential: string,
  askedBy?: string,
): Promise<string> {
  const asker = withSlash(request.agent);
  // A child can write any name into its request, but no agent passes up one that bears the id of its own task.
  const isPeersOwn = request.taskId === task.id && namesOf(peer).includes(asker);
  if (askedBy === undefined && isPeersOwn) return encryptCredential(credential, request);
  if (askedBy === undefined || withSlash(askedBy) !== asker) {
    const message = `The credential would go to ${JSON.stringify(request.agent)}. If you mean that, name it as askedBy (--asked-by)`;
    throw new A2AError("UNTRUSTED_PEER", message);
  }
  const { keys } = JSON.parse(await getText(issuerUrl(asker + JWKS_PATH, "askedBy"))) as { keys?: JWK[] };
  return encryptCredential(credential, request, keys ?? []);
}

/** An agent that shares its endpoint is known by its tenant's URL. */
function namesOf({ url, endpoint }: Peer): string[] {
  return [url, endpoint.url, withSlash(endpoint.url) + (endpoint.tenant ?? "")].map(withSlash);
}

function withSlash(url: string): string {
  return url.replace(/\/?$/, "/");
}
