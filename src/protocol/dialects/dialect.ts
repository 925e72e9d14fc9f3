import type { OperationName, RequestOf, ResultOf, UnaryOperation } from "../operations.js";
import type { StreamResponse } from "../types.js";

/** "0.3" covers 0.2 too. "0.1" is the April 2025 preview. */
export type Version = "1.0" | "0.3" | "0.1";

export interface Route {
  operation: OperationName;
  method: "GET" | "POST" | "DELETE";
  /** Relative to the interface's URL. `{name}` stands for a field of the request. */
  path: string;
}

export interface DecodedRequest {
  /** In the shape of 1.0, but not yet validated. */
  params: unknown;
  /**
   * The name that a preview client chose for its task. It is an alias within the caller's own tasks.
   * Outside a send, a name that is no alias is taken as an id, since 0.3 shares these methods with the preview.
   */
  alias?: string;
}

/** Gives the dialect's events for one of ours, at least one. `final` is true for the last event of a stream. */
export type EventEncoder = (event: StreamResponse, final: boolean) => unknown[];

/** One JSON spelling of the protocol, as a codec to and from 1.0. It holds no policy and validates nothing. */
export interface Dialect {
  readonly version: Version;
  /** JSON-RPC method names. An operation that the dialect lacks has none. */
  readonly methods: Readonly<Partial<Record<OperationName, string>>>;
  /** REST routes. A client uses the first one of an operation. */
  readonly routes: readonly Route[];
  /** A send cannot ask for its answer before the task has ended or paused. */
  readonly alwaysBlocks?: true;

  decodeRequest(operation: OperationName, params: unknown): DecodedRequest;
  encodeResult<Name extends UnaryOperation>(operation: Name, result: ResultOf<Name>, alias?: string): unknown;
  /** One for each stream, since an event's spelling may depend on those before it. */
  eventEncoder(alias?: string): EventEncoder;

  encodeRequest<Name extends OperationName>(operation: Name, request: RequestOf<Name>): unknown;
  /** A result, or one event of a stream, in the shape of 1.0 but not yet validated. */
  decodeResult(operation: OperationName, result: unknown): unknown;
}
