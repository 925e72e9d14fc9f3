// The seam between the bindings and the pipeline. A binding only decodes and encodes. It holds no policy.

import type { Logger } from "pino";
import type { EventStream } from "../engine/event-stream.js";
import type { Presented } from "../identity/contract.js";
import type { Admit } from "../net/json.js";
import type { AgentCard, Binding } from "../protocol/card-types.js";
import type { DecodedRequest, Dialect } from "../protocol/dialects/dialect.js";
import type { A2AError } from "../protocol/errors.js";
import type { OperationName } from "../protocol/operations.js";
import type { Limits } from "./limits.js";

export interface Call extends DecodedRequest {
  operation: OperationName;
  dialect: Dialect;
}

/** One request, in any binding. */
export interface Exchange extends Presented {
  readonly binding: Binding;
  /** Reads the body and negotiates the version. The pipeline calls it only for an authenticated caller. */
  decode(admit: Admit): Call | Promise<Call>;
  /** Calls `listener` if the caller goes away before the answer. Only the latest listener is kept. */
  onAbort(listener: () => void): void;
}

/** `extensions` are the activated ones, to be named in the answer's `A2A-Extensions` header. */
export type Reply =
  | { result: unknown; extensions: readonly string[] }
  | { stream: EventStream; extensions: readonly string[] }
  | { error: A2AError };

/** The agents behind one base URL: one agent, or several that the `tenant` field tells apart. */
export interface Endpoint {
  /** The public base URL, with a slash at its end. */
  readonly url: URL;
  /** Each agent's public card by tenant. An agent that needs no tenant is under "". */
  readonly cards: ReadonlyMap<string, AgentCard>;
  /** Runs the pipeline. It never rejects, and an error in the reply has a wire code and is safe to show. */
  handle(exchange: Exchange): Promise<Reply>;
}

/** A plain HTTP resource beside the protocol, such as a key set, a health check or the approval page. */
export type Resource = (request: Request, presented: Presented) => Response | Promise<Response>;

/** Everything that one process serves. The listeners and adapters are built on it. */
export interface Site {
  readonly endpoints: readonly Endpoint[];
  /** By the path of their public URL. */
  readonly resources: ReadonlyMap<string, Resource>;
  readonly limits: Limits;
  /** Origins whose pages may call. CORS is off when there are none. */
  readonly corsOrigins: readonly string[];
  readonly wantsClientCertificate: boolean;
  readonly log: Logger;
  /** The card as a dialect's clients read it, signed. */
  publish(card: AgentCard, version: Dialect["version"]): Promise<object>;
}
