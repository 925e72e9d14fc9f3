import { A2AError } from "../errors.js";
import type { OperationName, RequestOf, ResultOf } from "../operations.js";
import { isObject } from "../proto-json.js";
import type { Dialect, Route, Version } from "./dialect.js";
import type { Fields } from "./fields.js";

/** How one operation differs from 1.0. A conversion that is left out changes nothing. */
export interface Codec<Name extends OperationName> {
  method?: string;
  encodeRequest?(request: RequestOf<Name>): unknown;
  decodeRequest?(params: Fields): Fields;
  /** The client's own name for the task that the request is about. */
  alias?(params: Fields): string | undefined;
  encodeResult?(result: ResultOf<Name>, alias?: string): unknown;
  decodeResult?(result: unknown): unknown;
}

export type Codecs = { readonly [Name in OperationName]?: Codec<Name> };

/** An older dialect, from a row for each operation that it has. */
export function buildDialect(
  version: Version,
  routes: readonly Route[],
  eventEncoder: Dialect["eventEncoder"],
  codecs: Codecs,
): Dialect {
  function codecOf<Name extends OperationName>(operation: Name): Codec<Name> {
    const codec = codecs[operation];
    if (codec) return codec;
    throw new A2AError(
      "UNSUPPORTED_OPERATION",
      `A2A ${version} has no ${operation} in this binding. It needs A2A 1.0.`,
    );
  }
  return {
    version,
    methods: Object.fromEntries(
      Object.entries(codecs).flatMap(([name, { method }]) => (method ? [[name, method]] : [])),
    ),
    routes,
    eventEncoder,
    decodeRequest(operation, given) {
      if (!isObject(given)) return { params: given };
      const { decodeRequest, alias } = codecOf(operation);
      const params = decodeRequest ? decodeRequest(given) : given;
      if (given.tenant !== undefined) params.tenant = given.tenant;
      return { params, alias: alias?.(given) };
    },
    encodeResult(operation, result, alias) {
      const { encodeResult } = codecOf(operation);
      return encodeResult ? encodeResult(result, alias) : result;
    },
    encodeRequest(operation, request) {
      const { encodeRequest } = codecOf(operation);
      return encodeRequest ? encodeRequest(request) : request;
    },
    decodeResult(operation, result) {
      const { decodeResult } = codecOf(operation);
      return decodeResult ? decodeResult(result) : result;
    },
  };
}
