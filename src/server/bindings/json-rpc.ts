// The JSON-RPC binding (specification 9).

import type { Admit } from "../../net/json.js";
import type { Dialect } from "../../protocol/dialects/dialect.js";
import { DIALECTS, parseVersion, versionNotSupported } from "../../protocol/dialects/index.js";
import { inOwnTerms } from "../../protocol/dialects/own-terms.js";
import { unversioned } from "../../protocol/dialects/unversioned.js";
import { v1 } from "../../protocol/dialects/v1.js";
import { v03 } from "../../protocol/dialects/v03.js";
import { A2AError } from "../../protocol/errors.js";
import type { OperationName } from "../../protocol/operations.js";
import { isObject } from "../../protocol/proto-json.js";
import { mappingOf, toJsonRpcError } from "../../protocol/wire-errors.js";
import type { Call, Site } from "../exchange.js";
import { HttpExchange } from "./http-exchange.js";
import type { HttpPort } from "./http-port.js";
import type { JsonRpcTarget } from "./router.js";

type Methods = ReadonlyMap<string, { dialect: Dialect; operation: OperationName }>;

/** Where dialects share a name, the last one has it. */
function methodsOf(...dialects: Dialect[]): Methods {
  return new Map(
    dialects.flatMap((dialect) =>
      Object.entries(dialect.methods).map(([operation, method]) => [
        method,
        { dialect, operation: operation as OperationName },
      ]),
    ),
  );
}

const BY_VERSION = new Map(DIALECTS.JSONRPC.map((dialect) => [dialect.version, methodsOf(dialect)]));

/** No version means 0.3, unless the name exists only in another dialect. */
const UNVERSIONED = methodsOf(...DIALECTS.JSONRPC, unversioned);

function invalid(reason: string): A2AError {
  return new A2AError("INVALID_REQUEST", `Invalid JSON-RPC request: ${reason}`);
}

export class JsonRpcExchange extends HttpExchange<JsonRpcTarget> {
  readonly binding = "JSONRPC";
  /** As JSON. */
  #id = "null";
  #readsStatus = false;

  constructor(site: Site, port: HttpPort, target: JsonRpcTarget) {
    super(site, port, target, v1);
  }

  decode(admit: Admit): Promise<Call> {
    return this.port.readBody().then((body) => this.#decode(this.parse(body, admit)));
  }

  #decode(request: unknown): Call {
    if (!isObject(request)) throw invalid(Array.isArray(request) ? "send one call, not a batch" : "expected an object");
    const { jsonrpc, id = null, method, params } = request;
    // A larger number has lost digits by now, and the answer would name another call.
    if (id !== null && typeof id !== "string" && !Number.isSafeInteger(id)) {
      throw invalid("id must be a string, or a whole number below 2^53");
    }
    this.#id = JSON.stringify(id);
    if (jsonrpc !== "2.0") throw invalid('jsonrpc must be "2.0"');
    if (typeof method !== "string") throw invalid("method must be a string");

    const asked = this.askedVersion();
    const version = asked && parseVersion(asked);
    const methods = asked ? version && BY_VERSION.get(version) : UNVERSIONED;
    if (!methods) throw versionNotSupported(asked, DIALECTS.JSONRPC);
    const found = methods.get(method);
    this.dialect = found?.dialect ?? (version === "1.0" ? v1 : v03);
    if (!found) {
      const home = UNVERSIONED.get(method)?.dialect.version;
      const hint = home ? `. It belongs to A2A ${home}, but the request's A2A-Version says ${version}.` : "";
      throw new A2AError("METHOD_NOT_FOUND", `Method not found: ${JSON.stringify(method.slice(0, 100))}${hint}`);
    }
    this.#readsStatus = method === "tasks/get" && isObject(params) && params.id == null;
    return this.toCall(found.operation, params);
  }

  wrap(json: string): string {
    return `{"jsonrpc":"2.0","id":${this.#id},"result":${json}}`;
  }

  wrapError(error: A2AError): string {
    const { version } = this.dialect;
    return `{"jsonrpc":"2.0","id":${this.#id},"error":${JSON.stringify(toJsonRpcError(inOwnTerms(error, version), version))}}`;
  }

  /** Official clients need a 200. A `tasks/get` that says `taskId` comes from a script that reads the status. */
  protected statusOf(error: A2AError): number {
    const { http, transport } = mappingOf(error);
    return transport || (this.#readsStatus && error.code === "TASK_NOT_FOUND") ? http : 200;
  }

  protected contentType(): string {
    return "application/json";
  }
}
