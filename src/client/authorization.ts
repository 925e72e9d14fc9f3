import type { JWK } from "jose";
import { encryptCredential } from "../delegation/credential-envelope.js";
import { getText, issuerUrl } from "../identity/issuer-metadata.js";
import { JWKS_PATH } from "../identity/signing-keys.js";
import { type AuthorizationRequest, authorizationRequestOf } from "../protocol/authorization.js";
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

/** Answers the request of a task in AUTH_REQUIRED. With no content, it renews the caller's token. */
export async function authorize(
  peer: Peer,
  task: Task,
  { grant, credential, askedBy, decline }: Authorization = {},
): Promise<Task> {
  const request = authorizationRequestOf(task);
  if (!request) {
    throw new A2AError(
      "UNSUPPORTED_OPERATION",
      `Task ${task.id} has no request that can be answered this way. Follow its status message`,
    );
  }
  const encryptedCredential =
    credential === undefined ? undefined : await encryptFor(peer, request, credential, askedBy);
  return peer.call("AuthorizeTask", { id: task.id, requestId: request.id, grant, encryptedCredential, decline });
}

async function encryptFor(
  peer: Peer,
  request: AuthorizationRequest,
  credential: string,
  askedBy?: string,
): Promise<string> {
  if (request.type !== "credential") throw new A2AError("INVALID_PARAMS", "The task does not ask for a credential");
  const asker = withSlash(request.agent);
  if (askedBy === undefined && [peer.url, peer.endpoint.url].map(withSlash).includes(asker)) {
    return encryptCredential(credential, request);
  }
  if (askedBy === undefined || withSlash(askedBy) !== asker) {
    const message = `The credential would go to ${JSON.stringify(request.agent)}. If you mean that, name it as askedBy (--asked-by)`;
    throw new A2AError("UNTRUSTED_PEER", message);
  }
  const { keys } = JSON.parse(await getText(issuerUrl(asker + JWKS_PATH, "askedBy"))) as { keys?: JWK[] };
  return encryptCredential(credential, request, keys ?? []);
}

function withSlash(url: string): string {
  return url.replace(/\/?$/, "/");
}
